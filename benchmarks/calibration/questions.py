"""Each question's design, with true means at the boundary of a verdict and at an alternative."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from benchmarks.calibration.distributions import Distribution
from murphy.json_values import Json

# In units of a distribution's `scale`. The offset breaks a tie, so that only one verdict is wrong.
_TIE_OFFSET = 1e-4
_THRESHOLD_EFFECT = 0.35
_COMPARISON_EFFECT = 0.5
_TREE = {"max": [{"id": "left", "min": ["a", "b"]}, {"id": "right", "min": ["c", "d"]}]}


class Problem(NamedTuple):
    design: Json
    boundary: dict[str, float]  # the true means, by arm
    alternative: dict[str, float]


def _build_problem(data: Distribution, design: Json, boundary: list, alternative: list) -> Problem:
    """`boundary` and `alternative` are the arms' offsets from `data.mean`, in units of `scale`."""
    arms = list("abcd"[: len(boundary)])
    means = (
        {arm: data.mean + data.scale * offset for arm, offset in zip(arms, offsets, strict=True)}
        for offsets in (boundary, alternative)
    )
    return Problem({"arms": arms} | design, *means)


def _build_threshold(data: Distribution, sign: int, arm_count: int, **shape: object) -> Problem:
    """With a `sign` of 1 the wrong verdict is `above`, and with -1 it is `below`."""
    design = {"question": {"type": "threshold", "threshold": data.mean, **shape}}
    offsets = -sign * _TIE_OFFSET, sign * _THRESHOLD_EFFECT
    return _build_problem(data, design, *([offset] * arm_count for offset in offsets))


def _build_best_move(data: Distribution) -> Problem:
    design = {"question": {"type": "best_move", "tree": _TREE}, "epsilon": 0.2 * data.scale}
    gap = 0.2 + _TIE_OFFSET
    return _build_problem(data, design, [0, 0.8, gap, 0.8], [0, 0.8, 0.6, 0.8])


def _build_best_arm(data: Distribution, epsilon: float, arm_count: int) -> Problem:
    design = {"question": {"type": "best_arm", "control": "a"}, "epsilon": epsilon * data.scale}
    others = [0] * (arm_count - 1)
    boundary = [epsilon + _TIE_OFFSET, *others]
    return _build_problem(data, design, boundary, [*others, _COMPARISON_EFFECT])


def _build_beats_control(
    data: Distribution, margin: float = 0, arm_count: int = 2, goal: str = "max"
) -> Problem:
    question = {"type": "beats_control", "control": "a", "goal": goal}
    question |= {"margin": margin * data.scale} if margin else {}
    sign = 1 if goal == "max" else -1
    boundary = [0] + [sign * (margin - _TIE_OFFSET)] * (arm_count - 1)
    alternative = [*boundary[:-1], sign * (margin + _COMPARISON_EFFECT)]
    return _build_problem(data, {"question": question}, boundary, alternative)


def _build_none_beats_control(data: Distribution) -> Problem:
    design = _build_beats_control(data).design | {"epsilon": 0.1 * data.scale}
    return _build_problem(data, design, [0, 0.1 + _TIE_OFFSET], [0, 0.1 - _COMPARISON_EFFECT])


def _build_relative_margin(data: Distribution) -> Problem:
    question = {"type": "beats_control", "control": "a", "relative_margin": 0.1}
    margin = 0.1 * abs(data.mean) / data.scale
    offsets = [0, margin - _TIE_OFFSET], [0, margin + _COMPARISON_EFFECT]
    return _build_problem(data, {"question": question}, *offsets)


def _build_best_strategy(data: Distribution) -> Problem:
    """With unit costs, trying the less likely experiment first costs the gap between the two."""
    experiments = [{"id": "a", "cost": 1}, {"id": "b", "cost": 1}]
    structure = {"experiments": experiments, "goal": {"or": ["a", "b"]}}
    design = {"question": {"type": "best_strategy", "structure": structure}}
    design["epsilon"] = 0.3 * data.scale
    return _build_problem(data, design, [0, 0.3 + _TIE_OFFSET], [0, _COMPARISON_EFFECT])


def _build_dose_trial(data: Distribution, question: Json, boundary: list) -> Problem:
    arms = [{"id": "a", "dose": 10}, {"id": "b", "dose": 20}]
    if "control" in question:
        arms[0] = {"id": "a"}
    design = {"question": question, "arms": arms, "safety": {"target": 0.3, "cohort_size": 6}}
    design["stopping"] = {"max_observations": 90}
    return _build_problem(data, design, boundary, [0, 1.0])


def _build_dose_threshold(data: Distribution) -> Problem:
    question = {"type": "threshold", "of": "max", "threshold": data.mean}
    return _build_dose_trial(data, question, [-_TIE_OFFSET] * 2)


QUESTIONS: dict[str, Callable[[Distribution], Problem]] = {
    "threshold-above": partial(_build_threshold, sign=1, arm_count=1, of="max"),
    "threshold-below": partial(_build_threshold, sign=-1, arm_count=1, of="min"),
    "threshold-max-above": partial(_build_threshold, sign=1, arm_count=3, of="max"),
    "threshold-min-below": partial(_build_threshold, sign=-1, arm_count=3, of="min"),
    "threshold-tree-above": partial(_build_threshold, sign=1, arm_count=4, tree=_TREE),
    "threshold-tree-below": partial(_build_threshold, sign=-1, arm_count=4, tree=_TREE),
    "best_move": _build_best_move,
    "best_arm": partial(_build_best_arm, epsilon=0, arm_count=2),
    "best_arm-epsilon": partial(_build_best_arm, epsilon=0.1, arm_count=3),
    "beats_control": _build_beats_control,
    "beats_control-4-arms": partial(_build_beats_control, arm_count=4),
    "beats_control-min": partial(_build_beats_control, goal="min"),
    "beats_control-margin": partial(_build_beats_control, margin=0.2),
    "beats_control-noninferior": partial(_build_beats_control, margin=-0.2),
    "beats_control-relative": _build_relative_margin,
    "beats_control-none": _build_none_beats_control,
    "best_strategy": _build_best_strategy,
    "dose-threshold": _build_dose_threshold,
    "dose-beats_control": partial(
        _build_dose_trial,
        question={"type": "beats_control", "control": "a"},
        boundary=[0, -_TIE_OFFSET],
    ),
}
