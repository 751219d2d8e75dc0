"""Doses, the safety block, and the actions of a dose trial."""

from functools import partial
from typing import Any

from marshmallow import Schema, ValidationError, validate, validates_schema

from murphy.api import limits
from murphy.api.schemas import output
from murphy.api.schemas.fields import Bool, Choice, InputSchema, Int, Name, Number, Text
from murphy.json_values import Json
from murphy.procedures.dose_validation import MAX_PATIENTS

_MAX_COHORT_SIZE = 100
_TargetRate = partial(Number, low=0.05, high=0.6)


class ToleratedDoseQuestion(InputSchema):
    """Which dose has toxicity nearest the target?"""

    type = Choice(None, ["tolerated_dose"], required=True)
    target = _TargetRate("A rate of toxicity: 0.3 for 30%.", required=True)


class Safety(InputSchema):
    """Required with doses: a target for the guard, or `cleared`."""

    target = _TargetRate("The highest acceptable rate of toxicity.")
    cohort_size = Int("Patients at the dose in each cohort. 3 if left out.", 1, _MAX_COHORT_SIZE)
    controls = Int(
        "Further patients in each cohort who get the control. Half its size if left out.",
        1,
        _MAX_COHORT_SIZE,
    )
    cleared = Bool(
        "Every dose is known to be safe, so there is no guard.",
        validate=validate.Equal(True, error="Give true, or a target in its place."),
    )

    @validates_schema
    def _check_cleared_alone(self, data: Json, **_: Any) -> None:
        if "cleared" in data and len(data) > 1:
            raise ValidationError("Give this alone, or remove it to keep the guard.", "cleared")


class Toxicity(Bool):
    default_error_messages = {"invalid": "Give true or false, or 1 or 0."}

    def _deserialize(self, value: Any, attr: Any, data: Any, **_: Any) -> bool:
        if value not in (0, 1):
            raise self.make_error("invalid")
        return bool(value)


class Justified(InputSchema):
    reason = Text(
        "Kept in the log.",
        required=True,
        validate=[
            validate.Length(max=limits.TEXT_LENGTH),
            validate.Regexp(r"\s*\S", error="Say why."),
        ],
    )


class ArmAction(Justified):
    arm = Name(required=True)


class ToxicityCorrection(Justified):
    toxicity = Toxicity(required=True)


class HistoryImport(Justified):
    history = Text(
        "The whole history so far, such as `1NNN 2NTN`.",
        required=True,
        validate=validate.Length(max=4 * MAX_PATIENTS),
    )


class PatientRecord(Schema):
    assignment = output.String()
    arm = output.String("The one that was given.")
    toxicity = output.Boolean("Null until it is reported.", nullable=True)
    evaluable = output.Boolean()


class TrialStatus(Schema):
    """A guarded test's safety, kept up to date after the stop too."""

    history = output.String("The evaluated patients, such as `1NNN 2NTN`.")
    nearest_target = output.String("The arm that BOIN would select now.", nullable=True)
    certified = output.List(output.String(), "The arms shown under the target, at delta.")
    provisionally_closed = output.List(
        output.String(), "Closed arms that the rest of their cohort may yet reopen."
    )
    awaiting_toxicity = output.List(output.String(), "Assignments.")
    at_closed_arms = output.List(output.String(), "Those of them whose arm has closed.")
    not_evaluable = output.Integer("Patients so marked, cancelled or voided.")
    chosen_dose_closed = output.Boolean("Whether the decision's arm is now closed.")
