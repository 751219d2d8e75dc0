"""Procedures and raw simulated runs, without the API."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from murphy.json_values import Json
from murphy.procedures.interfaces import Procedure
from murphy.procedures.registry import apply_defaults, build_procedure, load_design
from murphy.simulation.outcomes import DiscreteOutcomes
from murphy.simulation.runs import Batch, Conditions, RunBlock, RunResults, generate_block_streams
from murphy.simulation.summary import CheckedResults
from murphy.stats.arrays import Bools, Floats, Ints

# Both take flat arrays.
type OutcomeFunction = Callable[[Ints, Floats], Floats]  # from arms and uniforms
type DelayFunction = Callable[[Floats], Floats]  # from outcomes


def create_procedure(question: Json, arms: int | Sequence[str] = 0, **fields: Any) -> Procedure:
    """`arms` is a list of ids, or a count for the ids "0", "1" and so on."""
    request = {"question": question, "sampling": {}, **fields}
    if arms:
        ids = map(str, range(arms)) if isinstance(arms, int) else arms
        request["arms"] = [{"id": arm} for arm in ids]
    return build_procedure(load_design(apply_defaults(request)))


def run_blocks(procedure: Procedure, conditions: Conditions, runs: int, seed: int) -> RunResults:
    arrays, states = [], []
    for streams in generate_block_streams(procedure, conditions, runs, seed):
        block = RunBlock(procedure, conditions, *streams)
        block.run_to_completion(lambda _: None)
        arrays.append(block.results[:-1])
        states += [state for _, state in sorted(block.results.states.items())]
    return RunResults(*map(np.concatenate, zip(*arrays, strict=True)), dict(enumerate(states)))


def simulate_runs(
    procedure: Procedure,
    outcomes: OutcomeFunction | DiscreteOutcomes,
    runs: int,
    seed: int,
    cap: int,
    delay: DelayFunction | None = None,
    batch: Batch | None = None,
) -> RunResults:
    """Without drift."""
    is_discrete = isinstance(outcomes, DiscreteOutcomes)
    compute = outcomes.compute_outcomes if is_discrete else outcomes
    conditions = Conditions(
        lambda arms, uniforms, _: compute(arms.ravel(), uniforms.ravel()).reshape(arms.shape),
        cap,
        (lambda _, values: delay(values.ravel()).reshape(values.shape)) if delay else None,
        batch=batch or Batch(),
        discrete_outcomes=outcomes if is_discrete else None,
    )
    return run_blocks(procedure, conditions, runs, seed)


def find_wrong_runs(procedure: Procedure, means: Floats, results: RunResults) -> Bools:
    return CheckedResults.from_results(procedure.hypotheses, np.asarray(means), results).wrong
