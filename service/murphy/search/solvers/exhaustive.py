"""The exact optimum of any small structure, by dynamic programming over all 3ⁿ sets of results.

Layer k is an array with a row for each history of k steps (see `TransitionLayer`) and a column
for each of their 2ᵏ outcomes. Bit j of a column is set if the j-th lowest experiment that ran
succeeded. Only two layers of costs are held at once.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from murphy.search.costs import TransitionLayer, build_transition_layers
from murphy.search.model import FAILURE, SUCCESS, Gate, Graph, Node, Solution, Structure
from murphy.search.strategies.expected_cost import iter_chunks
from murphy.search.strategies.progress import build_mask
from murphy.search.strategies.traversal import sort_nodes
from murphy.stats.arrays import Array, Bools, Floats, Ints

MAX_EXPERIMENTS = 17
MAX_STATES = 150_000_000
MAX_STEPS = 4_000_000
CHUNK_SIZE = 1 << 15  # elements at a time, to stay in the processor's cache
BATCH_STATES = 1 << 22

CAN_FAIL, CAN_SUCCEED, UNDECIDED = 1, 2, 3
# Costs are not negative, so their bit patterns sort as they do. The last five bits carry the
# experiment, and one minimum finds both the cost and the choice, at a relative error under 1e-14.
CHOICE_MASK = 31
NO_STEP = np.array(np.inf).view(np.int64).item()


def evaluate_goal(goal: Gate | int, succeeded: list[Bools]) -> Bools:
    if not isinstance(goal, Gate):
        return succeeded[goal]
    count = np.zeros(len(succeeded[0]), dtype=np.min_scalar_type(len(goal.inputs) + 1))
    for child in goal.inputs:
        count += evaluate_goal(child, succeeded)
    return (count >= goal.threshold) != goal.negated


def compute_possible_results(structure: Structure) -> Array:
    """CAN_FAIL, CAN_SUCCEED or both, at Σ 3ⁱ·(0 if i failed, 1 if it succeeded, 2 if not run)."""
    n = len(structure.ids)
    outcomes = np.arange(1 << n)
    succeeded = [outcomes >> i & 1 == 1 for i in range(n)]
    is_true = evaluate_goal(structure.goal, succeeded)
    results = np.where(is_true, CAN_SUCCEED, CAN_FAIL).astype(np.uint8)
    for i, requires in enumerate(structure.requires):
        for j in requires:
            results[succeeded[i] & ~succeeded[j]] = 0
    for i in range(n):
        pairs = results.reshape(-1, 2, 3**i)
        results = np.empty((len(pairs), 3, 3**i), dtype=np.uint8)
        results[:, :2] = pairs
        np.bitwise_or(pairs[:, 0], pairs[:, 1], out=results[:, 2])
    return results.ravel()


def list_set_bits(run_masks: Ints, n: int) -> Ints:
    """The experiments of each row, in ascending order."""
    return np.nonzero(run_masks[:, None] >> np.arange(n) & 1)[1].reshape(len(run_masks), -1)


def tabulate_outcomes(start: Array, changes: Array, combine: np.ufunc) -> Array:
    """For each row and column, `start` combined with the changes that the column's bits select."""
    table = np.empty((len(start), 1 << changes.shape[1]), dtype=start.dtype)
    table[:, 0] = start
    for j in range(changes.shape[1]):
        combine(table[:, : 1 << j], changes[:, j, None], out=table[:, 1 << j : 2 << j])
    return table


class ReadinessTable:
    """Which experiments may run, where `requires` makes that depend on the outcomes."""

    def __init__(self, structure: Structure) -> None:
        self.n = n = len(structure.ids)
        self.settled = 1 << np.arange(n, dtype=np.int32)  # mask settled by i's failure
        for _ in range(n):
            for i, requires in enumerate(structure.requires):
                self.settled[list(requires)] |= self.settled[i]
        masks = np.arange(1 << n)
        self.ready = np.zeros(1 << n, dtype=np.int32)
        for i in range(n):
            prerequisites = build_mask(structure.get_prerequisites(i))
            self.ready[masks & (prerequisites | 1 << i) == prerequisites] |= 1 << i

    def compute_masks(self, run_masks: Ints, k: int) -> Array:
        ready = np.empty((len(run_masks), 1 << k), dtype=np.int32)
        for rows in iter_chunks(len(run_masks), 1 << k, 8 * CHUNK_SIZE):
            settled = self.settled[list_set_bits(run_masks[rows], self.n)]
            masks = tabulate_outcomes(run_masks[rows].astype(np.int32), settled, np.bitwise_or)
            ready[rows] = self.ready[masks[:, ::-1]]  # reversed, because failures select the masks
        return ready


@dataclass(frozen=True)
class ExhaustiveSolver:
    n: int
    layers: list[TransitionLayer]
    results: Array
    readiness: ReadinessTable | None
    state_count: int

    @classmethod
    def try_build(cls, structure: Structure) -> ExhaustiveSolver | None:
        """None if the structure exceeds the experiment, step or state limit."""
        n = len(structure.ids)
        layers = build_transition_layers(structure, MAX_STEPS) if n <= MAX_EXPERIMENTS else None
        if layers is None:
            return None
        state_count = sum(len(layer.run_masks) << k for k, layer in enumerate(layers))
        if state_count > MAX_STATES:
            return None
        readiness = ReadinessTable(structure) if any(structure.requires) else None
        return cls(n, layers, compute_possible_results(structure), readiness, state_count)

    def find_solution(self, p: Floats, deadline: float) -> Solution | None:
        choices: list[Array] = []
        costs = self.run_induction(p[:, None], deadline, choices)
        if costs is None:
            return None
        graph = self._build_graph(choices[::-1])
        return Solution.from_optimum(graph, float(costs[0]), "exhaustive")

    def compute_optimal_costs(self, p: Floats, deadline: float) -> Floats:
        """The optimum at each row of p; NaN for rows not solved by the deadline."""
        optima = np.full(len(p), np.nan)
        for rows in iter_chunks(len(p), self.state_count, BATCH_STATES):
            costs = self.run_induction(np.ascontiguousarray(p[rows].T), deadline, None)
            if costs is None:
                break
            optima[rows] = costs
        return optima

    def run_induction(
        self, p: Floats, deadline: float, choices: list[Array] | None, optimistic: bool = False
    ) -> Floats | None:
        """Backward induction for each column of `p`. Appends each layer's choices to `choices`.

        With `optimistic`, each state takes the cheaper of its two columns (interval endpoints).
        """
        batch_size = p.shape[1]
        row_count = self.layers[-1].next_row.max() + 1
        next_costs = np.broadcast_to(0.0, (row_count, 1 << self.n, batch_size))
        for k in reversed(range(self.n)):
            layer = self.layers[k]
            ready = self.readiness.compute_masks(layer.run_masks, k) if self.readiness else None
            best = np.full((len(layer.run_masks), 1 << k, batch_size), NO_STEP)
            for i, bit_index, group in self._group_transitions(layer):
                if time.monotonic() > deadline:
                    return None
                for chunk in iter_chunks(len(group), batch_size << k, CHUNK_SIZE):
                    step = group[chunk]
                    row = layer.row[step]
                    cost = _average_over_bit(next_costs[layer.next_row[step]], bit_index, p[i])
                    cost += layer.cost[step, None, None]
                    candidate = cost.view(np.int64)
                    if choices is not None:
                        candidate &= ~CHOICE_MASK
                        candidate |= i
                    if ready is not None:
                        candidate[ready[row] & 1 << i == 0] = NO_STEP
                    best[row] = np.minimum(candidate, best[row], out=candidate)
            next_costs = best.view(np.float64)
            if choices is not None:
                choices.append(best[:, :, 0].astype(np.uint8))
                choices[-1] &= CHOICE_MASK
                best &= ~CHOICE_MASK
            self._zero_terminal_costs(layer.run_masks, best)
            if optimistic:
                best[:, :, 0] = best[:, :, 1] = np.minimum(best[:, :, 0], best[:, :, 1])
        return next_costs[0, 0].copy()

    @staticmethod
    def _group_transitions(layer: TransitionLayer) -> Iterator[tuple[int, int, Ints]]:
        """Steps that run the same experiment and put its outcome in the same bit."""
        bit_index = np.bitwise_count(layer.run_masks[layer.row] & ((1 << layer.experiment) - 1))
        key = (layer.experiment * MAX_EXPERIMENTS + bit_index).astype(np.int16)
        order = np.argsort(key, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
            yield int(layer.experiment[group[0]]), int(bit_index[group[0]]), group

    def _zero_terminal_costs(self, run_masks: Ints, best: Ints) -> None:
        """Zero the cost of states in which the goal is decided, and of unreachable states."""
        for rows in iter_chunks(len(run_masks), best[0].size, 8 * CHUNK_SIZE):
            powers = 3 ** list_set_bits(run_masks[rows], self.n)
            index = tabulate_outcomes(3**self.n - 1 - 2 * powers.sum(axis=1), powers, np.add)
            is_active = self.results.take(index) == UNDECIDED
            if self.readiness:
                is_active &= best[rows, :, 0] != NO_STEP
            best[rows] *= is_active[:, :, None]

    def _build_graph(self, choices: list[Array]) -> Graph:
        """Follow `choices` from the root, and merge identical subgraphs."""
        node_indices: dict[Node, int] = {}
        next_rows = []
        for layer in self.layers:
            next_rows.append(np.zeros((len(layer.run_masks), self.n), dtype=np.int32))
            next_rows[-1][layer.row, layer.experiment] = layer.next_row

        def build_node(k: int, row: int, run_mask: int, column: int, index: int) -> int:
            result = self.results.item(index)
            if result != UNDECIDED:
                return SUCCESS if result == CAN_SUCCEED else FAILURE
            i = choices[k].item(row, column)
            bit = 1 << (run_mask & ((1 << i) - 1)).bit_count()
            column = 2 * column - column % bit
            step = k + 1, next_rows[k].item(row, i), run_mask | 1 << i
            on_failure = build_node(*step, column, index - 2 * 3**i)
            on_success = build_node(*step, column | bit, index - 3**i)
            return node_indices.setdefault(Node(i, on_success, on_failure), len(node_indices))

        root = build_node(0, 0, 0, 0, 3**self.n - 1)
        return sort_nodes(root, dict(enumerate(node_indices)))[0]


def compute_optimistic_cost(
    structure: Structure, lower: Floats, upper: Floats, deadline: float
) -> float:
    """A lower bound on the optimum anywhere in the box; 0 if over the size or time limit."""
    # Each state holds two costs, so the limit is one experiment lower.
    limit = MAX_EXPERIMENTS - 1
    solver = ExhaustiveSolver.try_build(structure) if 0 < len(structure.ids) <= limit else None
    if solver is None or solver.state_count > 3**limit:
        return 0.0
    costs = solver.run_induction(np.stack([lower, upper], axis=1), deadline, None, optimistic=True)
    return 0.0 if costs is None else float(costs[0])


def _average_over_bit(costs: Floats, bit_index: int, p: Floats) -> Floats:
    """Average (rows, columns, batch) over the outcome in one bit of the column."""
    rows, _, batch = costs.shape
    pairs = costs.reshape(-1, 2, 1 << bit_index, batch)
    mean = np.empty((len(pairs), 1 << bit_index, batch))
    # NumPy is slow along a very short last axis, so loop over it and vectorise the long one.
    is_short = batch == 1 and bit_index < 3
    for lane in range(1 << bit_index) if is_short else (slice(None),):
        np.multiply(pairs[:, 0, lane], 1 - p, out=mean[:, lane])
        mean[:, lane] += pairs[:, 1, lane] * p
    return mean.reshape(rows, -1, batch)
