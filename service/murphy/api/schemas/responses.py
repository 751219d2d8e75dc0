"""Response schemas for tests, assignments, logs and problems."""

from typing import Any, get_args

from marshmallow import Schema, validate

from murphy.api.schemas import output
from murphy.api.schemas.design import Arm, DesignFields
from murphy.api.schemas.search import build_strategy_field
from murphy.api.schemas.trials import TrialStatus
from murphy.engine.repository import AssignmentState
from murphy.procedures.registry import QUESTIONS


def _build_interval_field(doc: str, **options: Any) -> Any:
    bound, doc = output.Float(nullable=True), f"{doc} An unbounded end is null."
    return output.List(bound, doc, validate=validate.Length(equal=2), **options)


_VERDICTS = {verdict for question in QUESTIONS.values() for verdict in question.verdicts}
_ASSIGNMENT_STATES = [name for name in get_args(AssignmentState) if name not in ("group", "unused")]


class _StrategyFields(Schema):
    strategy = build_strategy_field(
        "`best_strategy` only: the best so far. Absent until the first review."
    )
    expected_cost = output.Float("The strategy's cost at the current estimates.", required=False)
    regret_bound = output.Float("Bounds its cost above the optimum, at 1 − delta.", required=False)


class Decision(_StrategyFields):
    """Made once, and never changed."""

    verdict = output.Enum(*sorted(_VERDICTS), "inconclusive")
    arm = output.String("The arm or move that the verdict names, if any.", nullable=True)
    reason = output.Enum("evidence", "max_observations", "manual", "safety", "closed_arms")
    guarantee = output.Enum("exact", "asymptotic", "none")
    observations = output.Integer()
    at = output.DateTime()
    summary = output.String("What was shown, and at what error bound.")
    assumes = output.List(output.String(), "What the guarantee rests on.")


class Wait(Schema):
    reason = output.Enum(
        *("resume", "min_seconds", "min_observations", "open_assignments", "max_observations"),
        *("data", "review", "traffic_mismatch", "lost_assignments", "failures"),
        *("cohort", "closed_dose", "closed_arms", "withdrawals"),
        *("corrections", "uneven_revisions", "unequal_lateness", "restore", "period"),
    )
    detail = output.String()


class _ProgressFields(Schema):
    status = output.Enum("running", "paused", "stopped")
    decision = output.Nested(Decision, "Null until the test stops.", nullable=True)
    progress = output.Float("The log evidence as a share of what a verdict needs, 0 to 1.")


class _StatusFields(_ProgressFields):
    waiting_for = output.NestedList(Wait, "What blocks a verdict, besides more evidence.")


class OutcomeCounts(Schema):
    accepted = output.Integer("Items counted. Totals are one item.")
    duplicates = output.Integer("Items that were counted before.")
    late = output.Integer("Items that missed their window: logged, not counted.")


class OutcomesAnswer(OutcomeCounts, _StatusFields):
    pass


class NextAnswer(_StatusFields):
    assignment = output.String("Null when the test assigns no more.", nullable=True)
    assignment_state = output.String(
        "`open`, unless a returning unit's assignment has closed.", nullable=True
    )
    arm = output.String("After a `winner` verdict, the winner.", nullable=True)
    payload = output.Raw("The arm's payload.", nullable=True)
    strategy = build_strategy_field("For a search, the strategy to follow. `arm` is then null.")
    outcome = output.Nested(OutcomeCounts, "What became of the request's outcome.", required=False)


class Offer(Schema):
    id = output.String()
    arm = output.String("Null for a search.", nullable=True)
    state = output.Enum(*_ASSIGNMENT_STATES)
    unit = output.String(required=False)


class BatchOffer(Offer):
    strategy = output.Integer("For a search: an index into `strategies`.", required=False)


class AssignmentsAnswer(_StatusFields):
    assignments = output.NestedList(BatchOffer, "Fewer than requested if paused, stopped or full.")
    strategies = output.List(build_strategy_field(), "For searches to follow.", required=False)


def build_arm_closed_field() -> Any:
    return output.Boolean("A guarded test's unit: if true, do not give it.", required=False)


class Assignment(Offer):
    arm_closed = build_arm_closed_field()
    value = output.Float(nullable=True)
    assigned_at = output.DateTime()


class ArmStatus(Arm):
    observations = output.Integer()
    open_assignments = output.Integer()
    mean = output.Float("Of the outcomes so far; null with none.", nullable=True)
    interval = _build_interval_field("For the arm's true mean, valid at all times.")
    evaluated = output.Integer("Under a guard: toxicity known.", required=False)
    toxicities = output.Integer(required=False)
    estimated_toxicity = output.Float(
        "BOIN's. Null if untried, closed or a control.", required=False, nullable=True
    )
    closed = output.String(
        "`overdose`, `by_hand`, or null while open.", required=False, nullable=True
    )
    ruled_out = output.Boolean("In a comparison: shown not best, or no better.", required=False)
    lift = output.Float(
        "Mean minus the control's; time-averaged under drift.", required=False, nullable=True
    )
    lift_interval = _build_interval_field("For the true lift, valid at all times.", required=False)


class MoveStatus(Schema):
    id = output.String()
    observations = output.Integer("Of all its leaves.")
    interval = _build_interval_field("For the move's true value, valid at all times.")


class TestSummary(_ProgressFields):
    id = output.String()
    summary = output.String("The question as a plain sentence.")
    archived = output.Boolean()
    observations = output.Integer()
    open_assignments = output.Integer()
    created_at = output.DateTime()


class Forecast(Schema):
    """A rough estimate. It has no effect on the test."""

    remaining_observations = output.Integer(
        "The median, if the means so far are right. Null if no verdict is in sight.", nullable=True
    )
    verdict_unlikely = output.Boolean("Whether even an optimistic effect gives no verdict.")
    detail = output.String()


class TestWarning(Schema):
    kind = output.String()
    detail = output.String()
    acknowledged = output.Boolean()


class Test(TestSummary, _StatusFields, _StrategyFields, DesignFields):
    rule_version = output.Integer("The test keeps this version through upgrades.")
    forecast = output.Nested(Forecast, "Null without data, and once stopped.", nullable=True)
    defaulted = output.Integer("Assignments that expired and took the default value.")
    dropped = output.Integer('Assignments cancelled, or expired as "missing".')
    vouched = output.Boolean("Whether an admin has vouched that dropping biases nothing.")
    voided = output.Integer("Assignments excluded, such as those of bots.")
    warnings = output.NestedList(TestWarning)
    late = output.Integer("Outcomes that missed their window.")
    interval = _build_interval_field("For the mean that the question is about.", nullable=True)
    interval_level = output.Float("The coverage of each interval.")
    moves = output.List(output.Nested(MoveStatus), "`best_move` only.", required=False)
    arms = output.NestedList(ArmStatus)
    trial = output.Nested(TrialStatus, required=False)
    decision_supported = output.Boolean(
        "After a correction or voiding: whether the data still gives the verdict.", nullable=True
    )
    log_hash = output.String("The last log entry's. Keep a copy to check an export by.")
    updated_at = output.DateTime()


class LogEntry(Schema):
    seq = output.Integer("Counts from 1, without gaps.")
    at = output.DateTime()
    by = output.String("The key's name, or `murphy` for the service itself.")
    kind = output.String()
    data = output.Dict()
    transaction = output.Integer("The `seq` of the first entry written with it.")
    request = output.Integer("Which request of that transaction, if any.", nullable=True)
    hash = output.String("SHA-256 of this entry and the hash before it.")


class Page(Schema):
    next_cursor = output.Integer("Null on the last page.", nullable=True)


class TestPage(Page):
    tests = output.NestedList(TestSummary)


class AssignmentPage(Page):
    assignments = output.NestedList(Assignment)


class LogPage(Page):
    entries = output.NestedList(LogEntry)


class Health(Schema):
    status = output.Enum("ok")


class Fault(Schema):
    pointer = output.String("A JSON pointer into the request's body.", required=False)
    parameter = output.String("A query parameter or a header.", required=False)
    detail = output.String("The error at that location, and its fix.")


class Problem(Schema):
    """An RFC 9457 problem."""

    type = output.String()
    title = output.String()
    status = output.Integer()
    detail = output.String()
    errors = output.NestedList(Fault)
