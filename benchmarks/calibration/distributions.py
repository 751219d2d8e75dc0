"""Outcome distributions: the family that a design declares, and what the data really follows."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass
from math import exp, sqrt

import numpy as np
from numpy.random import Generator

from murphy.json_values import Json

type Sampler = Callable[[Generator, np.ndarray], np.ndarray]
# From the elapsed fraction of the horizon and the day's index to an offset in [-1, 0].
type Drift = Callable[[np.ndarray, int], np.ndarray | float]

_WEEKDAY_OFFSETS = (-0.3, -0.2, -0.1, 0.0, -0.3, -1.0, -0.9)
DRIFTS: dict[str, Drift] = {
    "drift": lambda fraction, day: np.minimum(fraction, 1.0) - 1.0,
    "weekday": lambda fraction, day: _WEEKDAY_OFFSETS[day % 7],
}


@dataclass(frozen=True)
class Distribution:
    name: str
    outcome: Json  # the design's `outcome`
    mean: float
    scale: float  # the unit of effects and drift: the standard deviation of the clean data
    draw_values: Sampler  # one value for each true mean
    clean: Distribution | None = None  # None if this distribution follows the declared family
    drift: Drift | None = None

    def add_drift(self, kind: str) -> Distribution:
        """All arms get the same offset, of up to half of `scale`, so lifts are constant."""
        name = f"{self.name}+{kind}"
        return replace(self, name=name, clean=self.clean or self, drift=DRIFTS[kind])

    def compute_offsets(self, fraction: np.ndarray, day: int) -> np.ndarray:
        offsets = np.zeros(len(fraction))
        return offsets + self.drift(fraction, day) * self.scale / 2 if self.drift else offsets

    def derive_variant(self, suffix: str, draw_values: Sampler) -> Distribution:
        return replace(self, name=f"{self.name}+{suffix}", draw_values=draw_values, clean=self)


def build_bernoulli(rate: float, name: str) -> Distribution:
    def draw_values(rng, means):
        return (rng.random(len(means)) < means).astype(float)

    return Distribution(name, {"family": "bernoulli"}, rate, sqrt(rate * (1 - rate)), draw_values)


def build_normal(name: str, mean: float, deviation: float, **outcome: float) -> Distribution:
    outcome = {"family": "gaussian", **outcome}
    return Distribution(name, outcome, mean, deviation, lambda rng, m: rng.normal(m, deviation))


def _build_negative_binomial(shape: float) -> Sampler:
    """The variance is mean + mean² / shape."""
    return lambda rng, means: rng.poisson(rng.gamma(shape, means / shape)).astype(float)


def _inflate_zeros(draw_values: Sampler, nonzero_share: float) -> Sampler:
    return lambda rng, means: (
        draw_values(rng, means / nonzero_share) * (rng.random(len(means)) < nonzero_share)
    )


def _build_lognormal(sigma: float) -> Sampler:
    return lambda rng, means: means * rng.lognormal(-(sigma**2) / 2, sigma, len(means))


def _draw_revenue(rng: Generator, means: np.ndarray) -> np.ndarray:
    """10% of users buy, and 2% of purchases are 50 times as large: half of all revenue."""
    multipliers = np.where(rng.random(len(means)) < 0.02, 50.0, 1.0) / 1.98
    return _inflate_zeros(_build_lognormal(0.5), 0.1)(rng, means) * multipliers


def _build_heavy_tailed(name: str, variation: float, draw_values: Sampler) -> Distribution:
    """`variation` is the coefficient of variation. The clean data is normal, with the same one."""
    clean = build_normal(f"gaussian-sd{10 * variation:.0f}", 10.0, 10 * variation)
    return replace(clean, name=f"gaussian+{name}", draw_values=draw_values, clean=clean)


def _draw_spend(rng: Generator, means: np.ndarray) -> np.ndarray:
    """Purchases are 499 × Beta(0.55, 1.77): mean 118, standard deviation 116.

    At means of 0.65 and 1.42, 0.55% and 1.2% of values are non-zero, and their standard
    deviations are 12.3 and 18.1. Hillstrom's e-mail test has 11.6 and 17.8.
    """
    is_purchase = rng.random(len(means)) < means / (499 * 0.55 / 2.32)
    values = np.zeros(len(means))
    values[is_purchase] = 499 * rng.beta(0.55, 1.77, is_purchase.sum())
    return values


def _draw_scores(rng: Generator, means: np.ndarray) -> np.ndarray:
    return 10 * rng.beta(0.3 * means, 0.3 * (10 - means))


BERNOULLI = build_bernoulli(0.3, "bernoulli")
BERNOULLI_RARE = build_bernoulli(0.05, "bernoulli-rare")
GAUSSIAN = build_normal("gaussian", 5.0, 1.0)
SIGMA = build_normal("sigma", 5.0, 1.0, sigma=1)
POISSON = Distribution(
    "poisson", {"family": "poisson"}, 2.0, sqrt(2), lambda rng, m: rng.poisson(m).astype(float)
)
EXPONENTIAL = Distribution(
    "exponential", {"family": "exponential"}, 2.0, 2.0, lambda rng, m: rng.exponential(m)
)
BOUNDED = Distribution(
    "bounded", {"family": "bounded", "low": 0, "high": 10}, 4.0, sqrt(6), _draw_scores
)
CLEAN = (BERNOULLI, GAUSSIAN, SIGMA, POISSON, EXPONENTIAL, BOUNDED)

OVERDISPERSED_MILD = POISSON.derive_variant("overdispersed-mild", _build_negative_binomial(4))
OVERDISPERSED = POISSON.derive_variant("overdispersed-severe", _build_negative_binomial(0.25))
POISSON_ZEROS = POISSON.derive_variant("zeros", _inflate_zeros(POISSON.draw_values, 0.4))
EXPONENTIAL_ZEROS = EXPONENTIAL.derive_variant(
    "zeros", _inflate_zeros(EXPONENTIAL.draw_values, 0.3)
)
EXPONENTIAL_LOGNORMAL = EXPONENTIAL.derive_variant("lognormal2", _build_lognormal(2))
LOGNORMAL_1 = _build_heavy_tailed("lognormal1", sqrt(exp(1) - 1), _build_lognormal(1))
LOGNORMAL_2 = _build_heavy_tailed("lognormal2", sqrt(exp(4) - 1), _build_lognormal(2))
REVENUE = _build_heavy_tailed("revenue", 12.9, _draw_revenue)
SIGMA_WRONG_MILD = SIGMA.derive_variant("wrong1.5", lambda rng, means: rng.normal(means, 1.5))
SIGMA_WRONG = SIGMA.derive_variant("wrong3", lambda rng, means: rng.normal(means, 3))
NEGATIVE = replace(GAUSSIAN, name="gaussian+negative", mean=-10.0, clean=GAUSSIAN)
HUGE = replace(GAUSSIAN, name="gaussian+huge", mean=1e9, clean=GAUSSIAN)
SIGMA_NEGATIVE = replace(SIGMA, name="sigma+negative", mean=-10.0, clean=SIGMA)
SIGMA_HUGE = replace(SIGMA, name="sigma+huge", mean=1e9, clean=SIGMA)
SPEND = Distribution("spend", {"family": "bounded", "low": 0, "high": 499}, 0.65, 12.3, _draw_spend)
