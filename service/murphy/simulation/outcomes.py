"""Simulated outcomes, as quantiles of each family."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, pdtrik

from murphy.stats.arrays import Floats, Ints
from murphy.stats.families import Exponential, Family, Gaussian, Poisson, Student


class DiscreteOutcomes(NamedTuple):
    """A stationary distribution on a few values, so that a batch can be drawn as counts."""

    values: Floats
    probabilities: Floats  # (arms, values)

    @classmethod
    def from_bounds(cls, family: Family, means: Floats) -> DiscreteOutcomes:
        high = (means - family.low) / (family.high - family.low)
        return cls(np.array([family.low, family.high], float), np.stack([1 - high, high], axis=-1))

    def compute_outcomes(self, arms: Ints, uniforms: Floats) -> Floats:
        tail_probabilities = self.probabilities[:, :0:-1].cumsum(axis=-1)
        return self.values[(uniforms[..., np.newaxis] < tail_probabilities[arms]).sum(axis=-1)]

    def draw_counts(self, shares: Floats, size: int, generator: np.random.Generator) -> Ints:
        """For `size` independent draws from each run's shares: (runs, arms, values)."""
        cells = (shares[..., np.newaxis] * self.probabilities).reshape(len(shares), -1)
        counts = generator.multinomial(size, cells / cells.sum(axis=-1, keepdims=True))
        return counts.reshape(len(shares), *self.probabilities.shape)


def compute_outcomes(family: Family, means: Floats, uniforms: Floats) -> Floats:
    """Bounded outcomes take only the two bounds, the worst case. An unknown σ is 1."""
    match family:
        case Gaussian():
            return means + family.sigma * ndtri(uniforms)
        case Student():
            return means + ndtri(uniforms)
        case Poisson():
            return np.ceil(np.nan_to_num(pdtrik(uniforms, means)))
        case Exponential():
            return -means * np.log(uniforms)
        case _:
            high = family.low + uniforms * (family.high - family.low) < means
            return np.where(high, family.high, family.low)


def compute_outcomes_with_sigma(
    family: Family, sigma: float, means: Floats, uniforms: Floats
) -> Floats:
    """For the families that do not fix the variance: beta if bounded, and otherwise normal."""
    if not family.is_bounded:
        return compute_outcomes(Gaussian(sigma), means, uniforms)
    width = family.high - family.low
    share = (means - family.low) / width
    weight = share * (1 - share) * (width / sigma) ** 2 - 1
    return family.low + width * betaincinv(share * weight, (1 - share) * weight, uniforms)
