"""Correcting a recorded outcome."""

from murphy.api.operation import RequestContext, Routes
from murphy.api.routes import examples
from murphy.api.routes.tests import TEST
from murphy.api.schemas.corrections import Change, Correction
from murphy.api.schemas.fields import Nested
from murphy.engine.commands import Correct
from murphy.json_values import Json

routes = Routes("Corrections", "Correcting a recorded outcome.")


@routes.add_operation(
    "POST",
    f"{TEST}/corrections",
    body=Nested(Correction),
    examples={
        "value": {"assignment": examples.ASSIGNMENT_ID, "value": 0.4, "reason": "A sign was lost"},
        "totals": {"position": 1000, "count": 1000, "sum": 73, "reason": "Digits were swapped"},
    },
    responses={200: (Change, {"old": {"value": -0.4}, "new": {"value": 0.4}})},
)
def correct_outcome(context: RequestContext, test_id: str) -> Json:
    """Correct a counted outcome.

    The log keeps who, when, why and the old value, and the statistics are updated. A decision
    already made stays; the status's `decision_supported` says if the data still supports it.
    In a comparison, corrected totals hold the verdict until the other arms' are sent too.
    """
    return context.store.writer.submit_command(
        test_id, Correct(correction=context.body, **context.origin)
    )
