"""Comparisons between randomly assigned arms, whose mean does not depend on the base rate.

Under one allocation, a contrast scores an outcome y as z = slope·(y − centre) + tilt·centre +
intercept. Over the draw of the arm, slope − tilt has mean zero, so any centre gives the same E z.
Outcomes are oriented so that higher is better. A row is one allocation.
"""

from typing import NamedTuple, Protocol

import numpy as np

from murphy.stats.arrays import TINY, Array, Floats, Ints


class Coefficients(NamedTuple):
    """Of the score z, for each outcome group and contrast."""

    slope: Floats
    tilt: Floats
    intercept: Floats

    def compute_score(self, y: Array, centre: Floats) -> Floats:
        return self.slope * (y - centre) + self.tilt * centre + self.intercept


class Contrasts(Protocol):
    def get_coefficients(self, rows: Ints, arms: Ints) -> Coefficients: ...

    def compute_max_loss(self, centre: Floats) -> Floats:
        """The maximum of −z for y in [0, 1]: (rows, contrasts, bets) from (rows, 1, bets)."""


class OneVsRestContrasts:
    """For each arm: a weighted mean of the other arms, minus this one. E z = h·(w·μ − μ_arm)."""

    def __init__(self, probabilities: Floats, comparator: Floats) -> None:
        drawn = probabilities > 0
        inverse = drawn / np.where(drawn, probabilities, 1)
        identity = np.eye(probabilities.shape[-1])
        weights = (comparator * drawn)[:, np.newaxis] * (1 - identity)
        total = weights.sum(axis=-1)
        weights /= np.maximum(total, TINY)[..., np.newaxis]
        variance = inverse + (weights**2 * inverse[:, np.newaxis]).sum(axis=-1)
        precision = (drawn & (total > 0)) / np.maximum(variance, 1)
        self.slopes = precision[..., np.newaxis] * (weights - identity) * inverse[:, np.newaxis]

    def get_coefficients(self, rows: Ints, arms: Ints) -> Coefficients:
        slopes = self.slopes[rows, :, arms]
        zeros = np.zeros((len(rows), 1))
        return Coefficients(slopes, zeros, zeros)

    def compute_max_loss(self, centre: Floats) -> Floats:
        return np.maximum(
            self.slopes.max(axis=-1, keepdims=True) * centre,
            self.slopes.min(axis=-1, keepdims=True) * (centre - 1),
        )


class PairwiseContrasts:
    """E z = sign·h·(μ_first − gain·μ_second − margin), or 0 unless both arms can be drawn.

    `first` and `second` broadcast to (rows, contrasts); a negative `first` is an unused column.
    """

    def __init__(
        self,
        probabilities: Floats,
        first: Ints,
        second: Ints,
        margin: float = 0.0,
        gain: float = 1.0,
        sign: int = 1,
    ) -> None:
        rows = np.arange(len(probabilities))[:, np.newaxis]
        _, self.first, self.second = np.broadcast_arrays(rows, first, second)
        p_first, p_second = probabilities[rows, self.first], probabilities[rows, self.second]
        used = (self.first >= 0) & (self.first != self.second) & (p_first > 0) & (p_second > 0)
        p_pair = np.where(used, p_first + p_second, np.inf)
        self.precision = p_first * p_second / p_pair
        self.first_slope = sign * p_second / p_pair
        self.second_slope = -sign * gain * p_first / p_pair
        # The two arms split the correction for `gain` and `margin` so as to minimise variance.
        correction = -sign * self.precision / p_pair
        self.tilt, self.intercept = (gain - 1) * correction, margin * correction

    def get_coefficients(self, rows: Ints, arms: Ints) -> Coefficients:
        # One allocation's row broadcasts over all its groups, without a copy.
        index = rows if len(self.first) > 1 else slice(None)
        is_first = self.first[index] == arms[:, np.newaxis]
        is_second = self.second[index] == arms[:, np.newaxis]
        slopes = is_first * self.first_slope[index] + is_second * self.second_slope[index]
        either = is_first | is_second
        return Coefficients(slopes, either * self.tilt[index], either * self.intercept[index])

    def compute_max_loss(self, centre: Floats) -> Floats:
        first, second = self.first_slope[..., np.newaxis], self.second_slope[..., np.newaxis]
        at_zero = np.maximum(first, second) * centre
        at_one = np.minimum(first, second) * (centre - 1)
        shift = self.tilt[..., np.newaxis] * centre + self.intercept[..., np.newaxis]
        return np.maximum(at_zero, at_one) - shift
