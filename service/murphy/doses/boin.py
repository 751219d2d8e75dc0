"""The Bayesian optimal interval design (BOIN) of Liu and Yuan (2015)."""

from math import log

import numpy as np
from scipy.special import betainc

from murphy.doses.interfaces import NO_DOSE
from murphy.stats.arrays import Array, Bools, Floats, Ints

# The rates that count as clearly too low and clearly too high, as multiples of the target.
_TOO_LOW, _TOO_HIGH = 0.6, 1.4
_MIN_PATIENTS_TO_ELIMINATE = 3
_ELIMINATION_CUTOFF = 0.95
_PRIOR_COUNT = 0.05
# Raises equal estimates slightly with the dose, so a tie goes up below the target and down above.
_TIE_BREAK = 1e-10


def _compute_boundary(low: float, high: float) -> float:
    """The observed rate at which two true rates have the same likelihood."""
    return log((1 - low) / (1 - high)) / log(high * (1 - low) / (low * (1 - high)))


def _fit_isotonic(values: Floats, weights: Floats) -> Floats:
    """Weighted isotonic regression by the max-min formula. SciPy's takes one trial at a time."""
    fitted = np.full(values.shape, -np.inf)
    for first in range(values.shape[-1]):
        weight = weights[..., first:].cumsum(axis=-1)
        total = (weights * values)[..., first:].cumsum(axis=-1)
        means = np.divide(total, weight, out=np.full(total.shape, np.inf), where=weight > 0)
        suffix_minimum = np.minimum.accumulate(means[..., ::-1], axis=-1)[..., ::-1]
        fitted[..., first:] = np.maximum(fitted[..., first:], suffix_minimum)
    return fitted


class Boin:
    def __init__(self, target: float) -> None:
        self.target = target
        # Escalate at an observed rate up to the first, and de-escalate at one over the second.
        self.escalation_rate = _compute_boundary(_TOO_LOW * target, target)
        self.deescalation_rate = _compute_boundary(target, _TOO_HIGH * target)

    def recommend_moves(self, n: Array, y: Array) -> Ints:
        escalates = (n > 0) & (y <= self.escalation_rate * n)
        return escalates.astype(np.int64) - (y > self.deescalation_rate * n)

    def find_overdoses(self, n: Array, y: Array) -> Bools:
        over_target = 1 - betainc(1 + y, 1 + n - y, self.target)
        return (n >= _MIN_PATIENTS_TO_ELIMINATE) & (over_target > _ELIMINATION_CUTOFF)

    def choose_next_dose(self, n: Array, y: Array, current: Ints, closed: Bools) -> Ints:
        """A closed dose is skipped only going down."""
        doses, index = np.arange(n.shape[-1]), np.asarray(current)[..., np.newaxis]
        recommended = index + np.take_along_axis(self.recommend_moves(n, y), index, axis=-1)
        highest = np.where(~closed & (doses <= recommended), doses, NO_DOSE).max(axis=-1)
        # The lowest open dose cannot de-escalate, and is kept until it is eliminated.
        may_stay = ~np.take_along_axis(closed, index, axis=-1)[..., 0]
        return np.where((highest == NO_DOSE) & may_stay, current, highest)

    def select_dose(self, n: Array, y: Array, closed: Bools) -> tuple[Ints, Floats]:
        """Among the tried, open doses, by isotonic estimates."""
        eligible = (n > 0) & ~closed
        toxic, nontoxic = y + _PRIOR_COUNT, n - y + _PRIOR_COUNT
        patients = toxic + nontoxic
        precision = patients**2 * (patients + 1) / (toxic * nontoxic)
        fitted = _fit_isotonic(toxic / patients, precision * eligible)
        estimates = np.where(eligible, fitted, np.nan)
        distances = abs(estimates + _TIE_BREAK * eligible.cumsum(axis=-1) - self.target)
        nearest = np.where(eligible, distances, np.inf).argmin(axis=-1)
        return np.where(eligible.any(axis=-1), nearest, NO_DOSE), estimates
