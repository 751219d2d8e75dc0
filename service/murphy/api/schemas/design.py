"""A test's design."""

import json
from typing import Any

from marshmallow import ValidationError, fields, post_load, validates_schema

from murphy.api import limits
from murphy.api.schemas.comparisons import BeatsControlQuestion, BestArmQuestion
from murphy.api.schemas.fields import (
    AnyOf,
    Array,
    Bool,
    Choice,
    InputSchema,
    Int,
    Name,
    Nested,
    Number,
    OutcomeValue,
    TestId,
    Text,
    build_delta_field,
)
from murphy.api.schemas.search import Structure
from murphy.api.schemas.trees import build_tree_field
from murphy.api.schemas.trials import Safety, ToleratedDoseQuestion
from murphy.design import Outcome
from murphy.engine.values import find_value_error
from murphy.json_values import Json
from murphy.procedures.registry import QUESTIONS
from murphy.stats.published_rules import PUBLISHED_RULES

_MIN_SCALE = 1 / limits.MAGNITUDE


class ThresholdQuestion(InputSchema):
    """Is the lowest, or highest, mean below or above a threshold? Or the value of a tree?"""

    type = Choice(None, ["threshold"], required=True)
    of = Choice("Which arm's mean: the lowest or the highest.", ["min", "max"])
    tree = build_tree_field("In place of `of`: the tree whose value is in question.")
    threshold = Number("In the outcome's units: 0.2 for a rate of 20%.", required=True)

    @validates_schema
    def _check_of_or_tree(self, data: Json, **_: Any) -> None:
        if ("of" in data) == ("tree" in data):
            raise ValidationError('Give either of ("min" or "max") or a tree.', "of")

    @validates_schema
    def _check_scale(self, data: Json, **_: Any) -> None:
        if 0 < abs(data["threshold"]) < _MIN_SCALE:
            raise ValidationError(
                f"Give 0, or a size of at least {_MIN_SCALE:g}: use smaller units.", "threshold"
            )


class BestStrategyQuestion(InputSchema):
    """Which strategy for a search costs at most epsilon more than the best?"""

    type = Choice(None, ["best_strategy"], required=True)
    structure = Nested(Structure, "Its unknown experiments are the arms.", required=True)
    mode = Choice(
        "`samples` to try one experiment at a time, `searches` to learn from whole searches.",
        ["samples", "searches"],
        load_default="samples",
    )


class BestMoveQuestion(InputSchema):
    """Which move at the root of a tree is within epsilon of the best?"""

    type = Choice(None, ["best_move"], required=True)
    tree = build_tree_field("The root's children are the moves.", required=True)


_QUESTION_SCHEMAS = {
    "threshold": ThresholdQuestion,
    "best_strategy": BestStrategyQuestion,
    "best_move": BestMoveQuestion,
    "best_arm": BestArmQuestion,
    "beats_control": BeatsControlQuestion,
    "tolerated_dose": ToleratedDoseQuestion,
}
_SAMPLERS = {rule for question in QUESTIONS.values() for rule in question.samplers}


def _get_question_type(value: Any) -> str:
    if not isinstance(value, dict):
        raise ValidationError("Give a JSON object with a type.")
    if value.get("type") not in list(_QUESTION_SCHEMAS):
        raise ValidationError({"type": [f"Use one of: {', '.join(_QUESTION_SCHEMAS)}."]})
    return value["type"]


def _check_payload(payload: Any) -> None:
    try:
        size = len(json.dumps(payload, allow_nan=False))
    except ValueError:
        raise ValidationError("Give finite numbers only.") from None
    if size > limits.PAYLOAD_BYTES:
        raise ValidationError(f"Keep a payload within {limits.PAYLOAD_BYTES:,} bytes of JSON.")


class Arm(InputSchema):
    id = Name(required=True)
    label = Text("For people. Send the design again to change it.")
    dose = Number("In any unit. List doses from the lowest up. A control needs none.", 0)
    payload = fields.Raw(
        allow_none=True,
        validate=_check_payload,
        metadata={"description": "Any JSON. `next` returns it with the arm."},
    )


class OutcomeModel(InputSchema):
    """What one observation looks like, and how long it may take."""

    family = Choice(
        None,
        ["bernoulli", "gaussian", "poisson", "exponential", "bounded"],
        load_default="bernoulli",
    )
    sigma = Number("Gaussian only: the standard deviation, if known.", _MIN_SCALE)
    low = Number("Bounded only: the minimum possible value.")
    high = Number("Bounded only: the maximum possible value.")
    window_seconds = Number("How long an assignment stays open.", 0, limits.SECONDS, above=True)
    default = AnyOf(
        {True: Choice(None, ["missing"]), False: OutcomeValue()},
        lambda value: isinstance(value, str),
        'The value of an outcome unreported when the window ends, or "missing" to drop it.',
    )
    grace_seconds = Number(
        "How late an outcome may arrive, if its `at` is inside the window.", 0, limits.SECONDS
    )
    repeat = Choice(
        "A unit's several outcomes: `first` (if left out) keeps one, `sum` adds up its window's.",
        ["first", "sum"],
    )

    @validates_schema
    def _check_repeat(self, data: Json, **_: Any) -> None:
        if data.get("repeat") != "sum":
            return
        if data["family"] == "bernoulli":
            raise ValidationError('A sum can exceed 1. Use "first", or another family.', "repeat")
        if "window_seconds" not in data or not isinstance(data.get("default"), float):
            raise ValidationError("A sum needs window_seconds, and a default such as 0.", "repeat")

    @validates_schema
    def _check_family(self, data: Json, **_: Any) -> None:
        for name, family in {"sigma": "gaussian", "low": "bounded", "high": "bounded"}.items():
            if name in data and data["family"] != family:
                raise ValidationError(f'Remove this, or set family to "{family}".', name)
        if data["family"] == "bounded":
            for name in ("low", "high"):
                if name not in data:
                    raise ValidationError("The bounded family needs low and high.", name)
            if data["high"] - data["low"] < _MIN_SCALE:
                raise ValidationError("Give a high that is above low.", "high")
        default = data.get("default")
        if isinstance(default, float) and (
            message := find_value_error(Outcome(**data).create_family(), default)
        ):
            raise ValidationError(message, "default")

    @validates_schema
    def _check_window(self, data: Json, **_: Any) -> None:
        if "window_seconds" not in data:
            if data.keys() & {"default", "grace_seconds"}:
                raise ValidationError("A default or a grace needs a window.", "window_seconds")
        elif "default" not in data:
            raise ValidationError(
                'Give unreported outcomes a default such as 0, or "missing" to drop them.',
                "default",
            )


class _Weights(fields.Dict):
    def _deserialize(self, *args: Any, **kwargs: Any) -> Any:
        """Report an error at the arm's id, not at marshmallow's "key" or "value" under it."""
        try:
            return super()._deserialize(*args, **kwargs)  # type: ignore[no-untyped-call]
        except ValidationError as error:
            if not isinstance(error.messages, dict):
                raise ValidationError("Give an object with a weight for each arm's id.") from None
            errors = {arm: next(iter(inner.values())) for arm, inner in error.messages.items()}
            raise ValidationError(errors) from None


class Sampling(InputSchema):
    rule = Choice(
        "By default `certificate` for a strategy, and otherwise `murphy`.", sorted(_SAMPLERS)
    )
    weights = _Weights(
        keys=Name(),
        values=Number(None, 1e-6, 1e9),
        metadata={"description": "With `fixed`: each arm's weight, whoever assigns the arms."},
    )
    min_share = Number("The minimum share of traffic for every arm, even one ruled out.", 0, 0.5)
    min_control_share = Number("The minimum share of traffic for the control.", 0, 0.99)


class Stopping(InputSchema):
    rule = Choice(None, ["mixture", *PUBLISHED_RULES], load_default="mixture")
    min_observations = Int("No verdict before this many.")
    max_observations = Int("Stop as inconclusive here. Open assignments count towards it.", 1)
    min_seconds = Number(
        "No verdict until this long after the first assignment or outcome.", 0, limits.SECONDS
    )
    expected_effect = Number(
        "The effect size to plan for. It changes speed, never the error bound.", _MIN_SCALE
    )

    @validates_schema
    def _check_sizes(self, data: Json, **_: Any) -> None:
        if data.get("min_observations", 0) > data.get("max_observations", limits.COUNT):
            raise ValidationError("Give at most max_observations.", "min_observations")


def _build_defaulted_field(schema: type[InputSchema]) -> fields.Nested:
    return Nested(schema, load_default=lambda: schema().load({}))


class DesignFields(InputSchema):
    id = TestId("Generated if left out.")
    question = AnyOf(
        {name: Nested(schema) for name, schema in _QUESTION_SCHEMAS.items()},
        _get_question_type,
        required=True,
    )
    outcome = _build_defaulted_field(OutcomeModel)
    delta = build_delta_field()
    epsilon = Number(
        "A tolerance, in the outcome's units, or in cost for a strategy.", 0, load_default=0.0
    )
    sampling = _build_defaulted_field(Sampling)
    stopping = _build_defaulted_field(Stopping)
    assigned_by = Choice(
        "`caller` if your own system picks the arms.", ["service", "caller"], load_default="service"
    )
    safety = Nested(Safety)
    blinded = Bool("Hide interim results from keys with the role `runner`.", load_default=False)


class Design(DesignFields):
    arms = Array(
        AnyOf({True: Nested(Arm), False: Name()}, lambda value: isinstance(value, dict)),
        "Each an id, or an object. Required unless the question supplies the arms.",
        1,
        limits.ARMS,
    )
    seed = Int("Makes the draws repeatable. Secret and random if left out.", 0, 2**63 - 1)

    @validates_schema
    def _check_window(self, data: Json, **_: Any) -> None:
        if data["assigned_by"] == "caller" and "window_seconds" in data["outcome"]:
            message = (
                "Remove the window, which only ends the service's assignments. Report failures too."
            )
            raise ValidationError({"outcome": {"window_seconds": [message]}})

    @post_load
    def _normalize_arms(self, data: Json, **_: Any) -> Json:
        if "arms" not in data:
            return data
        arms = [{"id": arm} if isinstance(arm, str) else arm for arm in data["arms"]]
        first_indices: dict[str, int] = {}
        for index, arm in enumerate(arms):
            if first_indices.setdefault(arm["id"], index) != index:
                raise ValidationError({"arms": {index: ["Give each arm an id of its own."]}})
        return data | {"arms": arms}
