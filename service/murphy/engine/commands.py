"""What callers can ask of a test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from murphy.errors import Path
from murphy.json_values import Json
from murphy.procedures.interfaces import ProcedureState

# The `by` of log entries that the service writes by itself.
SERVICE = "murphy"


class Idempotency(NamedTuple):
    key: str
    fingerprint: str


@dataclass(kw_only=True, eq=False)
class Command:
    """On its own, only does what is due."""

    by: str = SERVICE
    idempotency: Idempotency | None = None
    # From a caller who must not learn what is stored.
    is_blinded: bool = False

    @property
    def size(self) -> int:
        return 1


@dataclass(kw_only=True, eq=False)
class ReportAndAssign(Command):
    """Report outcomes, then ask for an assignment for each unit (None when anonymous)."""

    outcomes: Sequence[Json] = ()
    units: Sequence[str | None] = ()
    # The path of a single outcome in the request. None for an array.
    outcome_path: Path | None = None

    @property
    def size(self) -> int:
        return len(self.outcomes) + len(self.units)

    def locate(self, index: int, name: str) -> Path:
        return [index, name] if self.outcome_path is None else [*self.outcome_path, name]


@dataclass(kw_only=True, eq=False)
class Cancel(Command):
    assignment: str
    reason: str | None = None


@dataclass(kw_only=True, eq=False)
class Void(Command):
    units: Sequence[str] = ()
    assignments: Sequence[str] = ()
    reason: str | None = None

    @property
    def size(self) -> int:
        return len(self.units) + len(self.assignments)


@dataclass(kw_only=True, eq=False)
class Correct(Command):
    correction: Json


Action = Literal["pause", "resume", "stop", "archive", "unarchive", "acknowledge", "vouch"]


@dataclass(kw_only=True, eq=False)
class ChangeStatus(Command):
    action: Action
    reason: str | None = None


@dataclass(kw_only=True, eq=False)
class ClaimReview(Command):
    """Take the lease on a review that is due, with a snapshot to run it on."""


@dataclass(kw_only=True, eq=False)
class FinishReview(Command):
    token: str
    lease: int
    result: ProcedureState = field(default_factory=dict)
    failure: str | None = None


@dataclass(kw_only=True, eq=False)
class Note(Command):
    """Log a change that the store has made."""

    kind: str
    data: Json = field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class TrialAction(Command):
    reason: str


@dataclass(kw_only=True, eq=False)
class SetArm(TrialAction):
    arm: str
    closed: bool


@dataclass(kw_only=True, eq=False)
class ImportHistory(TrialAction):
    history: str


@dataclass(kw_only=True, eq=False)
class PatientAction(TrialAction):
    assignment: str
    # Whether the caller may change a patient whose toxicity is on record, which can reopen a dose.
    may_revise: bool = True


@dataclass(kw_only=True, eq=False)
class MarkNotEvaluable(PatientAction):
    pass


@dataclass(kw_only=True, eq=False)
class RecordDose(PatientAction):
    arm: str


@dataclass(kw_only=True, eq=False)
class CorrectToxicity(PatientAction):
    toxicity: bool
