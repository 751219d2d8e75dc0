"""A request to simulate a test, and its response."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

from marshmallow import Schema, ValidationError, fields, post_load, validates_schema

from murphy.api import limits
from murphy.api.schemas import output
from murphy.api.schemas.design import Design
from murphy.api.schemas.fields import AnyOf, Array, InputSchema, Int, Name, Nested, Number
from murphy.json_values import Json
from murphy.simulation.planning import get_default_runs


class ArmMap(fields.Dict):
    """An object from arm ids to values, with each error reported at its key."""

    def __init__(self, values: fields.Field[Any], doc: str, **options: Any) -> None:
        super().__init__(Name(), values, metadata={"description": doc}, **options)

    def _deserialize(self, value: Any, attr: Any, data: Any, **options: Any) -> Any:
        if not isinstance(value, dict) or len(value) > limits.ARMS:
            raise ValidationError(f"Give a JSON object, by arm id, of up to {limits.ARMS:,} arms.")
        try:
            return super()._deserialize(value, attr, data, **options)  # type: ignore[no-untyped-call]
        except ValidationError as error:
            errors: Any = error.messages
            by_arm = {arm: inner.get("value") or inner["key"] for arm, inner in errors.items()}
            raise ValidationError(by_arm) from None


class DelayByValue(InputSchema):
    at_least = Number()
    at_most = Number()
    assignments = Int("Added for outcomes in this range.", 0, limits.DELAY, required=True)

    @validates_schema
    def _check_range(self, data: Json, **_: Any) -> None:
        if data.get("at_least", -inf) > data.get("at_most", inf):
            raise ValidationError("Give no more than at_most.", "at_least")


class Delay(InputSchema):
    """How many further assignments are made before an outcome is reported. The parts add up."""

    assignments = Int("For every outcome.", 0, limits.DELAY)
    by_arm = ArmMap(Int(None, 0, limits.DELAY), "Added for these arms.")
    by_value = Array(Nested(DelayByValue), None, 0, limits.DELAY_RULES)

    @validates_schema
    def _check_total_delay(self, data: Json, **_: Any) -> None:
        max_delay = data.get("assignments", 0) + max(data.get("by_arm", {}).values(), default=0)
        if max_delay + sum(rule["assignments"] for rule in data.get("by_value", [])) > limits.DELAY:
            raise ValidationError(f"Keep the sum of the parts within {limits.DELAY:,} assignments.")


class Swing(InputSchema):
    """A sine wave that starts at zero and rises first."""

    amplitude = Number("In the outcome's units.", 0, required=True)
    period = Number("In assignments.", 2, above=True, required=True)


class Step(InputSchema):
    change = Number("In the outcome's units.", required=True)
    after = Int("The number of assignments before the change.", required=True)


class Drift(InputSchema):
    """Added to every arm's mean."""

    swing = Nested(Swing)
    step = Nested(Step)


class GrowingBatch(InputSchema):
    size = Int("The minimum size.", 1, limits.BATCH, load_default=1)
    growth = Number("A batch is this share of all the assignments so far.", 0, 10, required=True)
    largest = Int("The maximum size.", 1, limits.BATCH, load_default=limits.BATCH)


class SimulationRequest(InputSchema):
    test = Nested(Design, "As for POST /v1/tests.", required=True)
    means = ArmMap(Number(), "Each arm's true mean.", required=True)
    toxicities = ArmMap(
        Number(None, 0, 1),
        "Each arm's true rate of toxicity, for a guarded question of efficacy. For "
        "`tolerated_dose`, give these as `means`.",
    )
    sigma = Number(
        "The outcomes' standard deviation, for `bounded`, or `gaussian` without a sigma.",
        1 / limits.MAGNITUDE,
    )
    runs = Int(
        "By default 1,000, or 100 for `best_arm` and `beats_control` with a guard, delay, drift, "
        "sigma or outcomes that have no range.",
        1,
        limits.RUNS,
    )
    seed = Int("By default the test's seed, or else 1.", 0, 2**63 - 1)
    budget = Int("The sample size for `within_budget`.", 1, limits.SIMULATED_OBSERVATIONS)
    batch = AnyOf(
        {True: Nested(GrowingBatch), False: Int(None, 1, limits.BATCH)},
        lambda value: isinstance(value, dict),
        "The assignments drawn, and then reported, in each request. By default 1, which for "
        "`best_arm` and `beats_control` grows by 5%.",
    )
    delay = Nested(Delay)
    drift = Nested(Drift)
    cap = Int(
        "Cut runs short here. By default the largest of the budget, the maximum and 1,000,000 "
        "(100,000,000 for `best_arm` and `beats_control`).",
        1,
        limits.SIMULATED_OBSERVATIONS,
    )
    time_limit = Number(
        "Cut runs short after this many seconds.",
        0,
        limits.SIMULATING_SECONDS,
        above=True,
        load_default=20.0,
    )

    @post_load
    def _apply_default_runs(self, data: Json, **_: Any) -> Json:
        return {"runs": get_default_runs(data)} | data


_FloatMap = partial(output.Dict, values=output.Float())
_NullableFloatMap = partial(output.Dict, values=output.Float(nullable=True))


def _build_trial_field(build_field: Callable[..., Any], doc: str) -> Any:
    return build_field(f"Only for a guarded trial. {doc}", required=False)


class SizeBin(Schema):
    low = output.Integer()
    high = output.Integer("Inclusive.")
    share = output.Float("Of all runs. One that was cut short is in no bin.")


class SampleSizes(Schema):
    """Assignments made, reported or not. Null where runs that were cut short leave it unknown."""

    mean = output.Float(nullable=True)
    standard_error = output.Float("Of the mean.", nullable=True)
    mean_at_least = output.Float("Counts a run cut short at the size that it reached.")
    p10 = output.Integer(nullable=True)
    median = output.Integer(nullable=True)
    p90 = output.Integer(nullable=True)
    p99 = output.Integer(nullable=True)
    quantile_errors = _NullableFloatMap("Their standard errors.")
    histogram = output.NestedList(SizeBin)


class StandardErrors(Schema):
    """Monte Carlo errors of the fields with these names."""

    verdicts = _FloatMap()
    answers = _FloatMap()
    error_rate = output.Float()
    allocation = _NullableFloatMap()
    within_budget = output.Float(nullable=True)


class Simulation(Schema):
    summary = output.String("The question, as a sentence.")
    seed = output.Integer()
    runs = output.Integer("Those that began within the time limit. Shares are of these.")
    cut_short = output.Integer("Runs that the cap or the time limit left unfinished.")
    observations = output.Nested(SampleSizes)
    verdicts = _FloatMap("The share of each. `inconclusive` is the design's maximum or its guard.")
    answers = _FloatMap("The share of runs whose verdict named each arm or move.")
    error_rate = output.Float("The share of runs that gave a wrong verdict.")
    error_rate_interval = output.List(
        output.Float(), "Exact, at 95%. The upper end takes runs cut short as wrong."
    )
    allocation = _FloatMap("Each arm's share of all the assignments.")
    patients = _build_trial_field(_FloatMap, "The mean number given each arm.")
    toxicities = _build_trial_field(_FloatMap, "The mean number at each arm.")
    certified = _build_trial_field(_FloatMap, "The share of runs that certified each dose.")
    safety_stops = _build_trial_field(
        output.Float, "The share of runs in which the lowest dose was eliminated."
    )
    closed_arm_stops = _build_trial_field(
        output.Float, "The share that ended because any verdict needed a closed dose."
    )
    budget = output.Integer(nullable=True)
    within_budget = output.Float(
        "The probability of a verdict within `budget`. Null if a run was cut short sooner.",
        nullable=True,
    )
    standard_errors = output.Nested(StandardErrors)
    characteristic_time = output.Float("T*, where it is defined.", nullable=True)
    lower_bound = output.Float("No sound test has a smaller mean size.", nullable=True)
    oracle_weights = _FloatMap("The best allocation if the means were known.", nullable=True)
    notes = output.List(
        output.String(),
        "What was cut short or assumed, and whether most runs end only through a limit.",
    )
