import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.install.support import assert_is_verdict, run_command

MURPHY = (sys.executable, "-m", "murphy.cli")


def build_environment(temporary_directory, **variables):
    return os.environ | {"TMPDIR": str(temporary_directory), "COLUMNS": "200"} | variables


def test_a_run_decides_cleans_up_and_can_be_repeated(tmp_path):
    first = run_command(*MURPHY, "demo", cwd=tmp_path, env=build_environment(tmp_path))
    seed = re.search(r"--seed (\d+)", first)[1]
    second = run_command(
        *MURPHY, "demo", "--seed", seed, cwd=tmp_path, env=build_environment(tmp_path)
    )

    assert_is_verdict(first)
    assert first.partition("Evidence")[2] == second.partition("Evidence")[2]
    patients = [int(count) for count in re.findall(r" mg +\d+% +(\d+)", first)]
    assert len(patients) == 7
    assert f"shown on {sum(patients)} observations" in first
    assert list(tmp_path.iterdir()) == []


@contextmanager
def start_slow_demo(directory):
    """On a terminal the demo is slow enough to interrupt."""
    env = build_environment(directory, FORCE_COLOR="1", TTY_COMPATIBLE="1")
    with subprocess.Popen(
        [*MURPHY, "demo", "--seed", "1"],
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as demo:
        assert any(line.startswith("Serving at") for line in demo.stdout)
        yield demo


@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, signal.SIGTERM], ids=lambda item: item.name
)
def test_an_interrupted_run_removes_its_temporary_files(tmp_path, signal_number):
    with start_slow_demo(tmp_path) as demo:
        assert list(tmp_path.iterdir())
        demo.send_signal(signal_number)
        # The server shares the stderr pipe, which closes only when it has exited too.
        _, stderr = demo.communicate(timeout=60)

    assert (demo.returncode, stderr.strip()) == (1, "Aborted!")
    assert list(tmp_path.iterdir()) == []


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *MURPHY[1:], "--help"]
    output = run_command(*command, stderr=subprocess.STDOUT)
    imported = set(re.findall(r"\| +(\w+)$", output, re.M))
    assert "click" in imported
    assert not imported & {"flask", "httpx", "numpy", "rich", "scipy", "sqlalchemy", "urllib3"}
