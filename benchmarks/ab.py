"""Observations and wrong verdicts of the A/B questions, beside GrowthBook's sequential test."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks import ab_growthbook
from murphy.procedures.interfaces import Procedure
from murphy.simulation.estimates import compute_share_error
from murphy.simulation.outcomes import DiscreteOutcomes, compute_outcomes
from murphy.simulation.runs import Batch, Conditions
from tests.support.simulation import create_procedure, find_wrong_runs, run_blocks, simulate_runs

DELTA = 0.05
CAP = 100_000_000
BATCH = Batch(100, 0.02, CAP)
BEST_ARM = {"type": "best_arm"}
BEATS_CONTROL = {"type": "beats_control", "control": "0"}
RATES = [
    [0.05, 0.055],
    [0.10, 0.13],
    [0.01, 0.012],
    [0.5, 0.45, 0.43, 0.4],
    [0.3, 0.21, 0.2, 0.19, 0.18],
]
DATA_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class SampleSize(NamedTuple):
    mean: float
    error: float  # the standard error of the mean
    wrong: float

    @classmethod
    def from_runs(cls, sizes, wrong) -> SampleSize:
        return cls(sizes.mean(), sizes.std(ddof=1) / np.sqrt(len(sizes)), np.mean(wrong))

    def __str__(self) -> str:
        return f"{self.mean:,.0f} ± {self.error:,.0f} ({self.wrong:.1%})"


def print_row(*cells) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


def print_header(*names: str) -> None:
    print_row(*names)
    print_row("---", *["---:"] * (len(names) - 1))


def create_comparison(kind: dict, arms: int, **fields) -> Procedure:
    return create_procedure(kind, arms, delta=DELTA, **fields)


def measure_sample_size(
    procedure: Procedure, distribution: DiscreteOutcomes, runs: int, seed: int
) -> SampleSize:
    results = simulate_runs(procedure, distribution, runs, seed, CAP, batch=BATCH)
    if results.cut_short.any():
        raise click.ClickException("A run reached the cap, so the mean size is unknown.")
    return SampleSize.from_runs(
        results.counts.sum(axis=1),
        find_wrong_runs(procedure, distribution.probabilities @ distribution.values, results),
    )


def measure_murphy(rates, runs: int, seed: int = 1, **fields) -> SampleSize:
    procedure = create_comparison(BEST_ARM, len(rates), **fields)
    distribution = DiscreteOutcomes.from_bounds(procedure.hypotheses.family, np.array(rates))
    return measure_sample_size(procedure, distribution, runs, seed)


def measure_growthbook(rates, runs: int, seed: int = 1) -> SampleSize:
    sizes, winners = ab_growthbook.simulate_winners(rates, DELTA, BATCH, CAP, runs, seed)
    if (winners < 0).any():
        raise click.ClickException("A run reached the cap, so the mean size is unknown.")
    return SampleSize.from_runs(sizes, winners != np.argmax(rates))


def compute_top_gap(means) -> float:
    second, best = sorted(means)[-2:]
    return best - second


def read_groups(path: Path, key: str, columns: list[str]) -> dict:
    groups = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for line in csv.DictReader(file):
            groups[line[key]].append([float(line[column]) for column in columns])
    return {name: np.array(lines) for name, lines in groups.items()}


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("rates")
@click.option("--runs", default=2000)
def compare_rates(runs: int) -> None:
    """Chosen rates, with and without the true gap as expected_effect."""
    print_header("Rates", "GrowthBook", "Murphy", "Ratio", "With `expected_effect`", "Ratio")
    for means in RATES:
        baseline, default = measure_growthbook(means, runs), measure_murphy(means, runs)
        with_effect = measure_murphy(
            means, runs, stopping={"expected_effect": compute_top_gap(means)}
        )
        ratios = [f"{baseline.mean / each.mean:.2f}" for each in (default, with_effect)]
        print_row(", ".join(map(str, means)), baseline, default, ratios[0], with_effect, ratios[1])


@main.command("upworthy")
@click.argument("path", type=DATA_FILE)
@click.option("--runs", default=20, help="For each test.")
@click.option("--sample", type=int, help="Use only this many of the tests, drawn with a seed.")
def compare_upworthy(path: Path, runs: int, sample: int | None) -> None:
    """Tests with four or more arms and a top gap over 0.002.

    PATH has the columns test_id, impressions and clicks.
    """
    counts = read_groups(path, "test_id", ["clicks", "impressions"]).values()
    every = [each[:, 0] / each[:, 1] for each in counts]
    tests = [means for means in every if len(means) >= 4 and compute_top_gap(means) > 0.002]
    chosen = np.random.default_rng(1).permutation(len(tests))[:sample].tolist()
    click.echo(f"{len(chosen)} of the {len(tests)} tests that qualify, of {len(every)}.\n")
    print_header("Rule", "Geometric mean size", "Wrong")
    sizes = {}
    for name, rule in [("GrowthBook", measure_growthbook), ("Murphy", measure_murphy)]:
        means, errors, wrong = np.transpose([rule(tests[seed], runs, seed) for seed in chosen])
        sizes[name] = means, errors / means
        print_row(name, f"{np.exp(np.log(means).mean()):,.0f}", f"{wrong.mean():.2%}")
    (theirs, their_errors), (ours, our_errors) = sizes.values()
    ratios = theirs / ours
    ratio = np.exp(np.log(ratios).mean())
    error = ratio * np.linalg.norm([their_errors, our_errors]) / len(chosen)
    click.echo(f"\nRatio {ratio:.2f} ± {error:.2f}, from {ratios.min():.2f} to {ratios.max():.2f}.")


def compute_constant_scale(times):
    return np.ones(len(times))


def compute_periodic_scale(times):
    return 1 + 0.3 * np.sin(2 * np.pi * times / 7000)


def compute_step_scale(times):
    return np.where(times > 3000, 1.3, 0.7)


def delay_by_arm(arms, values):
    """The first arm, which is the best or the control, reports last."""
    return 1000.0 * (arms == 0)


def delay_by_arm_and_value(arms, values):
    return 1000.0 * ((arms != 0) & (values == 0))


SCENARIOS = {
    "Steady": (compute_constant_scale, None),
    "Swing of ±30%": (compute_periodic_scale, None),
    "Step from −30% to +30%": (compute_step_scale, None),
    "Swing, first arm late": (compute_periodic_scale, delay_by_arm),
    "Step, other arms' failures late": (compute_step_scale, delay_by_arm_and_value),
}
NEAR_TIES = {
    "best_arm": (BEST_ARM, [0.3, 0.2999, 0.25, 0.2]),
    "aa": (BEATS_CONTROL, [0.3, 0.3]),
    "aaaa": (BEATS_CONTROL, [0.3, 0.3, 0.3, 0.3]),
}


def measure_error_rate(procedure: Procedure, means, scenario, runs: int, size: int) -> float:
    compute_scale, delays = scenario

    def compute_drifting_outcomes(arms, uniforms, positions):
        return compute_outcomes(
            procedure.hypotheses.family, means[arms] * compute_scale(np.array(positions)), uniforms
        )

    conditions = Conditions(compute_drifting_outcomes, size, delays, 1000, BATCH)
    return find_wrong_runs(procedure, means, run_blocks(procedure, conditions, runs, 1)).mean()


@main.command("errors")
@click.argument("case", type=click.Choice(list(NEAR_TIES)))
@click.option("--runs", default=1000)
@click.option("--size", default=30_000, help="Runs end here, with or without a verdict.")
def measure_errors(case: str, runs: int, size: int) -> None:
    """Wrong verdicts at a tie or near one, under drift and delays."""
    kind, means = NEAR_TIES[case]
    procedure = create_comparison(kind, len(means))
    print_header("World", "Wrong")
    for name, scenario in SCENARIOS.items():
        wrong = measure_error_rate(procedure, np.array(means), scenario, runs, size)
        print_row(name, f"{wrong:.1%} ± {compute_share_error(wrong, runs):.1%}")


@main.command("captions")
@click.argument("path", type=DATA_FILE)
@click.option("--runs", default=10)
@click.option("--epsilon", default=0.1, help="In rating points.")
def measure_captions(path: Path, runs: int, epsilon: float) -> None:
    """The contest with the most captions, rated 1, 2 or 3 as its readers rated them.

    PATH has the columns contest, unfunny, somewhat_funny and funny.
    """
    contests = read_groups(path, "contest", ["unfunny", "somewhat_funny", "funny"])
    counts = max(contests.values(), key=len)
    distribution = DiscreteOutcomes(
        np.array([1.0, 2.0, 3.0]), counts / counts.sum(axis=1, keepdims=True)
    )
    outcome = {"family": "bounded", "low": 1, "high": 3}
    procedure = create_comparison(BEST_ARM, len(counts), outcome=outcome, epsilon=epsilon)
    print_header("Captions", "Top gap", "ε", "Ratings to a winner", "Ratings in the data")
    gap, size = (
        compute_top_gap(distribution.probabilities @ distribution.values),
        measure_sample_size(procedure, distribution, runs, 1),
    )
    print_row(len(counts), f"{gap:.4f}", epsilon, size, f"{counts.sum():,.0f}")


if __name__ == "__main__":
    main()
