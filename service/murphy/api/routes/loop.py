"""The loop of a live test: requesting assignments and reporting outcomes."""

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import examples
from murphy.api.routes.tests import TEST
from murphy.api.schemas import requests, responses
from murphy.api.schemas.allocations import Voided
from murphy.api.schemas.fields import Nested
from murphy.engine.commands import Cancel, ReportAndAssign, Void
from murphy.json_values import Json

routes = Routes("The loop", "Ask for an arm, observe it, report, until `status` is `stopped`.")

_STATUS_FIELDS = ("status", "decision", "progress", "waiting_for")
_COUNT_FIELDS = ("accepted", "duplicates", "late")
_NEXT_EXAMPLE: Json = {"assignment": examples.ASSIGNMENT_ID, "assignment_state": "open"}
_NEXT_EXAMPLE |= {"arm": "a", "payload": None} | examples.STATUS
_BATCH_EXAMPLE = {"assignments": [{"id": examples.ASSIGNMENT_ID, "arm": "a", "state": "open"}]}
_COUNTS_EXAMPLE = {"accepted": 1, "duplicates": 0, "late": 0}
_PAGE_EXAMPLE = {"assignments": [examples.ASSIGNMENT], "next_cursor": None}


def _select_fields(result: Json, *names: str) -> Json:
    return {name: result[name] for name in names}


@routes.add_operation(
    "POST",
    f"{TEST}/next",
    body=Nested(requests.NextRequest),
    body_optional=True,
    examples={"ask": {}, "unit": {"unit": "u1"}, "report_and_ask": {"outcome": examples.OUTCOME}},
    responses={200: (responses.NextAnswer, _NEXT_EXAMPLE)},
    role="runner",
)
def next_arm(context: RequestContext, test_id: str) -> Json:
    """Ask which arm is next.

    Each call opens an assignment, which waits for its outcome. `assignment` is null while the
    test is paused or full, and once it has stopped. `arm` is then the winner, else the control.
    """
    outcomes = [context.body["outcome"]] if "outcome" in context.body else []
    units = [context.body.get("unit")]
    command = ReportAndAssign(
        units=units, outcomes=outcomes, outcome_path=["outcome"], **context.origin
    )
    result = context.store.writer.submit_command(test_id, command)
    (assignment,) = result["assignments"] or [{}]
    strategy_index = assignment.get("strategy")
    return {
        "assignment": assignment.get("id"),
        "assignment_state": assignment.get("state"),
        "arm": assignment.get("arm", result.get("arm")),
        "payload": result.get("payload"),
        **({} if strategy_index is None else {"strategy": result["strategies"][strategy_index]}),
        **_select_fields(result, *_STATUS_FIELDS),
        **({"outcome": _select_fields(result, *_COUNT_FIELDS)} if outcomes else {}),
    }


@routes.add_operation(
    "POST",
    f"{TEST}/assignments",
    body=requests.ASSIGNMENTS,
    examples={"count": {"count": 2}, "units": {"units": ["u1", "u2"]}},
    responses={200: (responses.AssignmentsAnswer, _BATCH_EXAMPLE | examples.STATUS)},
    role="runner",
)
def create_assignments(context: RequestContext, test_id: str) -> Json:
    """Ask for a batch of assignments."""
    units = context.body.get("units") or [None] * context.body["count"]
    result = context.store.writer.submit_command(
        test_id, ReportAndAssign(units=units, **context.origin)
    )
    strategies = ["strategies"] if "strategies" in result else []
    return _select_fields(result, "assignments", *strategies, *_STATUS_FIELDS)


@routes.add_operation(
    "POST",
    f"{TEST}/outcomes",
    body=requests.OUTCOMES,
    examples={
        "assignment": examples.OUTCOME,
        "array": [{"unit": "u1", "value": 0.3}, {"arm": "b", "value": 1.2, "id": "row-17"}],
        "totals": {"arm": "a", "count": 1000, "sum": 37, "mode": "increment"},
    },
    responses={200: (responses.OutcomesAnswer, _COUNTS_EXAMPLE | examples.STATUS)},
    role="runner",
)
def report_outcomes(context: RequestContext, test_id: str) -> Json:
    """Report one outcome, or an array of them.

    They are on disk before the response is sent. Outcomes after the stop are kept, and do not
    change the decision.
    """
    if isinstance(context.body, list):
        command = ReportAndAssign(outcomes=context.body, **context.origin)
    else:
        command = ReportAndAssign(outcomes=[context.body], outcome_path=[], **context.origin)
    return context.store.writer.submit_command(test_id, command)


@routes.add_operation(
    "GET",
    f"{TEST}/assignments",
    query=requests.AssignmentsQuery(),
    responses={200: (responses.AssignmentPage, _PAGE_EXAMPLE)},
    role="runner",
)
def list_assignments(context: RequestContext, test_id: str) -> Json:
    """List assignments, oldest first."""
    return context.store.reader.list_assignments(test_id, **context.query)


@routes.add_operation(
    "POST",
    f"{TEST}/assignments/<assignment>/cancel",
    body=Nested(requests.Reason),
    body_optional=True,
    examples={"reason": {"reason": "The sample was never run"}},
    responses={200: (responses.Assignment, examples.ASSIGNMENT | {"state": "cancelled"})},
    role="runner",
)
def cancel_assignment(context: RequestContext, test_id: str, assignment: str) -> Json:
    """Cancel an open assignment.

    Its value might have been the worst, so it counts against any verdict until an admin vouches.
    """
    command = Cancel(assignment=assignment, **context.body, **context.origin)
    return context.store.writer.submit_command(test_id, command)


@routes.add_operation(
    "GET",
    f"{TEST}/units/<path:unit>",
    responses={200: (responses.Assignment, examples.ASSIGNMENT)},
    role="runner",
)
def get_unit(context: RequestContext, test_id: str, unit: str) -> Json:
    """Look up a unit's assignment without enrolling it."""
    return context.store.reader.get_unit(test_id, unit)


@routes.add_operation(
    "POST",
    f"{TEST}/void",
    body=Nested(requests.VoidRequest),
    examples={"bots": {"units": ["u1"], "reason": "A crawler"}},
    responses={200: (Voided, {"voided": 1, "duplicates": 0, "unknown": 0})},
)
def void_units(context: RequestContext, test_id: str) -> Json:
    """Exclude units, such as bots, from a test.

    They count neither as failures nor as open, and their outcomes are uncounted. Choose them by
    something other than their arm or outcome. A decision already made stays.
    """
    return context.store.writer.submit_command(test_id, Void(**context.body, **context.origin))
