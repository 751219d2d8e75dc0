"""A server on an empty database, and its processes' resource usage."""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from benchmarks.speed.backends import Backend
from benchmarks.speed.bare_client import BareClient
from murphy.cli.local_server import run_local_server

WORKERS = 2
_COMMAND = (sys.executable, "-m", "benchmarks.speed.baseline_server")
_INFO_LINE = re.compile(r'"level": ?"info"')


class Server(NamedTuple):
    url: str
    key: str
    pid: int
    database: str
    http: BareClient


@contextmanager
def _open_log_file() -> Iterator[IO[str]]:
    """As in production, each request is logged. Only the other lines are shown, at the end."""
    with TemporaryFile("a+") as log:
        try:
            yield log
        finally:
            log.seek(0)
            sys.stderr.writelines(line for line in log if not _INFO_LINE.search(line))


@contextmanager
def run_server(
    backend: Backend, workers: int = WORKERS, webhook_hosts: Sequence[str] = ()
) -> Iterator[Server]:
    with (
        backend.create_database() as database,
        _open_log_file() as log,
        run_local_server(
            database, workers, command=_COMMAND, webhook_hosts=webhook_hosts, log=log
        ) as local,
        BareClient(local.url, local.key) as http,
    ):
        http.get("/health")
        yield Server(local.url, local.key, local.pid, database, http)


def list_children(pid: int) -> list[int]:
    pids: list[int] = []
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # The thread has ended.
            pids += map(int, listed.read_text().split())
    return sorted(pids)


def list_descendants(pid: int) -> list[int]:
    return [each for child in list_children(pid) for each in (child, *list_descendants(child))]


def read_cpu_seconds(pid: int) -> float:
    """From the clock that clock_getcpuclockid(3) names. /proc counts only hundredths."""
    return time.clock_gettime(~pid << 3 | 2)


def parse_megabytes(status: str, field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", status)
    return int(kibibytes) * 1024 / 1e6


def _read_max_megabytes(pids: Sequence[int], field: str) -> float:
    return max(parse_megabytes(Path(f"/proc/{pid}/status").read_text(), field) for pid in pids)


def read_resident_megabytes(pids: Sequence[int]) -> float:
    return _read_max_megabytes(pids, "VmRSS")


def read_peak_megabytes(pids: Sequence[int]) -> float:
    return _read_max_megabytes(pids, "VmHWM")


def reset_peak_memory(pids: Sequence[int]) -> None:
    for pid in pids:
        Path(f"/proc/{pid}/clear_refs").write_text("5")
