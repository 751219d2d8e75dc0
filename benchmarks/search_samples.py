"""Samples to a certified strategy, as the Markdown table of docs/best-strategy.md."""

from typing import Any

import click
import numpy as np
from scipy.stats import gmean

from murphy.procedures.best_strategy import BestStrategyQuestion, unpack_strategy
from murphy.procedures.interfaces import NONE
from murphy.search.costs import compute_max_cost
from murphy.search.parse import parse_structure
from murphy.search.plans import build_sample_plans
from murphy.search.solve import solve_structure
from murphy.search.strategies.expected_cost import compute_expected_cost
from murphy.simulation.outcomes import compute_outcomes
from tests.support.simulation import create_procedure, simulate_runs

DELTA = 0.05
EPSILON_SHARE = 0.05
CAP = 200_000


def build_gate(kind: str, *inputs: Any, **fields: float) -> dict[str, Any]:
    return {kind: [f"e{each}" if isinstance(each, int) else each for each in inputs], **fields}


# A name, the number of experiments, and the goal. Each one's costs and probabilities are random.
GOALS = [
    (
        "Two gates with costs",
        4,
        build_gate("or", build_gate("and", 0, 1, cost=1), build_gate("and", 2, 3, cost=2)),
    ),
    ("3 of 5", 5, build_gate("of", *range(5), at_least=3)),
    ("Flat `or`", 6, build_gate("or", *range(6))),
    (
        "Repeats",
        7,
        build_gate(
            "or", build_gate("and", 0, 1, 2), build_gate("and", 2, 3, 4), build_gate("and", 4, 5, 6)
        ),
    ),
    (
        "Tree of depth 3",
        8,
        build_gate(
            "or",
            *(
                build_gate("and", build_gate("or", i, i + 1), build_gate("or", i + 2, i + 3))
                for i in (0, 4)
            ),
        ),
    ),
    (
        "`and` of five pairs",
        10,
        build_gate("and", *(build_gate("or", i, i + 1) for i in range(0, 10, 2))),
    ),
]


def measure_samples(
    size: int, goal: Any, runs: int, seed: int, sampler: str
) -> tuple[int, int, float, int]:
    """The theorem's total, the tight plan's, the live test's mean, and its wrong verdicts."""
    rng = np.random.default_rng([seed, size])
    probabilities, costs = rng.uniform(0.1, 0.9, size), rng.integers(1, 10, size).tolist()
    experiments = [{"id": f"e{index}", "cost": cost} for index, cost in enumerate(costs)]
    document = {"experiments": experiments, "goal": goal}
    structure = parse_structure(document, [])
    max_cost = compute_max_cost(structure)[0]
    epsilon = EPSILON_SHARE * max_cost
    procedure = create_procedure(
        {"type": "best_strategy", "structure": document, "mode": "samples"},
        delta=DELTA,
        epsilon=float(epsilon),
        sampling={"rule": sampler},
    )
    result = simulate_runs(
        procedure,
        lambda arms, noise: compute_outcomes(
            procedure.hypotheses.family, probabilities[arms], noise
        ),
        runs,
        seed,
        CAP,
    )
    if (result.verdict == NONE).any():
        raise click.ClickException(f"A run had no verdict after {CAP:,} samples.")
    min_cost = solve_structure(structure, probabilities, 10.0).lower_bound
    wrong = sum(
        float(
            compute_expected_cost(structure, unpack_strategy(state["strategy"][0]), probabilities)
        )
        - min_cost
        > epsilon
        for state in result.states.values()
    )
    plans = build_sample_plans(structure, max_cost, epsilon, DELTA)
    return plans["theorem"]["total"], plans["tight"]["total"], result.counts.sum() / runs, wrong


@click.command()
@click.option("--runs", default=10, help="For each structure.")
@click.option("--seed", default=1, help="Also draws the costs and the true probabilities.")
@click.option("--sampler", default="certificate", type=click.Choice(BestStrategyQuestion.samplers))
def main(runs: int, seed: int, sampler: str) -> None:
    click.echo("| Goal | Unknowns | Theorem | Tight plan | Live, mean | Theorem ÷ live | Wrong |")
    click.echo("| --- |" + " ---: |" * 6)
    savings = []
    for name, size, goal in GOALS:
        theorem, tight, live, wrong = measure_samples(size, goal, runs, seed, sampler)
        savings.append((theorem / tight, theorem / live))
        click.echo(
            f"| {name} | {size} | {theorem:,} | {tight:,} | {live:,.0f} | {theorem / live:,.0f} "
            f"| {wrong} of {runs} |"
        )
    by_plan, by_test = gmean(savings)
    click.echo(f"\nGeometric mean of the savings: tight {by_plan:,.0f}, live {by_test:,.0f}.")


if __name__ == "__main__":
    main()
