"""Sufficient statistics of outcomes, which can be merged and subtracted."""

from typing import Any, NamedTuple, Self

import numpy as np


class SufficientStats(NamedTuple):
    """Count, sum, and the sums of squared and cubed deviations from the mean.

    The fields are all floats, or all arrays of one shape.
    """

    n: Any
    total: Any
    m2: Any = 0.0
    m3: Any = 0.0

    @classmethod
    def zeros(cls, *shape: int) -> Self:
        return cls(*np.zeros((4, *shape)))

    @property
    def mean(self) -> Any:
        """Zero where there are no outcomes."""
        return self.total / (self.n + (self.n == 0.0))

    def count_unmeasured(self) -> Any:
        """The degrees of freedom that each group lacks, if its variance was not reported."""
        return (self.n - 1) * ((self.n > 1) & (self.total != 0) & (self.m2 == 0))

    def merge_with(self, other: SufficientStats) -> SufficientStats:
        """The pairwise update of central moments, which keeps its precision far from zero."""
        n = self.n + other.n
        divisor = n + (n == 0)
        shift = other.mean - self.mean
        between = shift * shift * self.n * other.n / divisor
        skew = between * (self.n - other.n) + 3 * (self.n * other.m2 - other.n * self.m2)
        return SufficientStats(
            n,
            self.total + other.total,
            self.m2 + other.m2 + between,
            self.m3 + other.m3 + shift * skew / divisor,
        )

    def subtract_subset(self, subset: SufficientStats) -> SufficientStats:
        """The statistics that, merged with `subset`, give these."""
        rest = SufficientStats(self.n - subset.n, self.total - subset.total)
        rest = rest._replace(m2=self.m2 - subset.merge_with(rest).m2)
        return rest._replace(m3=self.m3 - subset.merge_with(rest).m3)

    def select_at(self, index: Any) -> SufficientStats:
        return SufficientStats(self.n[index], self.total[index], self.m2[index], self.m3[index])

    def add_at(self, index: Any, other: SufficientStats) -> None:
        """Add in place. `index` must not repeat a cell."""
        for field, value in zip(self, self.select_at(index).merge_with(other), strict=True):
            field[index] = value

    def subtract_at(self, index: Any, subset: SufficientStats) -> None:
        """In place, for one cell."""
        rest = self.select_at(index).subtract_subset(subset)
        # Rounding must leave neither a residue of the last outcome nor a negative variance.
        rest = rest._replace(m2=max(rest.m2, 0.0)) if rest.n else SufficientStats(0.0, 0.0)
        for field, value in zip(self, rest, strict=True):
            field[index] = value
