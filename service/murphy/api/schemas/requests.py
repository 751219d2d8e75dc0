"""Requests of the loop, and queries."""

from collections.abc import Mapping
from typing import Any

from marshmallow import ValidationError, fields, validate

from murphy.api import limits
from murphy.api.schemas.fields import (
    AnyOf,
    Array,
    Bool,
    Choice,
    FlatInputSchema,
    InputSchema,
    Int,
    Name,
    Nested,
    Number,
    OutcomeValue,
    Text,
    Timestamp,
)
from murphy.api.schemas.search import ExperimentMap
from murphy.api.schemas.trials import Toxicity


def _build_allocation_field() -> Int:
    doc = "The allocation that you bucketed by. The request must then cover all of its arms."
    return Int(doc, 1, 2**31 - 1)


class _OutcomeFields(FlatInputSchema):
    id = Name("Your own id for this outcome, so that a retry counts once.")


class _SingleOutcome(_OutcomeFields):
    value = OutcomeValue("`true` and `false` are 1 and 0.", required=True)
    at = Timestamp("When it happened. Outside the window, it is late. Needed during the grace.")


class _PatientOutcome(_SingleOutcome):
    value = OutcomeValue("`true` and `false` are 1 and 0. Required, unless there is a toxicity.")
    toxicity = Toxicity("In a guarded dose test. It may come before or after the value.")

    def check_field_names(self, raw_data: Mapping[str, Any]) -> None:
        if "value" not in raw_data and "toxicity" not in raw_data:
            raise ValidationError("This field is required.", "value")


class AssignmentOutcome(_PatientOutcome):
    """Settles an assignment. The same value again is a duplicate; another is a 409."""

    assignment = Name(required=True)


class UnitOutcome(_PatientOutcome):
    """Settles a unit's assignment. Later outcomes follow the design's `outcome.repeat`."""

    unit = Name(required=True)


class _SearchOutcome(_OutcomeFields):
    results = ExperimentMap(
        Bool(),
        "Whether each experiment that ran succeeded, by id.",
        required=True,
        validate=validate.Length(min=1, error="Give a result, or cancel a search that never ran."),
    )
    cut_short = Bool("The search ended before the goal was decided.")
    at = Timestamp("When it ended. Needed during the grace period.")


class AssignmentSearch(_SearchOutcome):
    """Settles a search. The same results again are a duplicate; others are a 409."""

    assignment = Name(required=True)


class UnitSearch(_SearchOutcome):
    """Settles a unit's search. The unit's later reports are duplicates."""

    unit = Name(required=True)


class ArmOutcome(_SingleOutcome):
    """Settles the arm's one open assignment or, with none open, is an observation of its own."""

    arm = Name(required=True)
    allocation = _build_allocation_field()


class Totals(_OutcomeFields):
    """Many outcomes of one arm, all of them final."""

    arm = Name(required=True)
    allocation = _build_allocation_field()
    count = Int(required=True)
    sum = Number(required=True)
    variance = Number(
        "With the divisor count − 1. Needed for `bounded`, and for `gaussian` without `sigma`. "
        "Without it, other families but `bernoulli` take many totals to decide.",
        0,
        limits.MAGNITUDE**2,
    )
    skewness = Number("Helps `gaussian` without `sigma` to trust totals sooner.", -1e6, 1e6)
    mode = Choice(
        "`increment` for new outcomes, `cumulative` for all of the arm's outcomes so far.",
        ["increment", "cumulative"],
        required=True,
    )


def _select_outcome_variant(value: Any) -> str:
    if not isinstance(value, dict):
        raise ValidationError('Give an outcome, such as {"assignment": "…", "value": 1}.')
    if "results" in value:
        return "unit search" if "unit" in value else "search"
    for variant in ("assignment", "unit", "count", "sum", "arm"):
        if variant in value:
            return "count" if variant == "sum" else variant
    raise ValidationError("Say what the outcome belongs to: an assignment, a unit or an arm.")


def _build_outcome_field(doc: str | None = None) -> AnyOf:
    schemas = {
        "assignment": AssignmentOutcome,
        "unit": UnitOutcome,
        "arm": ArmOutcome,
        "count": Totals,
        "search": AssignmentSearch,
        "unit search": UnitSearch,
    }
    variants = {name: Nested(schema) for name, schema in schemas.items()}
    return AnyOf(variants, _select_outcome_variant, doc)


_OUTCOME_ARRAY = Array(_build_outcome_field(), "Applied atomically.", 0, limits.BATCH)
OUTCOMES = AnyOf(
    {False: _build_outcome_field(), True: _OUTCOME_ARRAY}, lambda value: isinstance(value, list)
)


class NextRequest(FlatInputSchema):
    unit = Name("A user or patient. A unit keeps its arm.")
    outcome = _build_outcome_field("An outcome to report first, in the same request.")


class CountRequest(InputSchema):
    count = Int(None, 1, limits.BATCH, required=True)


class UnitsRequest(InputSchema):
    units = Array(Name(), None, 1, limits.BATCH, required=True)


ASSIGNMENTS = AnyOf(
    {False: Nested(CountRequest), True: Nested(UnitsRequest)},
    lambda value: isinstance(value, dict) and "units" in value,
)


class Reason(InputSchema):
    reason = Text("Kept in the log.")


class VoidRequest(Reason):
    units = Array(Name(), None, 0, limits.BATCH)
    assignments = Array(Name(), None, 0, limits.BATCH)


class PageQuery(InputSchema):
    limit = fields.Integer(load_default=100, validate=validate.Range(1, limits.PAGE))
    cursor = fields.Integer(
        validate=validate.Range(0, 2**63 - 1),
        metadata={"description": "The `next_cursor` of the previous page."},
    )


def _build_query_flag(doc: str) -> fields.Boolean:
    return fields.Boolean(
        truthy={"true"},
        falsy={"false"},
        load_default=False,
        error_messages={"invalid": "Give true or false."},
        metadata={"description": doc},
    )


class TestsQuery(PageQuery):
    status = Choice(None, ["running", "paused", "stopped"])
    archived = _build_query_flag("List the archived tests instead of the others.")


class AssignmentsQuery(PageQuery):
    only_open = _build_query_flag("List only those that still wait for an outcome.")
