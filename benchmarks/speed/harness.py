"""A server with all three of its interfaces, and the cost of one call through them."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import click

from benchmarks.speed import servers
from benchmarks.speed.backends import Backend
from murphy.client import Client
from tests.support.receiver import run_receiver

# A child's getrusage would include its parent's peak.
_COMMAND = """
import atexit, pathlib, sys
atexit.register(lambda: sys.stderr.write(pathlib.Path("/proc/self/status").read_text()))
from murphy.cli import main
main()
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the caller and the server, but not of PostgreSQL
    peak_megabytes: float  # of the command if there was one, else of the largest server process


class Harness:
    def __init__(self, backend: Backend, stack: ExitStack) -> None:
        self.receiver = stack.enter_context(run_receiver())
        # With one worker, each case reuses the caches and the child process of the previous one.
        self.server = stack.enter_context(servers.run_server(backend, 1, [self.receiver.host]))
        self.http = self.server.http
        self.client = stack.enter_context(Client(self.server.url, self.server.key, retries=0))
        self._directory = Path(stack.enter_context(TemporaryDirectory()))
        self._backend, self._stack = backend, stack
        self._fixtures: dict[tuple, Any] = {}
        self._command_peak: float | None = None

    def get_or_create(self, factory: Callable[..., Any], *arguments: Hashable) -> Any:
        if (factory, arguments) not in self._fixtures:
            self._fixtures[factory, arguments] = factory(self, *arguments)
        return self._fixtures[factory, arguments]

    def generate_path(self, suffix: str) -> Path:
        return self._directory / f"{uuid4().hex}.{suffix}"

    def create_database(self) -> str:
        return self._stack.enter_context(self._backend.create_database())

    def run_cli(self, *arguments: object) -> str:
        finished = subprocess.run(
            [sys.executable, "-c", _COMMAND, *map(str, arguments)],
            env=os.environ | {"MURPHY_URL": self.server.url, "MURPHY_KEY": self.server.key},
            capture_output=True,
            text=True,
        )
        if finished.returncode:
            reason = finished.stderr.rpartition("Name:\t")[0]
            raise click.ClickException(f"murphy {arguments[0]} failed: {reason}")
        self._command_peak = servers.parse_megabytes(finished.stderr, "VmHWM")
        return finished.stdout

    def _sum_cpu_seconds(self, server_pids: list[int]) -> float:
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        own = time.process_time() + commands.ru_utime + commands.ru_stime
        return own + sum(map(servers.read_cpu_seconds, server_pids))

    def measure_cost(self, function: Callable[[], Any]) -> tuple[Cost, Any]:
        """Returns the cost and the result of `function`."""
        self._command_peak, server_pids = None, servers.list_descendants(self.server.pid)
        servers.reset_peak_memory(server_pids)
        cpu, start = self._sum_cpu_seconds(server_pids), time.perf_counter()
        result = function()
        seconds, server_pids = (
            time.perf_counter() - start,
            servers.list_descendants(self.server.pid),
        )
        cpu = self._sum_cpu_seconds(server_pids) - cpu
        return Cost(
            seconds, cpu, self._command_peak or servers.read_peak_megabytes(server_pids)
        ), result


@contextmanager
def open_harness(backend: Backend) -> Iterator[Harness]:
    with ExitStack() as stack:
        yield Harness(backend, stack)
