import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import psutil
import pytest

from murphy.errors import UnavailableError, ValidationError
from murphy.jobs import process_pool
from murphy.jobs.process_pool import MAX_MEMORY_BYTES, ProcessPool
from tests.support.receiver import wait_until


@pytest.fixture
def pool():
    with closing(ProcessPool(max_waiting=1)) as opened:
        yield opened


def test_jobs_run_in_one_child_process(pool):
    assert os.getpid() != pool.run_job(os.getpid, timeout=60) == pool.run_job(os.getpid, timeout=60)


def test_a_job_that_times_out_is_killed_and_the_pool_recovers(pool):
    child = pool.run_job(os.getpid, timeout=60)
    with pytest.raises(ValidationError, match="limit of"):
        pool.run_job(time.sleep, 600, timeout=0.1)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)
    assert pool.run_job(abs, -1, timeout=60) == 1


def test_memory_is_capped(pool):
    with pytest.raises(ValidationError, match="GiB"):
        pool.run_job(bytearray, MAX_MEMORY_BYTES, timeout=60)


REJECT_RLIMIT = """
import resource
def reject_limit(*_):
    raise ValueError("current limit exceeds maximum limit")
resource.setrlimit = reject_limit
"""


def test_memory_is_capped_where_setrlimit_fails_as_on_macos(pool, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(REJECT_RLIMIT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setattr(process_pool, "MAX_MEMORY_BYTES", 2**28)
    name = "__import__('resource').setrlimit.__name__"
    assert pool.run_job(eval, name, {}, timeout=60) == "reject_limit"
    child = pool.run_job(os.getpid, timeout=60)
    with pytest.raises(ValidationError, match="GiB"):
        pool.run_job(exec, "import time; data = b'x' * 2**28; time.sleep(30)", {}, timeout=60)
    assert not psutil.pid_exists(child)
    assert pool.run_job(abs, -1, timeout=60) == 1


def test_a_crash_is_reported(pool):
    with pytest.raises(UnavailableError):
        pool.run_job(os._exit, 1, timeout=60)
    assert pool.run_job(abs, -1, timeout=60) == 1


def test_a_child_that_dies_while_idle_is_replaced(pool):
    child = pool.run_job(os.getpid, timeout=60)
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: not pool._pool.active)
    assert pool.run_job(os.getpid, timeout=60) != child


def test_a_jobs_own_error_is_not_mistaken_for_a_crash(pool):
    with pytest.raises(RuntimeError, match="FileNotFoundError") as raised:
        pool.run_job(os.stat, "", timeout=60)
    assert raised.value.stack[-1] == "FileNotFoundError"


def test_the_child_has_low_priority_and_one_thread(pool):
    pool.run_job(exec, "import numpy; numpy.eye(500) @ numpy.eye(500)", {}, timeout=60)
    child = psutil.Process(pool.run_job(os.getpid, timeout=60))
    assert (child.nice(), child.num_threads()) == (min(os.nice(0) + 5, 19), 1)


def test_closing_fails_the_running_job_and_later_ones(pool):
    child = pool.run_job(os.getpid, timeout=60)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(pool.run_job, time.sleep, 50, timeout=60)
        wait_until(lambda: pool._future.running())
        pool.close()
        assert isinstance(call.exception(), UnavailableError)
    assert not psutil.pid_exists(child)
    with pytest.raises(UnavailableError):
        pool.run_job(abs, -1, timeout=30)


KILLED_PARENT = """
import os, sys, time
from murphy.jobs.process_pool import ProcessPool
pool = ProcessPool(0)
assert "pebble" not in sys.modules
pool.run_job(os.getpid, timeout=60)
if sys.argv[1] == "busy":
    pool.run_job(exec, "import os, time; os.kill(os.getppid(), 9); time.sleep(600)", {}, timeout=1)
os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("state", ["idle", "busy"])
def test_the_child_exits_after_its_parent_is_killed(state):
    # The child inherits both pipes, so they close only once it has exited.
    command = [sys.executable, "-c", KILLED_PARENT, state]
    env = os.environ | {"PYTHONWARNINGS": "ignore:resource_tracker"}  # As a node sets it.
    parent = subprocess.run(command, env=env, capture_output=True, timeout=60)
    assert (parent.returncode, parent.stderr) == (-signal.SIGKILL, b"")


def test_a_full_queue_rejects_jobs(pool):
    with ThreadPoolExecutor(3) as threads:
        calls = [threads.submit(pool.run_job, time.sleep, 1, timeout=60) for _ in range(3)]
        errors = [call.exception() for call in as_completed(calls)]
    assert [type(error) for error in errors] == [UnavailableError, type(None), type(None)]
