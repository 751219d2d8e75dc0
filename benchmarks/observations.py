"""Observations to a verdict, and error rates, as the Markdown tables of docs/observations.md."""

from collections.abc import Callable, Iterable

import click
import numpy as np

from benchmarks.baselines import build_benchmark_procedure
from murphy.procedures.interfaces import NONE
from tests.support.scenarios import Scenario, compute_revenue

GAUSSIAN = {"family": "gaussian", "sigma": 1.0}
UNKNOWN_SIGMA = {"family": "gaussian"}
BERNOULLI = {"family": "bernoulli"}
POISSON = {"family": "poisson"}
EXPONENTIAL = {"family": "exponential"}
BOUNDED = {"family": "bounded", "low": 0.0, "high": 1.0}

RULES = ("mixture", "aggregate", "box", "glrt")
CAP = 100_000
# The published rules run several times longer, so they get fewer runs.
PUBLISHED_SHARE = 0.25

# A name, the runs for the mixture rule, and the test.
SAMPLE_SIZE_CASES = [
    ("linspace(−1, 1, 10)", 4000, Scenario(GAUSSIAN, 0, np.linspace(-1, 1, 10))),
    ("linspace(½, 1, 5)", 4000, Scenario(GAUSSIAN, 0, np.linspace(0.5, 1, 5))),
    ("−0.1, 0.05, 0.1, 0.2", 1000, Scenario(GAUSSIAN, 0, [-0.1, 0.05, 0.1, 0.2])),
    ("10 of 100 at −1, the rest at 0", 400, Scenario(GAUSSIAN, 0, [-1] * 10 + [0] * 90)),
    ("50 of 100 at −1, the rest at 0", 400, Scenario(GAUSSIAN, 0, [-1] * 50 + [0] * 50)),
    ("Bernoulli .025 .06 .1 against .05", 400, Scenario(BERNOULLI, 0.05, [0.025, 0.06, 0.1])),
    ("Bernoulli .1 .12 .15 against .05", 400, Scenario(BERNOULLI, 0.05, [0.1, 0.12, 0.15])),
    ("Bernoulli .001 .01 against .005", 400, Scenario(BERNOULLI, 0.005, [0.001, 0.01])),
    ("Bernoulli .015 .02 against .005", 400, Scenario(BERNOULLI, 0.005, [0.015, 0.02])),
    ("Poisson 2 3 4 against 3", 1000, Scenario(POISSON, 3, [2, 3, 4])),
    ("Exponential 0.5 1 2 against 1", 1000, Scenario(EXPONENTIAL, 1, [0.5, 1, 2])),
    ("Bounded .3 .5 .7 against .5", 1000, Scenario(BOUNDED, 0.5, [0.3, 0.5, 0.7])),
    ("σ unknown, linspace(−1, 1, 10)", 1000, Scenario(UNKNOWN_SIGMA, 0, np.linspace(-1, 1, 10))),
    ("σ unknown, linspace(½, 1, 5)", 1000, Scenario(UNKNOWN_SIGMA, 0, np.linspace(0.5, 1, 5))),
]

BOUNDARY_RUNS, BOUNDARY_CAP = 500, 2000
BOUNDARIES = [
    ("Gaussian", GAUSSIAN, 0.0, None),
    ("σ unknown", UNKNOWN_SIGMA, 0.0, None),
    ("Bernoulli at .1", BERNOULLI, 0.1, None),
    ("Poisson at 3", POISSON, 3.0, None),
    ("Exponential", EXPONENTIAL, 1.0, None),
    ("Bounded at .1", BOUNDED, 0.1, None),
    ("Revenue, σ unknown", UNKNOWN_SIGMA, 1.0, compute_revenue),
]
# Revenue is ignored as too skewed for its first thousands of outcomes.
REVENUE_CAP = 10_000


def print_row(cells: Iterable[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


def print_header(*cells: str) -> None:
    click.echo()
    print_row(cells)
    print_row("---" for _ in cells)


def measure_sample_size(scenario: Scenario, runs: int) -> str:
    result = scenario.simulate_runs(runs, CAP, procedure=build_benchmark_procedure(scenario))
    sizes = result.counts.sum(axis=-1)
    errors = sum(scenario.compute_error_rates(result).values())
    capped = np.count_nonzero(result.verdict == NONE)
    digits = int(sizes.mean() < 100)
    return (
        f"{sizes.mean():,.{digits}f} ± {sizes.std(ddof=1) / runs**0.5:.{digits}f} ({errors:.1%})"
        + (f", {capped} capped" if capped else "")
    )


def print_sample_sizes(scale_runs: Callable[[float], int]) -> None:
    print_header("Means", "Runs", *RULES)
    for name, runs, scenario in SAMPLE_SIZE_CASES:
        cells = [measure_sample_size(scenario, scale_runs(runs))]
        for rule in RULES[1:]:
            applies = not scenario.build_procedure().hypotheses.family.needs_variance
            published_runs = scale_runs(runs * PUBLISHED_SHARE)
            cells.append(
                measure_sample_size(scenario._replace(rule=rule), published_runs)
                if applies
                else "n/a"
            )
        print_row([name, f"{scale_runs(runs):,}", *cells])


def print_readme_figures(scale_runs: Callable[[float], int]) -> None:
    """The slides' two examples, with as many runs for the baseline as for the default rule."""
    print_header("Means", "Runs", *RULES[:2])
    for name, runs, scenario in SAMPLE_SIZE_CASES[:2]:
        scenarios = (scenario._replace(rule=rule) for rule in RULES[:2])
        cells = [measure_sample_size(each, scale_runs(runs)) for each in scenarios]
        print_row([name, f"{scale_runs(runs):,}", *cells])


def print_errors(scale_runs: Callable[[float], int]) -> None:
    print_header("Outcomes", "Below, prompt", "Above, prompt", "Below, late", "Above, late")
    for name, outcome, level, source in BOUNDARIES:
        cells = []
        for delay in (None, lambda values, level=level: 200.0 * (values <= level)):
            for verdict, arms in (("below", 3), ("above", 1)):
                scenario = Scenario(outcome, level, [level] * arms, delay=delay, source=source)
                cap = REVENUE_CAP if source else BOUNDARY_CAP
                rates = scenario.compute_error_rates(
                    scenario.simulate_runs(scale_runs(BOUNDARY_RUNS), cap)
                )
                cells.append(f"{rates[verdict]:.1%}")
        print_row([name, *cells])


TABLES = {"readme": print_readme_figures, "costs": print_sample_sizes, "errors": print_errors}


@click.command(help=__doc__)
@click.option("--table", type=click.Choice(list(TABLES)), help="Print only this table.")
@click.option("--scale", default=1.0, help="Multiply every number of runs.")
def main(table: str | None, scale: float) -> None:
    for name, print_table in TABLES.items():
        if table in (None, name):
            print_table(lambda runs: max(2, round(runs * scale)))


if __name__ == "__main__":
    main()
