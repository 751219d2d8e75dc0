"""BOIN's rules. Reference figures are output of the R package BOIN 2.7.2 (Yuan and Liu)."""

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from murphy.doses import history
from murphy.doses.boin import Boin
from murphy.doses.interfaces import NO_DOSE
from murphy.doses.protocol import TrialPosition, tabulate_boundaries


def replay_history(text, doses=5, target=0.3):
    return TrialPosition.from_history(Boin(target), doses, history.parse_history(text, doses, []))


def select_dose(n, y):
    return Boin(0.3).select_dose(np.array(n), np.array(y), np.zeros(len(n), bool))


def test_the_boundaries():
    design = Boin(0.3)
    rates = design.escalation_rate, design.deescalation_rate
    assert rates == pytest.approx((0.2364907, 0.3585195), abs=5e-8)
    by_cohort = list(tabulate_boundaries(design, 12))[2::3]
    assert by_cohort == [(3, 0, 2, 3), (6, 1, 3, 4), (9, 2, 4, 5), (12, 2, 5, 7)]


def test_two_patients_never_eliminate_a_dose():
    assert list(tabulate_boundaries(Boin(0.2), 3))[1:] == [(2, 0, 1, None), (3, 0, 1, 2)]


def test_the_dose_after_each_cohort():
    text = "1NNN 2NNN 3NTT 2NTN 3NNN 3NNN 4TTT 3NTN 3NNT 3TNN"
    doses = [replay_history(text[:end]).next_dose + 1 for end in range(4, len(text) + 1, 5)]
    assert doses == [2, 3, 2, 3, 3, 4, 3, 3, 3, 3]


@pytest.mark.parametrize(
    ("text", "doses", "target", "expected"),
    [
        ("", 3, 0.3, 0),
        ("2TTT 1NNN", 3, 0.25, 0),
        ("3NTT 3NTT 2TTT", 5, 0.3, 0),
        ("1NTT", 3, 0.3, 0),
        ("1NNN 2NNN", 2, 0.3, 1),
        ("1TTT", 3, 0.3, NO_DOSE),
        ("1TTT 1NNNNNNNNN", 3, 0.3, NO_DOSE),
    ],
)
def test_moves_at_the_edges(text, doses, target, expected):
    assert replay_history(text, doses, target).next_dose == expected


def test_a_closed_dose_is_skipped_only_when_deescalating():
    n, closed = np.array([[3, 0, 0], [3, 0, 3]]), np.array([[False, True, False]] * 2)
    y = np.array([[0, 0, 0], [0, 0, 2]])
    assert Boin(0.3).choose_next_dose(n, y, np.array([0, 2]), closed).tolist() == [0, 0]


def test_a_selection_and_its_estimates():
    dose, estimates = select_dose([3, 3, 15, 9, 0], [0, 0, 4, 4, 0])
    assert dose == 2
    assert estimates == pytest.approx([0.02, 0.02, 0.27, 0.45, np.nan], abs=0.005, nan_ok=True)


@pytest.mark.parametrize(("y", "dose"), [([0, 0, 0], 2), ([2, 2, 2], 0), ([3, 2, 0], 2)])
def test_ties_go_up_below_the_target_and_down_above_it(y, dose):
    assert select_dose([6, 6, 6], y)[0] == dose


def test_estimates_match_scipy_around_untried_and_closed_doses():
    generator = np.random.default_rng(1)
    n = 3 * generator.integers(0, 4, (300, 5))
    y, closed = generator.binomial(n, 0.3), generator.random(n.shape) < 0.3
    doses, estimates = Boin(0.3).select_dose(n, y, closed)
    eligible = (n > 0) & ~closed
    rates = (y + 0.05) / (n + 0.1)
    weights = (n + 1.1) / (rates * (1 - rates))
    assert (np.isnan(estimates) == ~eligible).all()
    assert ((doses == NO_DOSE) == ~eligible.any(axis=1)).all()
    for run in np.flatnonzero(eligible.any(axis=1)):
        cells = run, eligible[run]
        fitted = isotonic_regression(rates[cells], weights=weights[cells]).x
        assert estimates[cells] == pytest.approx(fitted)
        assert abs(estimates[run, doses[run]] - 0.3) == pytest.approx(abs(fitted - 0.3).min())
