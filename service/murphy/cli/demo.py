"""`murphy demo`: one test over HTTP, from its creation to a verdict."""

import random
import secrets
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn
from rich.table import Table

from murphy.cli.local_server import run_local_server
from murphy.client import Client
from murphy.json_values import Json

# Patients pain-free at two hours, of those treated, at each active dose. From the public registry
# results of Merck's trial NCT00712725, as given in the R package DoseFinding.
TRIAL_RATES = {
    "2.5 mg": 4 / 32,
    "5 mg": 5 / 44,
    "10 mg": 16 / 63,
    "20 mg": 12 / 63,
    "50 mg": 14 / 65,
    "100 mg": 14 / 59,
    "200 mg": 21 / 58,
}
_THRESHOLD = 0.2
_TEST_ID = "migraine"
_DESIGN: Json = {
    "id": _TEST_ID,
    "question": {"type": "threshold", "of": "max", "threshold": _THRESHOLD},
    "arms": list(TRIAL_RATES),
    "stopping": {"max_observations": 2000},
}
# Without a delay after each patient, the test stops before the display can be read.
_DISPLAY_DELAY_SECONDS = 0.02


def run_demo(seed: int | None) -> None:
    seed = secrets.randbelow(10**6) if seed is None else seed
    # The server has its own process group, so it is killed only if this process's cleanup runs.
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, signal.default_int_handler)
    console = Console(markup=False, highlight=False)
    console.print(f"Does any dose beat {_THRESHOLD:.0%}?", style="bold")
    console.print(
        "Patients are simulated at the rates of Merck's migraine trial NCT00712725 (pain-free at "
        "two hours). This shows the method, and is no finding about the drug.\n"
    )
    with (
        TemporaryDirectory(prefix="murphy-demo-") as directory,
        run_local_server(str(Path(directory, "murphy.db"))) as server,
        Client(server.url, server.key) as client,
    ):
        test = client.create_test(_DESIGN | {"seed": seed})
        console.print(f"Serving at {server.url}\n{test['summary']}\n")
        _show_progress(console, _simulate_patients(client, random.Random(seed)))
        test = client.test(_TEST_ID)
    console.print(_build_dose_table(test))
    console.print(f"Verdict: {test['decision']['verdict']}", style="bold")
    console.print(test["decision"]["summary"])
    console.print(f"Repeat this run with: murphy demo --seed {seed}", style="dim")


def _simulate_patients(client: Client, rng: random.Random) -> Iterator[float]:
    """Yields the test's progress after each patient."""
    step = client.next(_TEST_ID)
    while step["assignment"] and step["arm"]:
        pain_free = rng.random() < TRIAL_RATES[step["arm"]]
        outcome = {"assignment": step["assignment"], "value": pain_free}
        step = client.next(_TEST_ID, outcome=outcome)
        yield step["progress"]


def _show_progress(console: Console, progress_values: Iterator[float]) -> None:
    columns = ("Evidence", BarColumn(), TaskProgressColumn(), "{task.fields[patients]:,} patients")
    with Progress(*columns, console=console, redirect_stderr=False) as display:
        task = display.add_task("", total=1, patients=0)
        for patients, progress in enumerate(progress_values, 1):
            display.update(task, completed=progress, patients=patients)
            if console.is_terminal:
                time.sleep(_DISPLAY_DELAY_SECONDS)


def _build_dose_table(test: Json) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    interval = f"{test['interval_level']:.0%} interval"
    for heading in ("Dose", "Trial's rate", "Patients", "Pain-free", interval):
        table.add_column(heading, justify="right")
    for arm in test["arms"]:
        table.add_row(
            arm["id"],
            f"{TRIAL_RATES[arm['id']]:.0%}",
            f"{arm['observations']:,}",
            "-" if arm["mean"] is None else f"{arm['mean']:.0%}",
            " to ".join(f"{bound:.1%}" for bound in arm["interval"]),
            style="bold green" if arm["id"] == test["decision"]["arm"] else None,
        )
    return table
