"""Conditioning a structure on the results observed so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from murphy.errors import Path, ValidationError
from murphy.search.model import SUCCESS, Gate, Setup, Structure
from murphy.search.strategies.progress import GoalTracker, StepBudget, sort_by_precedence
from murphy.search.strategies.step_costs import CostState, StepCostModel


def apply_results(structure: Structure, results: Mapping[int, bool], path: Path) -> Structure:
    """The rest of the search, with costs counted from now. `results` are in the order they ran.

    Experiments that are settled or no longer needed are removed, so the ids are the same but the
    indices are not. A decided goal leaves no experiments and a gate with no inputs.
    """
    tracker, cost_model = GoalTracker(structure, StepBudget(path)), StepCostModel(structure)
    progress, cost_state = tracker.start, cost_model.start
    experiments = range(len(structure.ids))
    is_ordered = structure.has_order_dependent_costs
    for experiment in results if is_ordered else sort_by_precedence(structure, experiments):
        if experiment not in results:
            continue
        if blocker := tracker.describe_blocker(progress, experiment):
            message = f"{blocker}. List just the experiments that ran, in the order they ran."
            raise ValidationError(message, [*path, structure.ids[experiment]])
        progress = tracker.apply_outcome(progress, experiment, results[experiment])
        cost_state = cost_model.compute_step(cost_state, experiment)[1]

    result = tracker.get_result(progress)
    if result is not None:
        empty = np.zeros(0)
        return Structure((), empty, empty, (), Gate(int(result != SUCCESS), ()), (), ())

    unsettled = [e for e in experiments if not progress.settled >> e & 1]
    # With order-dependent costs, an uninformative experiment may make the next one cheaper.
    kept = unsettled if is_ordered else [e for e in unsettled if tracker.is_needed(progress, e)]
    new_index = {experiment: index for index, experiment in enumerate(kept)}
    values = dict.fromkeys(set(experiments) - set(unsettled), False) | dict(results)

    def remap_indices(experiments: Iterable[int]) -> tuple[int, ...]:
        return tuple(new_index[e] for e in experiments if e in new_index)

    setups = [
        Setup(cost, frozenset(remap_indices(members)))
        for cost, members in structure.setups
        if members.isdisjoint(results)
    ]
    goal = _GoalPruner(values, results, new_index, setups).prune_gate(structure.goal, True)[0]
    assert goal is not None
    return Structure(
        ids=tuple(structure.ids[e] for e in kept),
        costs=structure.costs[kept],
        probabilities=structure.probabilities[kept],
        unknown=remap_indices(structure.unknown),
        goal=goal,
        after=tuple(remap_indices(structure.after[e]) for e in kept),
        requires=tuple(remap_indices(structure.requires[e]) for e in kept),
        setups=tuple(setup for setup in setups if setup.experiments),
        cost_following={
            (new_index[previous], new_index[successor]): cost
            for (previous, successor), cost in structure.cost_following.items()
            if previous in new_index and successor in new_index
        },
        sequence_costs=_compute_sequence_costs(cost_model, cost_state, new_index),
        counts={new_index[e]: count for e, count in structure.counts.items() if e in new_index},
    )


def _compute_sequence_costs(
    cost_model: StepCostModel, cost_state: CostState, new_index: dict[int, int]
) -> dict[tuple[int, ...], float]:
    """The costs of the sequences whose cost depends on what has already run."""
    structure = cost_model.structure
    costs: dict[tuple[int, ...], float] = {
        (new_index[successor],): cost_model.compute_step(cost_state, successor)[0]
        for previous, successor in structure.cost_following
        if previous == cost_state.previous and successor in new_index
    }
    if cost_state.prefix:
        prefix, spent = cost_state.prefix
        for sequence, cost in structure.sequence_costs.items():
            suffix = sequence[len(prefix) :]
            if suffix and sequence[: len(prefix)] == prefix and all(e in new_index for e in suffix):
                costs[tuple(new_index[e] for e in suffix)] = cost - spent
    return costs


@dataclass
class _GoalPruner:
    """Substitutes known values into a goal. An unpaid gate that loses inputs becomes a set-up."""

    values: Mapping[int, bool]
    results: Mapping[int, bool]
    new_index: Mapping[int, int]
    setups: list[Setup]
    _value_cache: dict[int, bool | None] = field(default_factory=dict)

    def _evaluate_formula(self, formula: Gate | int) -> bool | None:
        if not isinstance(formula, Gate):
            return self.values.get(formula)
        if id(formula) not in self._value_cache:
            inputs = [self._evaluate_formula(child) for child in formula.inputs]
            met = inputs.count(True) >= formula.threshold
            is_open = not met and len(inputs) - inputs.count(False) >= formula.threshold
            self._value_cache[id(formula)] = None if is_open else met != formula.negated
        return self._value_cache[id(formula)]

    def prune_gate(self, gate: Gate, is_open: bool) -> tuple[Gate | None, set[int], set[int]]:
        """The pruned gate, and the experiments under it before and after pruning."""
        inputs: list[Gate | int] = []
        before: set[int] = set()
        after: set[int] = set()
        threshold = gate.threshold
        for child in gate.inputs:
            value = self._evaluate_formula(child)
            threshold -= value is True
            is_kept = is_open and value is None
            if isinstance(child, Gate):
                pruned, original, remaining = self.prune_gate(child, is_kept)
                before |= original
                after |= remaining
                inputs += [pruned] if pruned else []
            else:
                before.add(child)
                if is_kept:
                    after.add(child)
                    inputs.append(self.new_index[child])
        cost = gate.cost if self.results.keys().isdisjoint(before) else 0.0
        members = {e for e in before if e in self.new_index} if cost else after
        if members != after:
            self.setups.append(Setup(cost, frozenset(self.new_index[e] for e in members)))
            cost = 0.0
        pruned = Gate(threshold, tuple(inputs), cost, gate.negated) if is_open else None
        return pruned, before, after
