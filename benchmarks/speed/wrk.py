"""One load from wrk on a new test, checked against what the server stored."""

import json
import signal
import subprocess
from math import ceil
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import click

from benchmarks.speed import designs
from benchmarks.speed.report import check_equal
from benchmarks.speed.servers import Server

CLIENTS = 32
_SCRIPT = Path(__file__).with_name("load.lua")
_TIMEOUT_SECONDS = 30


class Load(NamedTuple):
    kind: str  # one of the script's `loads`
    clients: int = CLIENTS
    batch: int = 1
    design: dict = designs.build_threshold()
    key: str | None = None  # by default the admin's


class Rate(NamedTuple):
    per_second: float  # outcomes, or assignments if the load only asks
    median_ms: float
    p99_ms: float


def _run_wrk(server: Server, load: Load, test: str, seconds: float, open_ids: list[str]) -> dict:
    with NamedTemporaryFile("w") as file:
        file.writelines(f"{each}\n" for each in open_ids)
        file.flush()
        command = [
            *("wrk", "-t1", f"-c{load.clients}", "-s", str(_SCRIPT)),
            *(f"-d{ceil(seconds) + _TIMEOUT_SECONDS}s", f"--timeout={_TIMEOUT_SECONDS}s"),
            *("-H", f"Authorization: Bearer {load.key or server.key}"),
            *("-H", "Content-Type: application/json"),
            *(server.url, "--", load.kind, f"/v1/tests/{test}"),
            *(str(load.batch), str(seconds), file.name),
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            results = (json.loads(line) for line in process.stdout if line.startswith("{"))
            counts = next(results, {})
            # The script has finished, and wrk would run until its own duration ends.
            process.send_signal(signal.SIGINT)
            counts |= next(results, {})
    if "seconds" not in counts or counts["errors"]:
        raise click.ClickException(f"The {load.kind} load did not run cleanly: {counts}")
    return counts


def measure_load(server: Server, load: Load, seconds: float, open_count: int = 0) -> Rate:
    """A load of outcomes needs `open_count` assignments, and ends early if it uses them up."""
    test = designs.create_test(server.http, load.design)
    counts = _run_wrk(
        server, load, test, seconds, designs.create_assignments(server.http, test, open_count)
    )
    if load.kind != "nothing":
        status = designs.check_stored_outcomes(server.http, test, counts["accepted"])
        still_open = open_count + counts["assigned"] - counts["accepted"]
        check_equal("Open assignments", status["open_assignments"], still_open)
    work = counts["accepted"] or counts["assigned"]
    return Rate(work / counts["seconds"], counts["median_ms"], counts["p99_ms"])


def warm_up(server: Server, seconds: float) -> None:
    """Starts each worker's threads and connections."""
    measure_load(server, Load("cycle"), seconds / 2)
