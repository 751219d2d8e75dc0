"""A correction, and its response."""

from typing import Any

from marshmallow import Schema, ValidationError, validates_schema

from murphy.api import limits
from murphy.api.schemas import output
from murphy.api.schemas.fields import Bool, InputSchema, Int, Name, Number, OutcomeValue, Text
from murphy.api.schemas.search import ExperimentMap
from murphy.json_values import Json


def _require_exactly_one(data: Json, *names: str) -> None:
    given = [name for name in names if name in data]
    if len(given) != 1:
        raise ValidationError(f"Give exactly one of: {', '.join(names)}.", (given or names)[-1])


class Correction(InputSchema):
    """Name what to correct, and give what it should have been."""

    assignment = Name()
    unit = Name()
    position = Int(
        "From the log: all the outcomes that one request sent for one arm.", 1, 2 * 10**15
    )
    allocation = Int("With `position`, if they were reported against one.", 1, 2**31 - 1)
    value = OutcomeValue()
    results = ExperimentMap(Bool(), "For a search: all its results.")
    cut_short = Bool()
    count = Int("With `position` and `sum`. 0 takes the outcomes out.")
    sum = Number()
    variance = Number(None, 0, limits.MAGNITUDE**2)
    reason = Text("Why. Kept in the log.", required=True)

    @validates_schema
    def _check_field_combination(self, data: Json, **_: Any) -> None:
        if not data["reason"].strip():
            raise ValidationError("Say why the outcome is being corrected.", "reason")
        _require_exactly_one(data, "position", "unit", "assignment")
        _require_exactly_one(data, "count", "results", "value")
        if ("count" in data) != ("sum" in data) or ("count" in data and "position" not in data):
            raise ValidationError("Give count and sum together, and with a position.", "count")


class Change(Schema):
    old = output.Dict("A `value`, a `count` and `sum`, or `results`.")
    new = output.Dict()
