"""Tests of whether events, such as voids and late outcomes, affect the arms equally."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, betaln, chdtri, xlogy

from murphy.stats.arrays import Bools, Floats, Ints

# Of a test whose only effect is to delay a verdict.
_SUSPICION_LEVEL = 0.05
# In standard errors of the comparison. A few stray late outcomes must not hold a large test.
_NEGLIGIBLE_BIAS = 0.25


def is_disproportionate(counts: Ints, sizes: Floats) -> bool:
    """An exact binomial test of each arm's count against its share of `sizes`."""
    total, shares = counts.sum(), sizes / sizes.sum()
    tails = np.minimum(bdtr(counts, total, shares), bdtr(total - counts, total, 1 - shares))
    return bool(tails.min() < _SUSPICION_LEVEL / len(counts))


class LatenessCounts(NamedTuple):
    """By arm. The hypothesis is that late and on-time outcomes split alike between the arms."""

    late: Floats
    on_time: Floats

    def _build_tables(self) -> Floats:
        """Each arm against the others. The shape is (late or on time, arm or others, arms)."""
        counts = np.array(self)
        return np.stack([counts, counts.sum(axis=1, keepdims=True) - counts], axis=1)

    def compute_log_e_values(self) -> Floats:
        """Universal inference: a Jeffreys mixture for each row, over the best common share.

        Each is below a martingale, in whichever order late and on-time outcomes are counted.
        """
        tables = self._build_tables()
        mixtures = betaln(tables[:, 0] + 0.5, tables[:, 1] + 0.5) - betaln(0.5, 0.5)
        return mixtures.sum(axis=0) - _maximize_log_likelihood(tables.sum(axis=0))

    def find_suspicious_arms(self) -> Bools:
        """A fixed-size likelihood ratio test, where the difference is large enough to matter."""
        tables = self._build_tables()
        separate = sum(map(_maximize_log_likelihood, tables))
        statistic = 2 * (separate - _maximize_log_likelihood(tables.sum(axis=0)))
        # With two arms, both tables are the same test.
        test_count = len(self.late) if len(self.late) > 2 else 1
        totals = self.late + self.on_time
        shares = totals / totals.sum()
        excess = self.late - shares * self.late.sum()
        standard_error = np.sqrt(totals * (1 - shares))
        is_material = np.abs(excess) > _NEGLIGIBLE_BIAS * standard_error
        return is_material & (statistic > chdtri(1, _SUSPICION_LEVEL / test_count))


def _maximize_log_likelihood(counts: Floats) -> Floats:
    """Of a binomial sample. The first axis has its successes and failures."""
    return xlogy(counts, counts / np.maximum(counts.sum(axis=0), 1e-300)).sum(axis=0)
