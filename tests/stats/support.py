"""Outcome models and sufficient statistics that the statistics tests share."""

import numpy as np

from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats

OUTCOMES = {
    "bernoulli": {"family": "bernoulli"},
    "poisson": {"family": "poisson"},
    "exponential": {"family": "exponential"},
    "gaussian": {"family": "gaussian", "sigma": 1.0},
    "student": {"family": "gaussian"},
    "bounded": {"family": "bounded", "low": 0.0, "high": 1.0},
}


def compute_stats(values):
    """Summarise the last axis directly, without `SufficientStats.merge_with`."""
    values = np.asarray(values, float)
    deviations = values - values.mean(axis=-1, keepdims=True)
    total = values.sum(axis=-1)
    n = np.full_like(total, values.shape[-1])
    return SufficientStats(n, total, (deviations**2).sum(axis=-1), (deviations**3).sum(axis=-1))


def build_observations(*arms):
    """A single run with these statistics for its arms, and no open assignment."""
    return Observations.from_stats(SufficientStats(*np.array(arms, float).T[:, np.newaxis]))
