"""Search structures and strategies. An experiment is identified by its index."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from murphy.stats.arrays import Floats

# For each experiment, the experiments that it depends on.
type Dependencies = Sequence[Sequence[int]]


@dataclass(frozen=True, slots=True)
class Gate:
    """True when at least `threshold` inputs are true; `negated` inverts the value.

    The threshold is 1 for `or` and len(inputs) for `and`. `not` is a negated gate with one input.
    """

    threshold: int
    inputs: tuple[Gate | int, ...]
    cost: float = 0.0  # paid once, when the first experiment under it runs
    negated: bool = False

    def list_gates(self) -> list[Gate]:
        """This gate and its descendants, in breadth-first order."""
        gates = [self]
        for gate in gates:
            gates += [child for child in gate.inputs if isinstance(child, Gate)]
        return gates


class Setup(NamedTuple):
    """Paid once, when the first of its experiments runs."""

    cost: float
    experiments: frozenset[int]


@dataclass(frozen=True)
class Structure:
    """A search ends as soon as every outcome that is still possible gives the goal one value.

    An experiment whose `requires` has failed never runs, costs nothing, and counts as failed and,
    for `after`, as done.
    """

    ids: tuple[str, ...]
    costs: Floats
    # Known, estimated, or NaN where there is no estimate.
    probabilities: Floats
    unknown: tuple[int, ...]
    goal: Gate  # a table becomes an `or` of `and`s
    after: tuple[tuple[int, ...], ...]
    requires: tuple[tuple[int, ...], ...]
    setups: tuple[Setup, ...] = ()
    # An experiment's own cost when it runs straight after another: (previous, next) → cost.
    cost_following: Mapping[tuple[int, int], float] = frozendict()
    # The total cost of a search that began with exactly this sequence. A step that leads to no
    # listed sequence is costed from the other fields.
    sequence_costs: Mapping[tuple[int, ...], float] = frozendict()
    # Experiment → (successes, trials), where the estimate came from counts.
    counts: Mapping[int, tuple[int, int]] = frozendict()

    @property
    def has_order_dependent_costs(self) -> bool:
        return bool(self.cost_following or self.sequence_costs)

    def get_prerequisites(self, experiment: int) -> tuple[int, ...]:
        return self.after[experiment] + self.requires[experiment]


SUCCESS, FAILURE = -1, -2
RESULT_NAMES = {SUCCESS: "success", FAILURE: "failure"}


class Node(NamedTuple):
    """A branch is a later node's index, SUCCESS or FAILURE."""

    experiment: int
    on_success: int
    on_failure: int


class Graph(NamedTuple):
    root: int  # 0, or SUCCESS or FAILURE when the goal is decided from the start
    nodes: tuple[Node, ...]


class Order(NamedTuple):
    """Run the first experiment that may run and is still needed, until the goal is decided.

    An experiment is needed while no gate above it is decided, or a needed one depends on it.
    """

    experiments: tuple[int, ...]


type Strategy = Graph | Order


class Solution(NamedTuple):
    strategy: Strategy
    expected_cost: float
    optimal: bool  # proved, among all strategies
    lower_bound: float
    method: str

    @classmethod
    def from_optimum(cls, strategy: Strategy, cost: float, method: str) -> Solution:
        return cls(strategy, cost, True, cost, method)
