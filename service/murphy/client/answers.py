"""Response types. Some fields are optional because they are hidden from a blinded runner."""

from typing import Any, Literal, NotRequired, TypedDict

type Json = dict[str, Any]
type Status = Literal["running", "paused", "stopped"]
type Role = Literal["admin", "analyst", "runner"]


class Decision(TypedDict):
    verdict: str
    arm: str | None
    reason: str
    at: str
    summary: NotRequired[str]
    guarantee: NotRequired[str]
    observations: NotRequired[int]
    assumes: NotRequired[list[str]]
    strategy: NotRequired[Json]
    expected_cost: NotRequired[float]
    regret_bound: NotRequired[float]


class Wait(TypedDict):
    reason: str
    detail: str


class _StatusSummary(TypedDict):
    status: Status
    decision: Decision | None
    waiting_for: list[Wait]
    progress: NotRequired[float]


class OutcomeCounts(TypedDict):
    accepted: int
    duplicates: int
    late: int


class OutcomesAnswer(OutcomeCounts, _StatusSummary):
    pass


class NextAnswer(_StatusSummary):
    assignment: str | None
    assignment_state: str | None
    arm: str | None
    payload: Any
    strategy: NotRequired[Json]
    outcome: NotRequired[OutcomeCounts]


class _AssignmentFields(TypedDict):
    id: str
    arm: str | None
    state: str
    unit: NotRequired[str]


class BatchOffer(_AssignmentFields):
    strategy: NotRequired[int]


class AssignmentsAnswer(_StatusSummary):
    assignments: list[BatchOffer]
    strategies: NotRequired[list[Json]]


class Assignment(_AssignmentFields):
    assigned_at: str
    value: NotRequired[float | None]
    arm_closed: NotRequired[bool]


class Key(TypedDict):
    name: str
    role: Role
    tests: list[str] | None
    created_at: str
    created_by: str
    revoked_at: str | None
    revoked_by: str | None
    owner: str
    suspension: Literal["owner_revoked", "restored"] | None


class NewKey(Key):
    secret: str
