"""Dose trials against reference tables and published data, as in docs/dose-protocol.md."""

import csv
from itertools import groupby
from operator import itemgetter
from time import process_time

import click

from murphy.api.schemas.simulations import SimulationRequest
from murphy.doses.boin import Boin
from murphy.doses.protocol import tabulate_boundaries
from murphy.simulation.planning import run_simulation

GUARDED = {"target": 0.3, "cohort_size": 3}
CLEARED = {"cleared": True}
# The published data has no toxicities.
ASSUMED_TOXICITY = 0.05


def read_rows(file) -> list[dict]:
    return list(csv.DictReader(file))


def format_target(target: bool) -> str:
    return "met" if target else "MISSED"


def run_request(test: dict, means: dict, runs: int, **fields) -> dict:
    request = {"test": test, "means": means, "runs": runs, "time_limit": 60, **fields}
    response = run_simulation(SimulationRequest().load(request))
    if response["cut_short"] or response["runs"] < runs:
        raise click.ClickException("A run was cut short.")
    return response


def build_dose_arms(doses) -> list[dict]:
    return [{"id": dose, "dose": float(dose)} if float(dose) else {"id": dose} for dose in doses]


def simulate_boin(rates: dict, target: float, patients: int, runs: int) -> dict:
    test = {
        "question": {"type": "tolerated_dose", "target": target},
        "arms": build_dose_arms(rates),
        "safety": GUARDED | {"target": target},
        "stopping": {"max_observations": patients},
    }
    return run_request(test, rates, runs)


def simulate_efficacy(test: dict, means: dict, runs: int, **fields) -> dict:
    if test["safety"] == GUARDED:
        fields["toxicities"] = dict.fromkeys(means, ASSUMED_TOXICITY)
    return run_request(test | {"arms": build_dose_arms(means)}, means, runs, **fields)


def format_cells(response: dict, verdict: str) -> str:
    sizes, verdicts = response["observations"], response["verdicts"]
    return (
        f"{sizes['mean']:.1f} ± {sizes['standard_error']:.1f} | {verdicts[verdict]:.1%} | "
        f"{response['error_rate']:.2%} | {response.get('safety_stops', 0):.2%}"
    )


@click.group(chain=True, help=__doc__)
def main() -> None:
    pass


@main.command("boundaries")
@click.argument("file", type=click.File())
def check_boundaries(file) -> None:
    rows, equal = read_rows(file), 0
    for row in rows:
        *_, ours = tabulate_boundaries(Boin(float(row["target"])), int(row["n"]))
        columns = row["n"], row["escalate_le"], row["deescalate_ge"], row["eliminate_ge"]
        equal += ours == tuple(int(each) if each else None for each in columns)
    click.echo(
        f"Boundaries: {equal} of {len(rows)} rows equal: {format_target(equal == len(rows))}"
    )


@main.command("selection")
@click.option("--runs", default=5000)
@click.argument("file", type=click.File())
def check_selection(file, runs: int) -> None:
    click.echo("| Scenario | Selection, points | Patients | Toxicities | Stops: ours, reference |")
    max_gap = 0.0
    for name, group in groupby(read_rows(file), itemgetter("scenario")):
        rows = list(group)
        rates = {row["dose"]: float(row["true_tox"]) for row in rows}
        response = simulate_boin(rates, float(rows[0]["target"]), int(rows[0]["max_n"]), runs)
        share, patients, toxicities = (
            max(abs(scale * response[ours][row["dose"]] - float(row[theirs])) for row in rows)
            for ours, theirs, scale in [
                ("answers", "select_pct", 100),
                ("patients", "mean_n", 1),
                ("toxicities", "mean_tox", 1),
            ]
        )
        max_gap = max(max_gap, share)
        stops = f"{response['safety_stops']:.2%}, {rows[0]['stop_pct']}%"
        click.echo(f"| {name} | {share:.2f} | {patients:.2f} | {toxicities:.2f} | {stops} |")
    click.echo(
        f"Largest gaps over doses. Selection within 2.5 points: {format_target(max_gap <= 2.5)}"
    )


@main.command("timing")
def measure_time() -> None:
    rates = dict(zip("123456", [0.1, 0.15, 0.3, 0.45, 0.6, 0.75], strict=True))
    start = process_time()
    simulate_boin(rates, 0.3, 36, 10_000)
    seconds = process_time() - start
    click.echo(
        f"10,000 trials of 36 patients: {seconds:.2f} processor s: {format_target(seconds <= 5)}"
    )


@main.command("migraine")
@click.option("--runs", default=2000)
@click.argument("file", type=click.File())
def simulate_migraine(file, runs: int) -> None:
    rows = [row for row in read_rows(file) if float(row["dose_mg"])]
    rates = {row["dose_mg"]: int(row["events"]) / int(row["n"]) for row in rows}
    test = {
        "question": {"type": "threshold", "of": "max", "threshold": 0.2},
        "stopping": {"max_observations": 3000},
    }
    click.echo("| Safety | Sampling | Patients | Above | Wrong | Safety stops |")
    for name, safety in {"Cleared": CLEARED, "Guarded": GUARDED}.items():
        sizes = {}
        for rule in ("murphy", "uniform"):
            design = test | {"safety": safety, "sampling": {"rule": rule}}
            response = simulate_efficacy(design, rates, runs)
            sizes[rule] = response["observations"]["mean"]
            click.echo(f"| {name} | {rule} | {format_cells(response, 'above')} |")
        level = simulate_efficacy(test | {"safety": safety}, dict.fromkeys(rates, 0.2), runs // 4)
        click.echo(f"| {name} | murphy, all at 20% | {format_cells(level, 'above')} |")
        ratio = sizes["murphy"] / sizes["uniform"]
        click.echo(
            f"{name}: {ratio:.3f} of the even split's patients: {format_target(ratio <= 0.5)}"
        )


@main.command("ibs")
@click.option("--runs", default=150)
@click.argument("file", type=click.File())
def simulate_ibs(file, runs: int) -> None:
    rows = read_rows(file)
    means = {row["dose"]: float(row["mean"]) for row in rows}
    squares = sum((int(row["n"]) - 1) * float(row["sd"]) ** 2 for row in rows)
    sigma = (squares / sum(int(row["n"]) - 1 for row in rows)) ** 0.5
    test = {
        "question": {"type": "beats_control", "control": "0"},
        "outcome": {"family": "gaussian"},
        "stopping": {"max_observations": 1500},
    }
    click.echo(f"Pooled deviation {sigma:.3f}")
    click.echo("| Safety | Means | Patients | Beats placebo | Wrong | Safety stops |")
    scenarios = {"As published": means, "All as placebo": dict.fromkeys(means, means["0"])}
    for name, safety in {"Cleared": CLEARED, "Guarded": GUARDED}.items():
        for scenario, true_means in scenarios.items():
            response = simulate_efficacy(test | {"safety": safety}, true_means, runs, sigma=sigma)
            click.echo(f"| {name} | {scenario} | {format_cells(response, 'beats_control')} |")


if __name__ == "__main__":
    main()
