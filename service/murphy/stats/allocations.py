"""Allocation probabilities of the arms. None of them can affect the error bound.

Arrays have the shape (runs, arms), and higher means are better.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr

from murphy.stats.arrays import Bools, Floats, Ints

# Split evenly over the active arms, so that an arm with poor early outcomes recovers quickly.
_UNIFORM_SHARE = 0.2
# Comparing with a likely runner-up wastes power, so only arms near the leader get weight.
_COMPARATOR_POWER = 6.0
# Keeps the weight of every active arm positive.
_MIN_LOG_WEIGHT = -30.0


class Estimates(NamedTuple):
    means: Floats
    variances: Floats  # of those means

    def compute_log_win_probability(self, arm: Ints, margin: Floats | float = 0.0) -> Floats:
        """ln P(each mean exceeds the mean of its run's `arm` by more than `margin`)."""
        mean, variance = (np.take_along_axis(field, arm[:, np.newaxis], -1) for field in self)
        return log_ndtr((self.means - mean - margin) / np.sqrt(self.variances + variance))


def _normalize(weights: Floats) -> Floats:
    total = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(total > 0, total, 1)


def _normalize_log_weights(log_weights: Floats, mask: Bools) -> Floats:
    largest = np.where(mask, log_weights, -np.inf).max(axis=-1, keepdims=True)
    return _normalize(mask * np.exp(np.clip(log_weights - largest, _MIN_LOG_WEIGHT, 0)))


def compute_allocation(baseline: Ints, log_probs: Floats, rivals: Bools, active: Bools) -> Floats:
    """Weight `rivals` by their win probabilities, and `baseline` by the L2 norm of those."""
    is_baseline = np.arange(active.shape[-1]) == baseline[:, np.newaxis]
    weights = _normalize_log_weights(log_probs, rivals & ~is_baseline)
    norm = np.linalg.norm(weights, axis=-1, keepdims=True)
    focused = _normalize(np.where(is_baseline, np.where(norm > 0, norm, 1), weights))
    return (1 - _UNIFORM_SHARE) * focused + _UNIFORM_SHARE * _normalize(
        1.0 * (active | is_baseline)
    )


def compute_comparator_weights(log_probs: Floats, probabilities: Floats, active: Bools) -> Floats:
    """Weights on the arms that are likely to be best, and are drawn often enough to measure."""
    return probabilities * _normalize_log_weights(_COMPARATOR_POWER * log_probs, active)


def apply_min_shares(probabilities: Floats, min_shares: Floats) -> Floats:
    """Raise each arm to its minimum share, scaling down the other arms' excess over theirs."""
    return min_shares + max(1 - min_shares.sum(), 0) * _normalize(
        np.maximum(probabilities - min_shares, 0)
    )
