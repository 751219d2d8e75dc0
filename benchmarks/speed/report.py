"""Interleaved rounds, their checks, and Markdown tables."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from statistics import median

import click


def run_interleaved[Name: Hashable, Result](
    jobs: Mapping[Name, Callable[[], Result]], rounds: int
) -> dict[Name, list[Result]]:
    """Each round runs every job, in alternating order, so that noise affects all alike."""
    results: dict[Name, list[Result]] = {name: [] for name in jobs}
    for index in range(rounds):
        for name in list(jobs)[:: -1 if index % 2 else 1]:
            results[name].append(jobs[name]())
    return results


def compute_median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    """The ratio is taken within each round."""
    return median(a / b for a, b in zip(numerators, denominators, strict=True))


def check_equal(label: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise click.ClickException(f"{label}: found {actual}, and expected {expected}.")


def format_target(ratio: float, target: float | None) -> str:
    return "" if target is None else f"{target:g}: {format_met(ratio >= target)}"


def format_met(met: bool) -> str:
    return "met" if met else "missed"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = (f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    click.echo("\n".join([f"{title}:\n", *lines, ""]))
