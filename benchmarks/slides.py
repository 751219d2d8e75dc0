"""Redraw the experiments of Kaufmann, Koolen and Garivier's slides, with the mixture rule added.

python -m benchmarks.slides [--runs 300] [--out docs/images]
"""

from collections.abc import Sequence
from math import exp, sqrt
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.baselines import build_benchmark_procedure
from murphy.procedures.interfaces import NONE
from murphy.stats.arrays import ABOVE, BELOW, Floats
from murphy.stats.families import Gaussian
from murphy.stats.intervals import compute_pooled_bound
from murphy.stats.observations import Observations
from murphy.stats.oracles import compute_sample_size_bound, solve_threshold_oracle
from murphy.stats.sufficient_stats import SufficientStats
from tests.support.scenarios import Scenario

OUTCOME = {"family": "gaussian", "sigma": 1.0}
MEANS = {"below": np.linspace(-1, 1, 10), "above": np.linspace(0.5, 1, 5)}
TITLES = {"below": "Below: 10 means from −1 to 1", "above": "Above: 5 means from ½ to 1"}
ORACLES = {
    side: solve_threshold_oracle(Gaussian(1.0), means, {BELOW: 0.0, ABOVE: 0.0}, BELOW)
    for side, means in MEANS.items()
}
SAMPLERS = {"murphy": "Murphy", "thompson": "Thompson", "lcb": "LCB"}
RULES = ("mixture", "aggregate", "box", "glrt")
METHODS = [("murphy", rule) for rule in RULES] + [("lcb", "box"), ("thompson", "box")]


class Cell(NamedTuple):
    sizes: Floats
    shares: Floats
    capped: float
    wrong: float

    def __str__(self) -> str:
        error = self.sizes.std(ddof=1) / sqrt(len(self.sizes))
        size = f"{self.sizes.mean():,.0f} ± {error:.1f}"
        if self.capped:
            size = f"over {self.sizes.mean():,.0f} ({self.capped:.1%} capped)"
        return f"{size}, {self.wrong:.1%} wrong"


def measure_cell(side: str, sampler: str, rule: str, log_odds: float, runs: int) -> Cell:
    scenario = Scenario(OUTCOME, 0.0, MEANS[side], "min", rule, sampler, exp(-log_odds))
    procedure = build_benchmark_procedure(scenario)
    result = scenario.simulate_runs(runs, cap=int(60 * log_odds) + 2000, procedure=procedure)
    sizes = result.counts.sum(axis=1)
    return Cell(
        sizes,
        (result.counts / sizes[:, np.newaxis]).mean(axis=0),
        float(np.mean(result.verdict == NONE)),
        sum(scenario.compute_error_rates(result).values()),
    )


def draw_line(axes: Axes, x: Sequence[int], y: list[float], cells: list[Cell], label: str) -> None:
    """Points with capped runs are hollow triangles."""
    (line,) = axes.plot(x, y, label=label)
    for *point, cell in zip(x, y, cells, strict=True):
        style = {"marker": "^", "mfc": "white"} if cell.capped else {"marker": "."}
        axes.plot(*point, color=line.get_color(), **style)


def draw_sample_sizes(runs: int) -> Figure:
    figure = Figure((9, 4), layout="constrained")
    log_odds = (3, 8, 13, 18, 23)
    for axes, side in zip(figure.subplots(1, 2), MEANS, strict=True):
        for sampler, rule in METHODS:
            label = f"{SAMPLERS[sampler]} + {rule}"
            cells = [measure_cell(side, sampler, rule, each, runs) for each in log_odds]
            draw_line(axes, log_odds, [cell.sizes.mean() for cell in cells], cells, label)
            for each, cell in zip(log_odds, cells, strict=True):
                click.echo(f"size, {side}, {label}, ln(1/δ) = {each}: {cell}")
        lower_bounds = [
            compute_sample_size_bound(ORACLES[side][0], exp(-each)) for each in log_odds
        ]
        click.echo(f"size, {side}, lower bound: {np.round(lower_bounds, 1)}")
        axes.plot(log_odds, lower_bounds, "k--", label="Lower bound")
        axes.set(title=TITLES[side], xlabel="ln(1/δ)", ylabel="Mean observations", ylim=(0, None))
    figure.legend(
        *axes.get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        title="△ some runs were capped, so the true mean is higher",
    )
    return figure


def draw_proportions(runs: int) -> Figure:
    """Box never eliminates an arm, so the proportions are the sampler's own."""
    figure = Figure((9, 6), layout="constrained")
    log_odds = (23, 70, 200)
    for (bars, trend), side in zip(figure.subplots(2, 2).T, MEANS, strict=True):
        weights = ORACLES[side][1]
        arms = np.arange(len(weights))
        for slot, (sampler, name) in enumerate(SAMPLERS.items()):
            cells = [measure_cell(side, sampler, "box", each, runs) for each in log_odds]
            distances = [abs(cell.shares - weights).sum() / 2 for cell in cells]
            label = f"{name} ({cells[0].capped:.0%} capped)" if cells[0].capped else name
            bars.bar(arms + (slot - 1) * 0.27, cells[0].shares, 0.27, label=label)
            draw_line(trend, log_odds, distances, cells, name)
            for each, cell, distance in zip(log_odds, cells, distances, strict=True):
                click.echo(f"shares, {side}, {name}, ln(1/δ) = {each}: {distance:.3f} off; {cell}")
        bars.hlines(weights, arms - 0.45, arms + 0.45, "k", label="Oracle weight")
        bars.set(title=TITLES[side], xlabel="Arm, lowest mean first", xticks=arms)
        bars.set(ylabel="Share at ln(1/δ) = 23")
        bars.legend()
        trend.set(xlabel="ln(1/δ)   (△ some runs capped)", ylim=(0, None))
        trend.set(ylabel="Distance from the oracle weights")
    return figure


def draw_upper_bounds(runs: int, arms: int = 20) -> Figure:
    """Every rule sees the same outcomes, taken from the arms in turn."""
    figure = Figure((9, 3.2), layout="constrained")
    rounds = np.array([5, 10, 20, 50, 100, 200, 500])
    added = np.diff(rounds, prepend=0)[:, np.newaxis]
    random = np.random.RandomState(1)
    panels = figure.subplots(1, 3, sharey=True)
    for axes, low in zip(panels, (1, 3, 10), strict=True):
        means = np.where(np.arange(arms) < low, -1.0, 0.0)
        totals = random.normal(added * means, np.sqrt(added), (runs, len(rounds), arms))
        summary = SufficientStats.zeros(runs * len(rounds), arms)
        summary.n[:] = np.tile(rounds, runs)[:, np.newaxis]
        summary.total[:] = totals.cumsum(axis=1).reshape(-1, arms)
        for rule in RULES:
            procedure = build_benchmark_procedure(Scenario(OUTCOME, 0.0, means, rule=rule))
            bounds = compute_pooled_bound(
                procedure.rule.test,
                procedure.hypotheses.family,
                Observations.from_stats(summary),
                BELOW,
            )
            bounds = bounds.reshape(runs, -1)
            axes.plot(rounds, bounds.mean(axis=0), ".-", label=rule)
            click.echo(
                f"bound, {low} low, {rule}, at {rounds}: {bounds.mean(axis=0).round(2)}, "
                f"{(bounds < -1).any(axis=1).mean():.1%} ever wrong"
            )
        axes.axhline(-1, color="k", linestyle="--", label="True minimum")
        axes.set(title=f"{low} of {arms} arms low", xlabel="Observations per arm", xscale="log")
    panels[0].set(ylabel="Mean upper bound on the minimum")
    panels[-1].legend()
    return figure


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(2), default=300, show_default=True)
@click.option(
    "--out",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    default="docs/images",
)
def main(runs: int, output_directory: Path) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for draw in (draw_sample_sizes, draw_proportions, draw_upper_bounds):
        draw(runs).savefig(
            output_directory / f"{draw.__name__.removeprefix('draw_').replace('_', '-')}.png",
            dpi=85,
        )


if __name__ == "__main__":
    main()
