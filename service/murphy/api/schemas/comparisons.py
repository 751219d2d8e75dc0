"""The questions that compare arms with each other."""

from typing import Any

from marshmallow import ValidationError, validates_schema

from murphy.api.schemas.fields import Choice, InputSchema, Name, Number
from murphy.json_values import Json


class _Comparison(InputSchema):
    goal = Choice("Whether a higher or a lower mean is better.", ["max", "min"], load_default="max")


class BestArmQuestion(_Comparison):
    """Which arm is within epsilon of the best?"""

    type = Choice(None, ["best_arm"], required=True)
    control = Name("An arm to measure lifts from, and to serve when there is no winner.")


class BeatsControlQuestion(_Comparison):
    """Does any arm beat the control? In an A/A test, "yes" has probability at most delta."""

    type = Choice(None, ["beats_control"], required=True)
    control = Name("The id of one of the arms.", required=True)
    margin = Number("By how much, in the outcome's units. Negative for non-inferiority.")
    relative_margin = Number("In place of `margin`: 0.05 for 5% of the control's mean.", -1, 100)

    @validates_schema
    def _check_margins(self, data: Json, **_: Any) -> None:
        if data.get("margin") and "relative_margin" in data:
            raise ValidationError("Give margin or relative_margin, not both.", "relative_margin")
