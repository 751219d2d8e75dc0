"""What is stored of a test beside its state, and how the engine reads it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from murphy.json_values import Json
from murphy.procedures.interfaces import ProcedureState
from murphy.stats.sufficient_stats import SufficientStats

AssignmentState = Literal[
    "open",
    "settled",
    "pooled",  # settled by outcomes that named only the arm; a later "group" holds the values
    "unused",  # loaded by a settled search for an experiment that did not run
    "defaulted",
    "missing",
    "cancelled",
    "voided",
    "group",  # no assignment: outcomes that named only the arm
]

EMPTY = SufficientStats(0.0, 0.0)


@dataclass(slots=True, eq=False)
class Assignment:
    position: int
    arm: int
    assigned_at: float
    unit: str | None = None
    allocation: int | None = None
    state: AssignmentState = "open"
    stats: SufficientStats = EMPTY  # while open: what a unit's outcomes add up to so far

    @property
    def outcomes(self) -> OutcomeGroup:
        return self.arm, self.allocation, self.stats


# Outcomes, with their arm and allocation.
type OutcomeGroup = tuple[int, int | None, SufficientStats]


@dataclass(slots=True, eq=False)
class Allocation:
    version: int
    parameters: ProcedureState
    reported: SufficientStats  # by arm: what callers who bucket for themselves have sent against it


class Receipt(NamedTuple):
    """Proof that a request or an outcome with a caller's id has been applied."""

    fingerprint: str
    response: Json | None = None  # for an outcome of a blinded test, its author


class Entry(NamedTuple):
    """One line of the log."""

    seq: int
    at: float
    by: str
    kind: str
    data: Json
    transaction: int  # the seq of the first entry written with it
    request: int | None  # which of the transaction's commands caused it


class Changes(NamedTuple):
    """What one transaction has to store, beside the state."""

    entries: list[Entry]
    assignments: Collection[Assignment]
    allocations: Collection[Allocation]
    receipts: dict[str, Receipt]


class Repository(Protocol):
    """What was stored when the transaction began."""

    def find_by_positions(self, positions: Collection[int]) -> Iterable[Assignment]: ...

    def find_by_units(self, units: Collection[str]) -> Iterable[Assignment]: ...

    def list_open(self, position: int, limit: int, arm: int | None) -> list[Assignment]:
        """Open assignments from a position on, in order."""

    def iterate_between(self, after: int, before: int) -> Iterable[Assignment]:
        """The assignments strictly between two positions, in order."""

    def find_allocations(self, versions: Collection[int]) -> Iterable[Allocation]: ...

    def find_receipts(self, keys: Collection[str]) -> dict[str, Receipt]: ...

    def iterate_totals(self) -> Iterable[Json]:
        """The data of each log entry that counted totals, in order."""
