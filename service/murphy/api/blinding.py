"""What a runner sees of a blinded test.

The schemas are allow-lists: a field, blocker or operation that is not listed stays hidden.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from marshmallow import Schema, fields, post_dump, pre_dump, validate
from werkzeug.exceptions import Forbidden

from murphy.api.schemas import output
from murphy.api.schemas.ofrep import FlagValue
from murphy.api.schemas.responses import OutcomeCounts, Page, build_arm_closed_field
from murphy.errors import ConflictError
from murphy.json_values import Json

# Constant messages, because the engine's messages quote the data.
_BLOCKER_MESSAGES = {
    "resume": "The test is paused.",
    "open_assignments": "Outcomes are due. GET …/assignments?only_open=true lists them.",
    "max_observations": "The maximum size is taken up, so no more is assigned.",
    "closed_arms": "No arm can be given. Ask an admin.",
}
# These keep the engine's message, which names patients that a runner must follow up and no result.
_PATIENT_BLOCKERS = ("cohort", "closed_dose")
_SAFE_CONFLICT_PREFIXES = (
    "This id was used",
    "In this test the caller picks",
    "This test is no flag",
    "This test is paused",
)
_REDACTED_CONFLICT = (
    "This conflicts with what is stored, as when an assignment is already closed. A blinded test "
    "says no more: ask an admin. To retry safely, send an Idempotency-Key or an outcome `id`. "
    'Send a late toxicity as "toxicity": true, without a value.'
)


# Dumps text that is already formatted, which fields.DateTime cannot.
_DateTimeText = partial(fields.String, required=True, metadata={"format": "date-time"})


class _RedactedState(fields.String):
    """Only "open" or "closed", because the exact state can reveal the outcome."""

    def __init__(self, **options: Any) -> None:
        options.setdefault("validate", validate.OneOf(["open", "closed"]))
        super().__init__(required=True, **options)

    def _serialize(self, value: Any, attr: Any, obj: Any, **_: Any) -> Any:
        return value if value in ("open", None) else "closed"


class _BlindedResponse(Schema):
    blinded = output.Boolean("Always true.")

    @post_dump
    def _add_blinded_flag(self, response: Json, **_: Any) -> Json:
        return response | {"blinded": True}


class BlindedDecision(Schema):
    verdict = output.String()
    arm = output.String(nullable=True)
    reason = output.String()
    at = _DateTimeText()


class BlindedWait(Schema):
    reason = output.Enum(*_BLOCKER_MESSAGES, *_PATIENT_BLOCKERS)
    detail = output.String()


class _BlindedStatus(_BlindedResponse):
    status = output.Enum("running", "paused", "stopped")
    decision = output.Nested(BlindedDecision, "Null until the test stops.", nullable=True)
    waiting_for = output.NestedList(BlindedWait)

    @pre_dump
    def _redact_blockers(self, response: Json, **_: Any) -> Json:
        blockers = [
            {"reason": reason, "detail": _BLOCKER_MESSAGES.get(reason, blocker["detail"])}
            for blocker in response["waiting_for"]
            if (reason := blocker["reason"]) in (*_BLOCKER_MESSAGES, *_PATIENT_BLOCKERS)
        ]
        return response | {"waiting_for": blockers}


class BlindedArm(Schema):
    id = output.String()
    label = output.String(required=False, nullable=True)
    payload = output.Raw(required=False, nullable=True)
    dose = output.Float(required=False)


class RunnerTestSummary(Schema):
    """The fields of a test in a runner's list."""

    id = output.String()
    summary = output.String()
    status = output.Enum("running", "paused", "stopped")
    archived = output.Boolean()
    created_at = _DateTimeText()


class RunnerTestPage(Page):
    tests = output.NestedList(RunnerTestSummary)


class BlindedTest(RunnerTestSummary, _BlindedStatus):
    outcome = output.Dict("The design's outcome model.")
    assigned_by = output.String()
    arms = output.NestedList(BlindedArm)


class BlindedOutcomesAnswer(OutcomeCounts, _BlindedStatus):
    pass


class BlindedNextAnswer(_BlindedStatus):
    assignment = output.String(nullable=True)
    assignment_state = _RedactedState(allow_none=True, validate=None)
    arm = output.String(nullable=True)
    payload = output.Raw(nullable=True)
    strategy = output.Dict(required=False)
    outcome = output.Nested(OutcomeCounts, required=False)


class _AssignmentFields(Schema):
    id = output.String()
    arm = output.String(nullable=True)
    state = _RedactedState()
    unit = output.String(required=False)


class BlindedOffer(_AssignmentFields):
    strategy = output.Integer(required=False)


class BlindedAssignmentsAnswer(_BlindedStatus):
    assignments = output.NestedList(BlindedOffer)
    strategies = output.List(output.Dict(), required=False)


class BlindedAssignment(_AssignmentFields, _BlindedResponse):
    arm_closed = build_arm_closed_field()
    assigned_at = _DateTimeText()


class BlindedAssignmentPage(Page, _BlindedResponse):
    assignments = output.NestedList(BlindedAssignment)


class BlindedPatientRecord(_BlindedResponse):
    assignment = output.String()
    arm = output.String()
    evaluable = output.Boolean()


# By operationId.
BLINDED_SCHEMAS: dict[str, Schema] = {
    "get_test": BlindedTest(),
    "next_arm": BlindedNextAnswer(),
    "create_assignments": BlindedAssignmentsAnswer(),
    "report_outcomes": BlindedOutcomesAnswer(),
    "list_assignments": BlindedAssignmentPage(),
    "cancel_assignment": BlindedAssignment(),
    "get_unit": BlindedAssignment(),
    "mark_not_evaluable": BlindedPatientRecord(),
    "record_dose_given": BlindedPatientRecord(),
    "evaluate_flag": FlagValue(),
}
# For every runner, since a list mixes blinded tests with others.
RUNNER_SCHEMAS: dict[str, Schema] = {"list_tests": RunnerTestPage()}


def get_blinded_schema(operation_id: str, query: Json) -> Schema:
    if operation_id not in BLINDED_SCHEMAS:
        raise Forbidden("This test is blinded, which closes this route to a runner.")
    # The full list would reveal how the allocation has changed.
    if operation_id == "list_assignments" and not query["only_open"]:
        raise Forbidden("This test is blinded. Add ?only_open=true to list what is still due.")
    return BLINDED_SCHEMAS[operation_id]


@contextmanager
def redact_conflicts() -> Iterator[None]:
    """Replace the message of a ConflictError, which may describe stored outcomes."""
    try:
        yield
    except ConflictError as conflict:
        if conflict.detail.startswith(_SAFE_CONFLICT_PREFIXES):
            raise
        path = conflict.field_errors[0][0] if conflict.field_errors else None
        raise ConflictError(_REDACTED_CONFLICT, path) from None
