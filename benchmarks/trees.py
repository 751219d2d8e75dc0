"""Observations, error rates and the cost of `next` on game trees, as in docs/trees.md."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from math import log, sqrt
from time import perf_counter
from typing import Any

import click
import numpy as np
from scipy.special import rel_entr

from murphy.api.schemas.design import Design
from murphy.engine.commands import ReportAndAssign
from murphy.procedures.interfaces import NONE
from murphy.procedures.registry import apply_defaults
from murphy.stats.arrays import Floats, Ints
from murphy.stats.trees import Forest
from murphy.store.database import open_database
from murphy.store.migrate import migrate_database
from murphy.store.store import Store
from tests.support.simulation import create_procedure, simulate_runs

DELTA = 0.1
CAP = 200_000
THREE_BY_THREE = np.array([[0.45, 0.50, 0.55], [0.35, 0.40, 0.60], [0.30, 0.47, 0.52]])
JUST_OVER_EPSILON = {
    "Two arms": np.array([0.601, 0.5]),
    "Five arms, four of them wrong": np.array([0.601, 0.5, 0.5, 0.5, 0.5]),
    "2×2, equal leaves in each move": np.array([[0.601, 0.601], [0.5, 0.5]]),
    "3×2": np.array([[0.601, 0.8], [0.5, 0.9], [0.5, 0.5]]),
}


def build_full_tree(shape: tuple[int, ...], kind: str = "max", name: str = "leaf") -> Any:
    if not shape:
        return name
    other = "min" if kind == "max" else "max"
    return {
        kind: [build_full_tree(shape[1:], other, f"{name}.{child}") for child in range(shape[0])]
    }


def build_document(kind: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return apply_defaults(Design().load({"question": kind, "delta": DELTA, **fields}))


def build_best_move_document(shape: tuple[int, ...]) -> dict[str, Any]:
    return build_document({"type": "best_move", "tree": build_full_tree(shape)})


def compute_kl_bounds(means: Floats, radius: Floats, end: float) -> Floats:
    inner, outer = means, np.full_like(means, end)
    for _ in range(14):
        middle = (inner + outer) / 2
        within = rel_entr(means, middle) + rel_entr(1 - means, 1 - middle) <= radius
        inner, outer = np.where(within, middle, inner), np.where(within, outer, middle)
    return (inner + outer) / 2


def run_lucb(forest: Forest, means: Floats, epsilon: float, runs: int) -> tuple[Floats, Ints]:
    """LUCB-MCTS of Kaufmann and Koolen (2017), with KL intervals, for a max root."""
    random = np.random.default_rng(1)
    base = log(len(means) / DELTA) + 3 * log(log(len(means) / DELTA))
    sizes, winners, active = np.zeros(runs), np.full(runs, NONE), np.arange(runs)
    counts = np.ones((runs, len(means)))
    totals = (random.random(counts.shape) < means) * 1.0
    ends = np.array([[0.0], [1.0]])
    lower, upper = (compute_kl_bounds(totals, base / counts, end) for end in (0.0, 1.0))
    while active.size:
        rows = np.arange(active.size)
        low, high = forest.compute_node_values(lower), forest.compute_node_values(upper)
        optimistic_values = [
            high[:, layer.children] if layer.side > 0 else -low[:, layer.children]
            for layer in forest.layers
        ]
        leaves = forest.find_best_leaves(optimistic_values, rows.shape)
        leader = np.take_along_axis(totals / counts, leaves, 1).argmax(axis=1)
        others = high[:, forest.roots]
        others[rows, leader] = -np.inf
        rival = others.argmax(axis=1)
        done = others[rows, rival] - low[rows, forest.roots[leader]] < epsilon
        sizes[active[done]], winners[active[done]] = counts[done].sum(axis=1), leader[done]
        pair = leaves[rows, np.stack([leader, rival])]
        leaf = pair[(upper[rows, pair] - lower[rows, pair]).argmax(axis=0), rows]
        counts[rows, leaf] += 1
        totals[rows, leaf] += random.random(rows.size) < means[leaf]
        n = counts[rows, leaf]
        radius = (base + 1.5 * np.log1p(np.log(n))) / n
        mean = np.tile(totals[rows, leaf] / n, (2, 1))
        lower[rows, leaf], upper[rows, leaf] = compute_kl_bounds(mean, radius, ends)
        if done.any():
            active, counts, totals, lower, upper = (
                each[~done] for each in (active, counts, totals, lower, upper)
            )
    return sizes, winners


def measure_runs(
    means: Floats, epsilon: float, runs: int, baseline: bool
) -> list[tuple[Floats, Floats]]:
    """Each run's size and whether it was wrong: for Murphy, then for LUCB."""
    kind = {"type": "best_move", "tree": build_full_tree(means.shape)}
    procedure: Any = create_procedure(kind, delta=DELTA, epsilon=epsilon)
    flat = means.ravel()
    simulated = simulate_runs(
        procedure, lambda arms, noise: (noise < flat[arms]) * 1.0, runs, 1, CAP
    )
    if (simulated.verdict == NONE).any():
        raise click.ClickException("A run reached the cap.")
    results = [(simulated.counts.sum(axis=1), simulated.answer)]
    if baseline:
        results.append(run_lucb(procedure.hypotheses.forest, flat, epsilon, runs))
    return [
        (
            sizes,
            np.array([procedure.hypotheses.is_wrong(flat, "winner", move, {}) for move in moves]),
        )
        for sizes, moves in results
    ]


def format_cells(sizes: Floats, wrong: Floats) -> str:
    return f"{sizes.mean():,.0f} ± {sizes.std() / sqrt(len(sizes)):,.0f} | {wrong.mean():.1%}"


def compare_with_lucb(name: str, trees: list[Floats], epsilon: float, runs: int) -> None:
    measured = np.array([measure_runs(means, epsilon, runs, baseline=True) for means in trees])
    ours, theirs = np.concatenate(measured, axis=-1)
    ratio = theirs[0].mean() / ours[0].mean()
    cells = f"{format_cells(*ours)} | {format_cells(*theirs)}"
    click.echo(f"| {name} | {len(ours[0]):,} | {cells} | {ratio:.1f} |")


def measure_three_by_three(scale: int) -> None:
    compare_with_lucb("3×3, ε = 0", [THREE_BY_THREE], 0.0, 200 * scale)


def measure_random_trees(scale: int) -> None:
    trees = list(np.random.default_rng(1).random((4 * scale, 3, 3, 3)))
    compare_with_lucb(f"{len(trees)} random 3×3×3, ε = 0.05", trees, 0.05, 20)


def measure_errors(scale: int) -> None:
    for name, means in JUST_OVER_EPSILON.items():
        (ours,) = measure_runs(means, 0.1, 300 * scale, baseline=False)
        click.echo(f"| {name} | {len(ours[0]):,} | {format_cells(*ours)} |")


def measure_next_latency(scale: int) -> None:
    """Through the engine and SQLite, with the tests interleaved so that they share any noise."""
    threshold = {"type": "threshold", "threshold": 0.5}
    designs = {
        "10 arms": build_document(threshold | {"of": "min"}, arms=list("abcdefghij")),
        "best_move, 10×10×10": build_best_move_document((10, 10, 10)),
        "best_move, 1,000 moves": build_best_move_document((1000,)),
        "threshold, 10×10×10": build_document(threshold | {"tree": build_full_tree((10, 10, 10))}),
    }
    random, calls = np.random.default_rng(1), 500 * scale
    seconds = np.zeros((len(designs), 2))
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Store(open_database(f"{directory}/murphy.db"))) as store,
    ):
        migrate_database(store.database)
        for row, design in enumerate(designs.values()):
            for reports in (0, 1):
                store.writer.create_test(
                    f"{row}-{reports}", design | {"delta": 1e-9}, 1, "benchmark"
                )
        outcomes: dict[int, list[dict[str, Any]]] = {}
        for _ in range(calls):
            for row, reports in np.ndindex(seconds.shape):
                command = ReportAndAssign(units=[None], outcomes=outcomes.get(row, []) * reports)
                start = perf_counter()
                (assignment,) = store.writer.submit_command(f"{row}-{reports}", command)[
                    "assignments"
                ]
                seconds[row, reports] += perf_counter() - start
                if reports:
                    value = float(random.random() < 0.5)
                    outcomes[row] = [{"assignment": assignment["id"], "value": value}]
    for name, times in zip(designs, seconds, strict=True):
        cells = (
            f"{1000 * time / calls:.2f} ms ({time / base:.1f}×)"
            for time, base in zip(times, seconds[0], strict=True)
        )
        click.echo(f"| {name} | {' | '.join(cells)} |")


PARTS: dict[str, Callable[[int], None]] = {
    "3x3": measure_three_by_three,
    "random": measure_random_trees,
    "errors": measure_errors,
    "next": measure_next_latency,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--scale", default=1, help="Multiplies the runs, trees and calls.")
def main(parts: tuple[str, ...], scale: int) -> None:
    """Print the rows of the tables in docs/trees.md."""
    for part in parts or PARTS:
        PARTS[part](scale)


if __name__ == "__main__":
    main()
