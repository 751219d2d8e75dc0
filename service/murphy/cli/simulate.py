"""`murphy simulate`: the simulation of a test in a file, as a readable report."""

from collections.abc import Iterator
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table
lazy import plotext

from murphy.api.schemas.simulations import SimulationRequest
from murphy.cli.files import read_document, translate_file_errors
from murphy.json_values import Json
from murphy.simulation.planning import run_simulation

_MAX_ROWS = 20
_PLOT_SIZE = 80, 14


def simulate_file(path: Path, options: Json) -> Json:
    console = Console(stderr=True)
    columns = "Runs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with translate_file_errors(path):
        request = SimulationRequest().load(read_document(path, options))
        is_hidden = not console.is_terminal
        with Progress(*columns, console=console, transient=True, disable=is_hidden) as bar:
            task = bar.add_task("", total=request["runs"])
            return run_simulation(request, lambda run_count: bar.advance(task, run_count))


def _format_share(share: float | None, error: float | None = None) -> str:
    if share is None:
        return "unknown"
    return f"{share:.1%}" + (f" ± {error:.1%}" if error else "")


def _format_summary(report: Json) -> Iterator[str]:
    sizes, errors = report["observations"], report["standard_errors"]
    mean = f"{sizes['mean_at_least']:,.1f}"
    if sizes["mean"] is None:
        mean = f"at least {mean}"
    elif sizes["standard_error"]:
        mean += f" ± {sizes['standard_error']:,.1f}"
    quantiles = (f", {name} {sizes[name]:,}" for name in ("median", "p90", "p99") if sizes[name])
    yield f"Observations: mean {mean}{''.join(quantiles)}"
    if report["lower_bound"] is not None:
        time = report["characteristic_time"]
        yield f"Lower bound: {report['lower_bound']:,.1f} (T* = {time:.4g})"
    for label in ("verdicts", "answers"):
        most_frequent = sorted(report[label].items(), key=lambda item: -item[1])[:_MAX_ROWS]
        shares = [
            f"{name} {_format_share(p, errors[label][name])}" for name, p in most_frequent if p
        ]
        yield f"{label.capitalize()}: {', '.join(shares) or 'none'}"
    low, high = report["error_rate_interval"]
    yield f"Error rate: {report['error_rate']:.2%} (95% interval {low:.2%} to {high:.2%})"
    if "safety_stops" in report:
        yield f"Safety stops: {_format_share(report['safety_stops'])}"
        yield f"Stopped by closed doses: {_format_share(report['closed_arm_stops'])}"
    if report["budget"]:
        probability = _format_share(report["within_budget"], errors["within_budget"])
        yield f"Chance of a verdict within {report['budget']:,}: {probability}"


def _render_histogram(bins: list[Json], width: int) -> str:
    figure = plotext.figure
    figure.clear()
    figure.plot_size(min(width, _PLOT_SIZE[0]), _PLOT_SIZE[1])
    figure.title("% of runs, by observations")
    midpoints = [(bucket["low"] + bucket["high"]) / 2 for bucket in bins]
    figure.draw(figure.bar(midpoints, [100 * bucket["share"] for bucket in bins]))
    return figure.build().string(colorless=True)


def _build_arm_table(report: Json) -> Table:
    allocation, oracle = report["allocation"], report["oracle_weights"]
    table = Table("Arm", "Allocation", *(["Oracle"] if oracle else []), box=box.SIMPLE_HEAD)
    for arm in sorted(allocation, key=lambda arm: -allocation[arm])[:_MAX_ROWS]:
        share = _format_share(allocation[arm], report["standard_errors"]["allocation"][arm])
        table.add_row(arm, share, *([_format_share(oracle[arm])] if oracle else []))
    if len(allocation) > _MAX_ROWS:
        table.caption = f"--json gives all {len(allocation):,}."
    return table


def _build_dose_table(report: Json) -> Table:
    table = Table("Arm", "Selected", "Patients", "Toxicities", "Certified", box=box.SIMPLE_HEAD)
    for arm, patients in report["patients"].items():
        selected = _format_share(report["answers"][arm], report["standard_errors"]["answers"][arm])
        toxicities, certified = report["toxicities"][arm], _format_share(report["certified"][arm])
        table.add_row(arm, selected, f"{patients:.1f}", f"{toxicities:.2f}", certified)
    return table


def print_simulation(report: Json) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(report["summary"], style="bold")
    console.print(f"{report['runs']:,} runs, seed {report['seed']}; ± is one standard error.")
    if count := report["cut_short"]:
        warning = f"{count:,} were cut short: the shares below are lower bounds, and omit them."
        console.print(warning, style="yellow")
    console.print()
    console.print("\n".join(_format_summary(report)))
    if bins := report["observations"]["histogram"]:
        console.print("\n" + _render_histogram(bins, console.width).rstrip(), soft_wrap=True)
    console.print(_build_dose_table(report) if "patients" in report else _build_arm_table(report))
    for note in report["notes"]:
        console.print(note, style="yellow")
