"""Safety actions in a dose trial."""

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import examples
from murphy.api.routes.tests import TEST
from murphy.api.schemas import responses, trials
from murphy.api.schemas.fields import Nested
from murphy.engine import commands
from murphy.json_values import Json

routes = Routes("Trials", "Safety actions in a dose trial.")

_PATIENT = f"{TEST}/assignments/<assignment>"
_PATIENT_EXAMPLE: Json = {"assignment": examples.ASSIGNMENT_ID, "arm": "a"}
_PATIENT_EXAMPLE |= {"toxicity": False, "evaluable": True}
_TEST_RESPONSES = {200: (responses.Test, examples.TEST)}
_PATIENT_RESPONSES = {200: (trials.PatientRecord, _PATIENT_EXAMPLE)}


def _set_arm_closed(context: RequestContext, test_id: str, closed: bool) -> Json:
    command = commands.SetArm(closed=closed, **context.body, **context.origin)
    context.store.writer.submit_command(test_id, command)
    return context.store.reader.get_status(test_id)


def _build_command_fields(context: RequestContext) -> Json:
    return {**context.body, **context.origin, "may_revise": context.caller.role == "admin"}


@routes.add_operation(
    "POST",
    f"{TEST}/close-arm",
    body=Nested(trials.ArmAction),
    examples={"committee": {"arm": "b", "reason": "Advised by the safety committee"}},
    responses=_TEST_RESPONSES,
)
def close_arm(context: RequestContext, test_id: str) -> Json:
    """Close an arm manually.

    It stays in the question. Untried doses above it cannot be reached while it is closed.
    """
    return _set_arm_closed(context, test_id, closed=True)


@routes.add_operation(
    "POST",
    f"{TEST}/reopen-arm",
    body=Nested(trials.ArmAction),
    examples={"supply": {"arm": "b", "reason": "A new batch has arrived"}},
    responses=_TEST_RESPONSES,
)
def reopen_arm(context: RequestContext, test_id: str) -> Json:
    """Reopen an arm that was closed manually.

    A dose that the overdose rule closed is a 409.
    """
    return _set_arm_closed(context, test_id, closed=False)


@routes.add_operation(
    "POST",
    f"{TEST}/history",
    body=Nested(trials.HistoryImport),
    examples={"two_cohorts": {"history": "1NNN 2NTN", "reason": "Treated before the move"}},
    responses=_TEST_RESPONSES,
)
def import_history(context: RequestContext, test_id: str) -> Json:
    """Import cohorts that were treated elsewhere.

    Send the whole history. Only the cohorts that the test does not have yet are added.
    """
    command = commands.ImportHistory(**context.body, **context.origin)
    context.store.writer.submit_command(test_id, command)
    return context.store.reader.get_status(test_id)


@routes.add_operation(
    "POST",
    f"{_PATIENT}/not-evaluable",
    body=Nested(trials.Justified),
    examples={"withdrew": {"reason": "Withdrew consent on day 2"}},
    responses=_PATIENT_RESPONSES,
    role="runner",
)
def mark_not_evaluable(context: RequestContext, test_id: str, assignment: str) -> Json:
    """Mark a patient not evaluable.

    Another patient fills the cohort slot. A toxicity, reported before or after, still counts.
    """
    command = commands.MarkNotEvaluable(assignment=assignment, **_build_command_fields(context))
    return context.store.writer.submit_command(test_id, command)


@routes.add_operation(
    "POST",
    f"{_PATIENT}/dose-given",
    body=Nested(trials.ArmAction),
    examples={"error": {"arm": "a", "reason": "The pharmacy sent the lower dose"}},
    responses=_PATIENT_RESPONSES,
    role="runner",
)
def record_dose_given(context: RequestContext, test_id: str, assignment: str) -> Json:
    """Record the dose that a patient was actually given.

    The patient's toxicity and value count for that arm.
    """
    command = commands.RecordDose(assignment=assignment, **_build_command_fields(context))
    return context.store.writer.submit_command(test_id, command)


@routes.add_operation(
    "POST",
    f"{_PATIENT}/correct-toxicity",
    body=Nested(trials.ToxicityCorrection),
    examples={"regraded": {"toxicity": False, "reason": "Regraded on review"}},
    responses=_PATIENT_RESPONSES,
)
def correct_toxicity(context: RequestContext, test_id: str, assignment: str) -> Json:
    """Correct a patient's toxicity.

    Removing one evaluates its dose again, which may reopen it. A decision already made stays.
    """
    command = commands.CorrectToxicity(assignment=assignment, **context.body, **context.origin)
    return context.store.writer.submit_command(test_id, command)
