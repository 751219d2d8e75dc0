"""What a design with doses must have, and its defaults."""

from math import ceil, inf

from murphy.design import Design
from murphy.errors import ValidationError
from murphy.json_values import Json

# A guarded test's state has a record for each patient.
MAX_PATIENTS = 5000
MAX_DOSES = 50


def compute_safety_defaults(design: Design) -> Json:
    """Validates the doses, and returns every field of `safety` that has a default."""
    question, safety = design.question, design.safety
    target = question.get_toxicity_target()
    if target is None and safety is None and all(arm.dose is None for arm in design.arms):
        return {}
    if question.list_arms() is not None:
        raise ValidationError(
            "With doses, ask tolerated_dose, threshold, best_arm or beats_control, with no tree.",
            ["question"],
        )
    _validate_doses(design)
    if safety is None:
        raise ValidationError(
            'Doses need a safety block: {"target": 0.3, "cohort_size": 3}, or {"cleared": true} '
            "if every dose is known to be safe.",
            ["safety"],
        )
    path = ["stopping", "max_observations"]
    if design.stopping.max_observations is None:
        raise ValidationError("A dose test needs a maximum size.", path)
    if safety.cleared:
        if target is None:
            return {}
        message = "Remove this: tolerated_dose is always guarded."
        raise ValidationError(message, ["safety", "cleared"])
    if target is None and safety.target is None:
        raise ValidationError("Give the highest acceptable rate of toxicity.", ["safety", "target"])
    if target and safety.target not in (None, target):
        message = "Give the question's target, or leave this out."
        raise ValidationError(message, ["safety", "target"])
    if safety.controls and question.get_control() is None:
        message = "Name a control in the question, or remove this."
        raise ValidationError(message, ["safety", "controls"])
    if design.assigned_by == "caller":
        message = "Remove this: the guard can only limit what it assigns."
        raise ValidationError(message, ["assigned_by"])
    if design.stopping.max_observations > MAX_PATIENTS:
        raise ValidationError(f"A guarded test takes at most {MAX_PATIENTS:,} patients.", path)
    defaults = ({"target": target} if target else {}) | {"cohort_size": safety.cohort_size}
    if question.get_control() is not None:
        defaults["controls"] = ceil(safety.cohort_size / 2)
    return defaults


def _validate_doses(design: Design) -> None:
    control, previous, dose_count = design.question.get_control(), -inf, 0
    if control is not None and all(arm.id != control for arm in design.arms):
        raise ValidationError("Give the id of one of the arms.", ["question", "control"])
    for index, arm in enumerate(design.arms):
        path: list[str | int] = ["arms", index, "dose"]
        if arm.id == control:
            continue
        if arm.dose is None:
            raise ValidationError("Give a dose to every arm but the question's control.", path)
        if arm.dose <= previous:
            raise ValidationError("List the doses from the lowest up, each of them once.", path)
        previous, dose_count = arm.dose, dose_count + 1
    if dose_count > MAX_DOSES:
        raise ValidationError(f"Give at most {MAX_DOSES} doses.", ["arms"])
