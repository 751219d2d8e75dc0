"""The nodes and the PostgreSQL cluster that the suite starts, and so may kill."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg
import pytest

from murphy.cli.local_server import SERVE_COMMAND, run_local_server

KEY = "a-key-for-faults"
WORKERS = 2
# Only a broken service takes this long.
TIMEOUT_SECONDS = 180

# A killed worker's webhook waits for its lease, whose minute would double a short run.
SERVE_WITH_SHORT_LEASE = (
    sys.executable,
    "-c",
    "from unittest.mock import patch; from murphy.cli import main;"
    "patch('murphy.jobs.webhook_dispatcher.LEASE_SECONDS', 3).start(); main(['serve'])",
)


def wait_until(condition, description):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"Timed out waiting until {description}."
        time.sleep(0.05)


@contextmanager
def reserve_port():
    """Bound but not listening, so that it refuses connections while its server is down."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def is_dead(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _wait_for_exits(processes):
    wait_until(lambda: all(map(is_dead, processes)), "the killed processes are gone")


class Node:
    def __init__(self, database, port, receiver, command=SERVE_COMMAND):
        self.port = port
        self._run_server = lambda: run_local_server(
            database, WORKERS, port, KEY, command, [receiver.host]
        )
        self._running = ExitStack()
        self._master = None

    def start(self):
        self._master = psutil.Process(self._running.enter_context(self._run_server()).pid)
        self.wait_for_workers()

    def list_workers(self):
        return [each for each in self._master.children() if not is_dead(each)]

    def wait_for_workers(self):
        wait_until(lambda: len(self.list_workers()) == WORKERS, "the node has all its workers")

    def find_busiest_worker(self):
        def count_clients(worker):
            return sum(each.laddr.port == self.port for each in worker.net_connections("tcp"))

        return max(self.list_workers(), key=count_clients)

    def kill(self):
        """SIGKILL, for the master and its workers at once."""
        workers = self.list_workers() if self._master and not is_dead(self._master) else []
        self._running.close()
        _wait_for_exits(workers)


class Postgres:
    def __init__(self, programs, directory, port):
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self.log = directory / "log"
        self._programs, self._directory, self._port = programs, directory, port
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(directory, self._user)
        options = "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"
        assert self._start_program("initdb", *options, "--no-sync").wait() == 0, (
            self.log.read_text()
        )

    def _start_program(self, program, *options):
        with self.log.open("a") as log:
            command = [self._programs / program, "-D", self._directory / "data", *options]
            return psutil.Popen(
                command, user=self._user, cwd=self._directory, stdout=log, stderr=subprocess.STDOUT
            )

    def start(self):
        # System V memory is reclaimed by the next start, and these files go with the directory.
        memory = "--dynamic_shared_memory_type=mmap"
        self._server = self._start_program(
            "postgres", "-h", "127.0.0.1", "-p", str(self._port), "-k", "", memory
        )
        wait_until(self._is_accepting, "PostgreSQL accepts connections")

    def _is_accepting(self):
        assert self._server.poll() is None, self.log.read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False

    def kill(self):
        """Each backend has a process group of its own. Stopped, the server forks no more."""
        self._server.suspend()
        wait_until(lambda: self._server.status() == psutil.STATUS_STOPPED, "PostgreSQL stops")
        processes = [*self._server.children(), self._server]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._server.wait()
        _wait_for_exits(processes)

    def stop(self):
        if self._server.poll() is None:
            self._server.send_signal(signal.SIGQUIT)
            self._server.wait()


def _find_postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    if not initdb:
        skip_or_fail = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        skip_or_fail("Install PostgreSQL's server to run the fault suite on it.")
    return Path(initdb).resolve().parent


@contextmanager
def run_postgres():
    with TemporaryDirectory() as directory, reserve_port() as port:
        cluster = Postgres(_find_postgres_programs(), Path(directory), port)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.stop()
