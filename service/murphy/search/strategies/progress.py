"""The progress of a search. Sets are integer bitmasks, so that a state is cheap to copy."""

import heapq
import time
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from murphy.errors import Path, ValidationError
from murphy.search.model import FAILURE, SUCCESS, Gate, Structure

MAX_STEPS = 400_000
# Sets with this many members double what a step costs in time and memory.
_BITS_PER_STEP = 2_000


class StepBudget:
    """The remaining work allowance, in steps, for one operation on a strategy."""

    def __init__(
        self, path: Path = ("strategy",), steps: float = MAX_STEPS, deadline: float | None = None
    ) -> None:
        self.path, self.limit, self.remaining, self.deadline = path, steps, steps, deadline

    def consume(self, steps: float = 1, bit_count: int = 0) -> None:
        self.remaining -= steps + bit_count / _BITS_PER_STEP
        if self.remaining < 0:
            raise ValidationError(
                f"Evaluating this strategy takes more than {self.limit:,.0f} steps. "
                "Use fewer experiments, or keep the experiments of each gate together.",
                self.path,
            )
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise ValidationError("The time limit has passed.", self.path)


def build_mask(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def collect_ancestors(start: Iterable[int], predecessors: Sequence[Iterable[int]]) -> set[int]:
    found = set(start)
    stack = list(found)
    while stack:
        new = set(predecessors[stack.pop()]) - found
        found |= new
        stack.extend(new)
    return found


def encode_result(succeeded: bool) -> int:
    return SUCCESS if succeeded else FAILURE


def sort_by_precedence(structure: Structure, order: Sequence[int]) -> list[int]:
    """Topological sort: repeatedly take the first of `order` whose prerequisites are taken."""
    successors: dict[int, list[int]] = {}
    in_degrees = []
    for position, experiment in enumerate(order):
        prerequisites = set(structure.get_prerequisites(experiment))
        in_degrees.append(len(prerequisites))
        for prerequisite in prerequisites:
            successors.setdefault(prerequisite, []).append(position)
    ready = [position for position, count in enumerate(in_degrees) if not count]
    ordered = []
    while ready:
        ordered.append(order[heapq.heappop(ready)])
        for position in successors.get(ordered[-1], ()):
            in_degrees[position] -= 1
            if not in_degrees[position]:
                heapq.heappush(ready, position)
    return ordered


class Progress(NamedTuple):
    settled: int  # experiments that ran, or failed through `requires`
    live: int  # leaves of the goal that are unsettled and under no decided gate
    counts: frozenset[tuple[int, tuple[int, int]]]  # open gate → its true and false inputs
    value: int | None  # SUCCESS or FAILURE, once the gates alone decide

    @property
    def residual_key(self) -> tuple[object, ...]:
        """Equal for two searches with the same residual goal."""
        return self[1:]


class _GateSpan(NamedTuple):
    gate: Gate
    parent: int
    start: int  # its leaves are start..end-1
    end: int
    last_gate: int  # the last gate under it


class GoalTracker:
    """Applies outcomes to a structure's goal and precedence."""

    def __init__(self, structure: Structure, budget: StepBudget | None = None) -> None:
        self.structure, self.budget = structure, budget or StepBudget()
        experiments = range(len(structure.ids))
        self.gates: list[_GateSpan] = []
        self.leaf_gates: list[int] = []  # each leaf's gate
        self.leaf_indices: list[list[int]] = [[] for _ in experiments]
        self._signs: list[set[bool]] = [set() for _ in experiments]
        self._index_gate(structure.goal, -1, True)
        self.size = len(self.leaf_gates) + len(experiments)

        self.successors: list[list[int]] = [[] for _ in experiments]
        self.dependents: list[list[int]] = [[] for _ in experiments]
        for experiment in experiments:
            for prerequisite in structure.get_prerequisites(experiment):
                self.successors[prerequisite].append(experiment)
            for prerequisite in structure.requires[experiment]:
                self.dependents[prerequisite].append(experiment)
        self.prerequisite_masks = [build_mask(structure.get_prerequisites(e)) for e in experiments]
        # Whether a failure can release an experiment early, by settling one that it comes after.
        self.has_early_release = any(structure.requires[e] for e in chain(*structure.after))
        # The leaves of each experiment and of its transitive successors.
        self.served_leaves = [build_mask(leaves) for leaves in self.leaf_indices]
        ordered = sort_by_precedence(structure, experiments)
        for experiment in reversed(ordered):
            for successor in self.successors[experiment]:
                self.served_leaves[experiment] |= self.served_leaves[successor]

        linked = {e for e in experiments if structure.requires[e] or self.dependents[e]}
        if not any(False in self._signs[e] for e in linked):
            linked = set()
        # Once these are settled, an undecided goal can take either value: it is unate in the rest.
        self._coupled = [e for e in ordered if len(self._signs[e]) == 2 or e in linked]
        self._result_cache: dict[object, int | None] = {}

        self.start = Progress(0, (1 << len(self.leaf_gates)) - 1, frozenset(), None)
        self._fold_constants()

    def _index_gate(self, gate: Gate, parent: int, positive: bool) -> None:
        index, start = len(self.gates), len(self.leaf_gates)
        self.gates.append(_GateSpan(gate, parent, start, start, index))
        positive ^= gate.negated
        for child in gate.inputs:
            if isinstance(child, Gate):
                self._index_gate(child, index, positive)
            else:
                self.leaf_indices[child].append(len(self.leaf_gates))
                self._signs[child].add(positive)
                self.leaf_gates.append(index)
        end, last_gate = len(self.leaf_gates), len(self.gates) - 1
        self.gates[index] = _GateSpan(gate, parent, start, end, last_gate)

    def _fold_constants(self) -> None:
        """A table can give gates that are decided before anything runs."""
        counts: dict[int, tuple[int, int]] = {}
        live, value = self.start.live, None
        closed: set[int] = set()
        for index, (gate, *_) in enumerate(self.gates):
            if index not in closed and not 0 < gate.threshold <= len(gate.inputs):
                top, result = self._propagate_value(index, gate.threshold <= 0, counts)
                closed.update(range(top, self.gates[top].last_gate + 1))
                live = self._remove_subtree(top, live, counts)
                value = encode_result(result) if top == 0 else None
        self.start = Progress(0, live, frozenset(counts.items()), value)

    def _count_input(self, index: int, outcome: bool, counts: dict[int, tuple[int, int]]) -> bool:
        """Count one input value of a gate, and return whether the gate is now decided."""
        gate = self.gates[index].gate
        true, false = counts.get(index, (0, 0))
        true, false = counts[index] = (true + outcome, false + (not outcome))
        return true >= gate.threshold or len(gate.inputs) - false < gate.threshold

    def _propagate_value(
        self, index: int, met: bool, counts: dict[int, tuple[int, int]]
    ) -> tuple[int, bool]:
        """The highest gate that this one decides, and its value."""
        while True:
            gate, parent, *_ = self.gates[index]
            met ^= gate.negated
            if parent < 0 or not self._count_input(parent, met, counts):
                return index, met
            index = parent

    def _remove_subtree(self, index: int, live: int, counts: dict[int, tuple[int, int]]) -> int:
        _, _, start, end, last_gate = self.gates[index]
        inner = range(index, last_gate + 1)
        for gate in inner if len(inner) < len(counts) else [g for g in counts if g in inner]:
            counts.pop(gate, None)
        return live & ~((1 << end) - (1 << start))

    def apply_outcome(self, progress: Progress, experiment: int, outcome: bool) -> Progress:
        settled, live, previous_counts, value = progress
        counts = dict(previous_counts)
        steps = 1 + len(counts) / 8
        stack = [experiment]
        while stack:
            experiment = stack.pop()
            if settled >> experiment & 1:
                continue
            settled |= 1 << experiment
            for leaf in self.leaf_indices[experiment]:
                steps += 0.1
                if live >> leaf & 1:
                    live ^= 1 << leaf
                    if self._count_input(self.leaf_gates[leaf], outcome, counts):
                        top, result = self._propagate_value(self.leaf_gates[leaf], outcome, counts)
                        live = self._remove_subtree(top, live, counts)
                        value = encode_result(result) if top == 0 else None
            if not outcome and self.dependents[experiment] and value is None:
                stack += self.dependents[experiment]
                steps += len(self.dependents[experiment]) / 4
        self.budget.consume(steps, self.size)
        return Progress(settled, live, frozenset(counts.items()), value)

    def get_result(self, progress: Progress) -> int | None:
        """SUCCESS or FAILURE if every outcome that is still possible gives it; else None."""
        if progress.value is not None or not self._coupled:
            return progress.value
        if progress.residual_key not in self._result_cache:
            self._result_cache[progress.residual_key] = self._find_forced_result(progress)
        return self._result_cache[progress.residual_key]

    def _find_forced_result(self, progress: Progress) -> int | None:
        values, seen, stack = set(), set(), [(progress, 0)]
        while stack:
            state, start = stack.pop()
            if state.value is not None:
                values.add(state.value)
                if len(values) == 2:
                    return None
            elif (state.residual_key, start) not in seen:
                seen.add((state.residual_key, start))
                for position in range(start, len(self._coupled)):
                    experiment = self._coupled[position]
                    is_settled = state.settled >> experiment & 1
                    if self.served_leaves[experiment] & state.live and not is_settled:
                        break
                else:
                    return None
                for outcome in (True, False):
                    stack.append((self.apply_outcome(state, experiment, outcome), position + 1))
        return values.pop()

    def is_ready(self, progress: Progress, experiment: int) -> bool:
        missing = self.prerequisite_masks[experiment] & ~progress.settled
        return not (progress.settled >> experiment & 1 or missing)

    def describe_blocker(self, progress: Progress, experiment: int) -> str | None:
        """Why an experiment cannot run now."""
        ids = self.structure.ids
        if progress.settled >> experiment & 1:
            return f"{ids[experiment]!r} has already run, or one that it requires has failed"
        if missing := self.prerequisite_masks[experiment] & ~progress.settled:
            return f"{ids[experiment]!r} must wait for {ids[missing.bit_length() - 1]!r}"
        return None

    def is_needed(self, progress: Progress, experiment: int) -> bool:
        if progress.settled >> experiment & 1 or not self.served_leaves[experiment] & progress.live:
            return False
        if not self.has_early_release:
            return True
        stack, seen, settled = [experiment], {experiment}, progress.settled
        while stack:
            self.budget.consume(0.25)
            experiment = stack.pop()
            if any(progress.live >> leaf & 1 for leaf in self.leaf_indices[experiment]):
                return True
            unseen = {e for e in self.successors[experiment] if not settled >> e & 1} - seen
            seen |= unseen
            stack += unseen
        return False
