"""Semantic validation of a structure's JSON, which has passed schema validation."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from math import nan
from typing import Any

import numpy as np

from murphy.errors import Path, ValidationError
from murphy.json_values import Json
from murphy.search.model import Dependencies, Gate, Setup, Structure
from murphy.search.strategies.step_costs import StepCostModel
from murphy.search.truth_tables import Row, build_table_goal

# Each sequence is costed separately, so the work is sequence count × shared cost count.
_MAX_SHARED_COST_COUNT = 1_000_000


class ExperimentIndex:
    """Maps experiment ids to indices, and rejects unknown or repeated ids."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._index = {name: i for i, name in enumerate(ids)}

    def resolve_id(self, name: str, path: Path) -> int:
        if name not in self._index:
            message = "No experiment has this id. Add it to experiments, or correct it."
            raise ValidationError(message, path)
        return self._index[name]

    def resolve_ids(self, names: Sequence[str], path: Path) -> tuple[int, ...]:
        _check_distinct(names, path, "Name each experiment once.")
        return tuple(self.resolve_id(name, [*path, i]) for i, name in enumerate(names))

    def resolve_keys(self, values: Json, path: Path) -> dict[int, Any]:
        return {self.resolve_id(name, [*path, name]): value for name, value in values.items()}


def _check_distinct(values: Iterable[Any], path: Path, message: str, *field: str) -> None:
    first_indices: dict[Any, int] = {}
    for i, value in enumerate(values):
        if value is not None and first_indices.setdefault(value, i) != i:
            raise ValidationError(message, [*path, i, *field])


def _parse_probability(experiment: Json) -> float:
    if experiment.get("trials"):
        return experiment["successes"] / experiment["trials"]
    estimate: float = experiment.get("estimate", nan)
    return experiment.get("probability", estimate)


def _parse_formula(goal: Json | str, ids: ExperimentIndex, path: Path) -> Gate | int:
    if isinstance(goal, str):
        return ids.resolve_id(goal, path)
    cost = goal.get("cost", 0.0)
    if "not" in goal:
        return Gate(1, (_parse_formula(goal["not"], ids, [*path, "not"]),), cost, negated=True)
    (operator,) = goal.keys() & {"and", "or", "of"}
    items = enumerate(goal[operator])
    inputs = tuple(_parse_formula(item, ids, [*path, operator, i]) for i, item in items)
    return Gate(goal.get("at_least", len(inputs) if operator == "and" else 1), inputs, cost)


def _parse_goal(
    goal: Json | str, names: Sequence[str], ids: ExperimentIndex, requires: Dependencies, path: Path
) -> Gate:
    if not isinstance(goal, str) and "table" in goal:
        rows = [
            Row(
                ids.resolve_keys(row["when"], [*path, "table", i, "when"]),
                row["result"] == "success",
            )
            for i, row in enumerate(goal["table"])
        ]
        otherwise = goal["otherwise"] == "success" if "otherwise" in goal else None
        return build_table_goal(rows, otherwise, names, requires, path)
    formula = _parse_formula(goal, ids, path)
    return formula if isinstance(formula, Gate) else Gate(1, (formula,))


def _check_acyclic(
    names: Sequence[str], after: Dependencies, requires: Dependencies, path: Path
) -> None:
    prerequisites = {i: [*after[i], *requires[i]] for i in range(len(names))}
    try:
        TopologicalSorter(prerequisites).prepare()
    except CycleError as error:
        cycle = error.args[1]
        cycle_text = " → ".join(names[i] for i in cycle[:10]) + " → …" * (len(cycle) > 10)
        field = "after" if cycle[0] in after[cycle[1]] else "requires"
        raise ValidationError(
            f"These experiments wait for one another: {cycle_text}. Remove one of the links.",
            [*path, cycle[1], field],
        ) from None


def _check_never_decreasing(structure: Structure, path: Path) -> None:
    """A sequence must cost at least as much as its prefix without the last step."""
    if not structure.sequence_costs:
        return
    cost_model, shared_cost_count = StepCostModel(structure), 0
    for i, (sequence, cost) in enumerate(structure.sequence_costs.items()):
        cost_state = cost_model.start
        for experiment in sequence:
            last_step, cost_state = cost_model.compute_step(cost_state, experiment)
        shared_cost_count += cost_state.paid_mask.bit_count()
        if shared_cost_count > _MAX_SHARED_COST_COUNT:
            raise ValidationError(
                f"In total, the sequences may incur at most {_MAX_SHARED_COST_COUNT:,} costs of "
                "gates and set-ups. List fewer sequences, or merge set-ups.",
                path,
            )
        if last_step < -1e-12 * cost:
            raise ValidationError(
                "Costs cannot decrease: without its last step, this sequence already costs "
                f"{cost - last_step:g}.",
                [*path, i, "cost"],
            )


def parse_structure(spec: Json, path: Path) -> Structure:
    experiments, experiments_path = spec["experiments"], [*path, "experiments"]
    names = tuple(item["id"] for item in experiments)
    _check_distinct(names, experiments_path, "Give each experiment an id of its own.", "id")
    ids = ExperimentIndex(names)
    after, requires = (
        tuple(
            ids.resolve_ids(item.get(field, ()), [*experiments_path, i, field])
            for i, item in enumerate(experiments)
        )
        for field in ("after", "requires")
    )
    _check_acyclic(names, after, requires, experiments_path)

    setups_path, sequences_path = [*path, "setups"], [*path, "sequence_costs"]
    setups, sequences = spec.get("setups", []), spec.get("sequence_costs", [])
    setup_ids = (item.get("id") for item in setups)
    _check_distinct(setup_ids, setups_path, "Give each set-up its own id.", "id")
    sequence_keys = (tuple(item["sequence"]) for item in sequences)
    _check_distinct(sequence_keys, sequences_path, "List each sequence once.", "sequence")
    structure = Structure(
        ids=names,
        costs=np.array([item["cost"] for item in experiments], float),
        probabilities=np.array([_parse_probability(item) for item in experiments], float),
        unknown=tuple(i for i, item in enumerate(experiments) if "probability" not in item),
        goal=_parse_goal(spec["goal"], names, ids, requires, [*path, "goal"]),
        after=after,
        requires=requires,
        setups=tuple(
            Setup(
                item["cost"],
                frozenset(ids.resolve_ids(item["experiments"], [*setups_path, i, "experiments"])),
            )
            for i, item in enumerate(setups)
        ),
        cost_following={
            (previous, i): cost
            for i, item in enumerate(experiments)
            for previous, cost in ids.resolve_keys(
                item.get("cost_following", {}), [*experiments_path, i, "cost_following"]
            ).items()
        },
        sequence_costs={
            ids.resolve_ids(item["sequence"], [*sequences_path, i, "sequence"]): item["cost"]
            for i, item in enumerate(sequences)
        },
        counts={
            i: (item["successes"], item["trials"])
            for i, item in enumerate(experiments)
            if item.get("trials")
        },
    )
    _check_never_decreasing(structure, sequences_path)
    return structure
