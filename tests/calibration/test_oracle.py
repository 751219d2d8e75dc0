"""The benchmark's scenarios and flags mean what they claim to."""

import numpy as np
import pytest

from benchmarks.calibration import distributions
from benchmarks.calibration.measurement import Estimate
from benchmarks.calibration.oracle import is_verdict_wrong
from benchmarks.calibration.questions import QUESTIONS

DISTRIBUTIONS = [
    each for each in vars(distributions).values() if isinstance(each, distributions.Distribution)
]


@pytest.mark.parametrize("data", DISTRIBUTIONS, ids=lambda data: data.name)
def test_samples_have_the_requested_mean(data):
    expected = data.mean + data.scale / 2
    values = data.draw_values(np.random.default_rng(1), np.full(400_000, expected))
    assert abs(values.mean() - expected) < 4 * values.std() / len(values) ** 0.5


@pytest.mark.parametrize(
    ("question", "wrong", "correct"),
    [
        ("threshold-above", ("above", None), ("below", None)),
        ("threshold-tree-below", ("below", None), ("above", None)),
        ("best_move", ("winner", "left"), ("winner", "right")),
        ("best_arm-epsilon", ("winner", "c"), ("winner", "a")),
        ("beats_control-min", ("beats_control", "b"), ("none_beats_control", None)),
        ("beats_control-margin", ("beats_control", "b"), ("none_beats_control", None)),
        ("beats_control-relative", ("beats_control", "b"), ("none_beats_control", None)),
        ("beats_control-none", ("none_beats_control", None), ("beats_control", "b")),
    ],
)
def test_only_one_verdict_is_wrong_at_the_boundary(question, wrong, correct):
    design, means, _ = QUESTIONS[question](distributions.NEGATIVE)
    decisions = ({"verdict": verdict, "arm": arm} for verdict, arm in (wrong, correct))
    assert [is_verdict_wrong(design, means, each) for each in decisions] == [True, False]


def test_rates_are_flagged_beyond_two_standard_errors():
    assert [Estimate(rate, 0, 100).exceeds_rate(0.05) for rate in (0.09, 0.1)] == [False, True]
    assert [Estimate(rate, 0, 100).falls_below_rate(0.9) for rate in (0.85, 0.83)] == [False, True]
