"""From a design's document to its typed design and its procedure."""

from collections.abc import Callable
from copy import replace

import msgspec

from murphy.design import Arm, Design, Question
from murphy.errors import ConflictError, ValidationError
from murphy.json_values import Json
from murphy.procedures import (
    beats_control,
    best_arm,
    best_move,
    best_strategy,
    threshold,
    tolerated_dose,
)
from murphy.procedures.cohorts import CohortProcedure
from murphy.procedures.comparison import ComparisonQuestion
from murphy.procedures.dose_validation import compute_safety_defaults
from murphy.procedures.interfaces import Procedure

# By question and rule version. A test keeps its version, so any change to draws, evaluations or
# the procedure's state needs a new entry. tests/golden fails if a released one changes.
PROCEDURES: dict[tuple[type[Question], int], Callable[[Design, int], Procedure]] = {
    (threshold.ThresholdQuestion, 1): threshold.build_procedure,
    (best_strategy.BestStrategyQuestion, 1): best_strategy.build_procedure,
    (best_move.BestMoveQuestion, 1): best_move.build_procedure,
    (best_arm.BestArmQuestion, 1): best_arm.build_procedure,
    (beats_control.BeatsControlQuestion, 1): beats_control.build_procedure,
    (tolerated_dose.ToleratedDoseQuestion, 1): tolerated_dose.build_procedure,
    (threshold.ThresholdQuestion, 2): threshold.build_procedure,
    (best_strategy.BestStrategyQuestion, 2): best_strategy.build_procedure,
    (best_move.BestMoveQuestion, 2): best_move.build_procedure,
    (best_arm.BestArmQuestion, 2): best_arm.build_procedure,
    (beats_control.BeatsControlQuestion, 2): beats_control.build_procedure,
    (tolerated_dose.ToleratedDoseQuestion, 2): tolerated_dose.build_procedure,
}
QUESTIONS = {question.__struct_config__.tag: question for question, _ in PROCEDURES}

_NEWER_RELEASE = "This test was created by a newer release of Murphy. Upgrade this server."
_COMPARISON_FIELDS = ("weights", "min_share", "min_control_share")


def load_design(document: Json) -> Design:
    """`document` has passed the API's schema, in this release or another."""
    try:
        question = QUESTIONS[document["question"]["type"]]
        return msgspec.convert(document, Design[question])  # type: ignore[valid-type]
    except KeyError, msgspec.ValidationError:
        raise ConflictError(_NEWER_RELEASE) from None


def get_latest_version(design: Design) -> int:
    return max(version for question, version in PROCEDURES if question is type(design.question))


def find_fixed_version(design: Design, version: int) -> int | None:
    """The version that a running test must move to, if its own has a known fault for its design."""
    is_unaffected = (
        isinstance(
            design.question, threshold.ThresholdQuestion | best_strategy.BestStrategyQuestion
        )
        and design.outcome.create_family().is_bounded
        and design.stopping.rule == "mixture"
        and not (design.outcome.window_seconds or design.is_guarded)
    )
    is_fixed = (type(design.question), 2) in PROCEDURES
    return 2 if version == 1 and is_fixed and not is_unaffected else None


def is_verdict_in_doubt(design: Design, version: int) -> bool:
    """Whether this version's error bound can fail on ordinary data of this design."""
    is_comparison = isinstance(design.question, ComparisonQuestion)
    is_pooled = is_comparison and design.assigned_by == "caller"
    is_unchecked = not design.outcome.create_family().is_bounded
    return bool(find_fixed_version(design, version)) and (is_pooled or is_unchecked)


def build_procedure(design: Design, version: int | None = None) -> Procedure:
    """At a rule version, or else the latest. Raises if the design is invalid for its question."""
    key = type(design.question), version or get_latest_version(design)
    if key not in PROCEDURES:
        raise ConflictError(_NEWER_RELEASE)
    procedure = PROCEDURES[key](design, key[1])
    if design.is_guarded and not isinstance(procedure, CohortProcedure):
        raise ValidationError("Remove this: the question has no safety rules.", ["safety"])
    return procedure


def apply_defaults(request: Json) -> Json:
    """The document to store for a request: with the sampler, arms and safety, and no id or seed."""
    document = {name: value for name, value in request.items() if name not in ("id", "seed")}
    design = load_design(document)
    samplers = design.question.list_samplers()
    if (rule := design.sampling.rule or samplers[0]) not in samplers:
        message = f"For this question, use one of: {', '.join(samplers)}."
        raise ValidationError(message, ["sampling", "rule"])
    for name in () if isinstance(design.question, ComparisonQuestion) else _COMPARISON_FIELDS:
        if name in document["sampling"]:
            message = "Remove this: it is for best_arm and beats_control."
            raise ValidationError(message, ["sampling", name])
    arms = _merge_arms(design.question.list_arms(), document.get("arms"))
    document |= {"sampling": document["sampling"] | {"rule": rule}, "arms": arms}
    if defaults := compute_safety_defaults(replace(design, arms=tuple(Arm(**a) for a in arms))):
        given, controls = document["safety"], defaults.pop("controls", None)
        document["safety"] = defaults | given
        if controls:
            document["safety"].setdefault("controls", controls)
    return document


def _merge_arms(supplied: list[str] | None, given: list[Json] | None) -> list[Json]:
    """Where the question supplies the arms, the design may still give labels and payloads."""
    if supplied is None:
        if given is None:
            raise ValidationError("This field is required.", ["arms"])
        return given
    arms = {name: {"id": name} for name in supplied}
    for index, arm in enumerate(given or []):
        if arm["id"] not in arms:
            message = "The question supplies the arms, and this is not one of them. Remove it."
            raise ValidationError(message, ["arms", index])
        arms[arm["id"]] = arm
    return list(arms.values())
