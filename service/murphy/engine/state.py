"""The part of a test that changes. store/serialization.py gives each field its stored name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from murphy.json_values import Json
from murphy.procedures.interfaces import ProcedureState
from murphy.stats.arrays import Bools
from murphy.stats.observations import Observations

if TYPE_CHECKING:
    from murphy.engine.definition import Definition


@dataclass(slots=True)
class State:
    """Derived from the log, in the transaction that extends it."""

    observed: Observations
    procedure: ProcedureState
    has_expired: Bools  # by arm: whether any assignment has
    parts: dict[type, Any]  # what the test's policies own, by type
    updated_at: float
    status: str = "running"
    archived: bool = False
    progress: float = 0.0
    decision: Json | None = None
    log_length: int = 0
    log_hash: str = ""

    needs_evaluation: bool = False  # between the chunks of one report
    last_position: int = 0
    prefix_end: int = 0  # the last position in `observed.prefix`
    # Values reported by arm alone are stored up to here, so the prefix may not end before it.
    pooled_until: int = 0
    first_open: int | None = None
    expiry_at: float | None = None  # when `first_open` expires
    held_until: float = 0.0  # after an outage, no window ends before this
    ready_at: float | None = None  # when the minimum time ends, while that is in the future

    is_revised: bool = False  # whether counted data has been changed since the decision
    vouched: bool = False  # that the loss of an assignment says nothing about its value
    warned_of_losses: bool = False

    voided: int = 0
    defaulted: int = 0
    dropped: int = 0
    late: int = 0
    unassigned: int = 0  # outcomes that belong to no assignment
    unassigned_values: int = 0  # those sent singly, and not vouched for

    def get_part[T](self, kind: type[T]) -> T:
        return self.parts[kind]

    @property
    def observations(self) -> int:
        return int(self.observed.seen.n.sum())

    @property
    def due_at(self) -> float | None:
        """When the test next needs a transaction even if no request comes."""
        expiry_at = self.expiry_at and max(self.expiry_at, self.held_until)
        return min((at for at in (expiry_at, self.ready_at) if at is not None), default=None)


class LiveTest:
    """A test's definition together with its state."""

    def __init__(self, definition: Definition, state: State) -> None:
        self.definition, self.state = definition, state
        self.design, self.rule = definition.design, definition.procedure.rule
        self.policy, self.evaluator, self.monitors, _ = definition.policies

    @classmethod
    def create_empty(cls, definition: Definition, now: float) -> Self:
        arms, parts = len(definition.arms), {kind: kind() for kind in definition.policies.parts}
        observed, procedure = Observations.zeros(1, arms), definition.procedure.create_state(1)
        return cls(definition, State(observed, procedure, np.zeros(arms, bool), parts, now))

    @property
    def size(self) -> int:
        """What the minimum and maximum sizes count."""
        return self.policy.get_size(self.state)

    @property
    def is_full(self) -> bool:
        maximum = self.design.stopping.max_observations
        return maximum is not None and self.size >= maximum

    @property
    def open_count(self) -> int:
        return int(self.state.observed.open.sum()) // self.policy.width

    @property
    def lost_count(self) -> int:
        """Dropped assignments that count against a verdict."""
        return int(self.state.observed.lost.sum()) // self.policy.width if self.state.dropped else 0

    @property
    def meets_minimums(self) -> bool:
        state, stopping = self.state, self.design.stopping
        # The minimum time starts with the first position.
        is_early = state.ready_at is not None or (stopping.min_seconds and not state.last_position)
        return not is_early and self.size >= stopping.min_observations
