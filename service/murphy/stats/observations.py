"""A test's sufficient statistics, with the counts of its open and lost assignments."""

from typing import Any, NamedTuple, Self

import numpy as np

from murphy.stats.arrays import Bools, Floats
from murphy.stats.sufficient_stats import SufficientStats

# The share of δ reserved for evaluating despite open assignments (docs/guarantees.md).
SKIP_BUDGET = 0.01


def compute_skip_cost(position: Any) -> Any:
    """The log e-value penalty for evaluating without the outcome at `position` (from 1)."""
    return np.log(position * (position + 1.0) / SKIP_BUDGET)


class Observations(NamedTuple):
    """Arrays of shape (runs, arms)."""

    seen: SufficientStats  # every outcome received
    prefix: SufficientStats  # the outcomes of the assignments before the test's first open one
    open: Floats  # the number of open assignments
    surcharge: Floats  # the sum of their skip costs
    lost: Floats  # the number of assignments whose values will never be known
    lost_surcharge: Floats

    @classmethod
    def zeros(cls, runs: int, arms: int) -> Self:
        seen, prefix = SufficientStats.zeros(runs, arms), SufficientStats.zeros(runs, arms)
        return cls(seen, prefix, *np.zeros((4, runs, arms)))

    @classmethod
    def from_stats(cls, seen: SufficientStats) -> Self:
        """With no assignment open or lost."""
        zeros = np.zeros_like(seen.n)
        return cls(seen, seen, zeros, zeros, zeros, zeros)

    def drop_losses(self) -> Self:
        zeros = np.zeros_like(self.lost)
        return self._replace(lost=zeros, lost_surcharge=zeros.copy())

    @property
    def is_complete(self) -> bool:
        return not np.count_nonzero(self.open)

    @property
    def has_losses(self) -> bool:
        return bool(np.count_nonzero(self.lost))

    @property
    def has_distinct_values(self) -> Bools:
        """Whether each run has seen two different values."""
        varied = (self.seen.m2 > 0.0).any(axis=-1)
        if varied.all():
            return varied
        means, has_outcomes = self.seen.mean, self.seen.n > 0
        highest = np.where(has_outcomes, means, -np.inf).max(axis=-1)
        return varied | (has_outcomes & (means < highest[..., None])).any(axis=-1)

    def select_at(self, index: Any) -> Observations:
        counts = (field[index] for field in self[2:])
        return Observations(self.seen.select_at(index), self.prefix.select_at(index), *counts)
