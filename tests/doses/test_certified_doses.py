"""Certifying that a dose is under the target."""

import numpy as np
import pytest

from murphy.doses.certified_doses import find_certified


def compute_certification_probability(rate, target, delta, patients):
    """Exact, with an evaluation after every patient."""
    uncertified = np.ones(1)
    for n in range(1, patients + 1):
        uncertified = np.convolve(uncertified, [1 - rate, rate])
        uncertified[find_certified(np.full(n + 1, n), np.arange(n + 1), target, delta)] = 0
    return 1 - uncertified.sum()


@pytest.mark.parametrize(("target", "delta"), [(0.1, 0.05), (0.3, 0.05), (0.5, 0.2)])
def test_a_dose_at_the_target_is_rarely_certified_and_a_safe_one_is(target, delta):
    assert compute_certification_probability(target, target, delta, 500) <= delta
    assert compute_certification_probability(target / 3, target, delta, 500) > 0.99


def test_it_takes_14_patients_without_toxicity():
    assert find_certified(np.array([0, 13, 14]), np.zeros(3), 0.3, 0.05).tolist() == [
        False,
        False,
        True,
    ]
