from functools import reduce

import numpy as np
import pytest
from scipy import stats

from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import compute_stats

VALUES = np.random.default_rng(1).exponential(size=300)


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("parts", [1, 7, 300])
def test_merged_stats_match_scipy(parts, offset):
    merged = reduce(
        SufficientStats.merge_with,
        map(compute_stats, np.array_split(VALUES + offset, parts)),
        SufficientStats(0, 0),
    )
    assert merged.n == 300
    assert merged.mean == pytest.approx(VALUES.mean() + offset, rel=1e-14)
    assert merged.m2 / 300 == pytest.approx(np.var(VALUES), rel=1e-6)
    assert merged.m3 / 300 == pytest.approx(stats.moment(VALUES, 3), rel=1e-6)


@pytest.mark.parametrize("split_index", [1, 100, 299])
def test_subtracting_a_subset_leaves_the_other_outcomes(split_index):
    remainder = compute_stats(VALUES).subtract_subset(compute_stats(VALUES[:split_index]))
    np.testing.assert_allclose(remainder, compute_stats(VALUES[split_index:]), atol=1e-8)


def test_add_at_changes_only_its_cell():
    table = SufficientStats.zeros(1, 2)
    for value in VALUES:
        table.add_at((0, 1), SufficientStats(1.0, value))
    np.testing.assert_allclose(table.select_at((0, 1)), compute_stats(VALUES))
    assert table.select_at((0, 0)) == (0, 0, 0, 0)
