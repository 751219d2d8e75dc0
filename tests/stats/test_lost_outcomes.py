"""Lost outcomes of unknown σ, against the outcomes that were lost."""

import numpy as np
import pytest
from scipy import special, stats

from murphy.stats.arrays import ABOVE, BELOW
from murphy.stats.evidence import Mixture
from murphy.stats.families import Student
from murphy.stats.observations import Observations, compute_skip_cost
from murphy.stats.stopping import compute_log_threshold
from murphy.stats.sufficient_stats import SufficientStats
from tests.stats.support import compute_stats

BETS = Mixture(Student(), 0.0).bets


@pytest.mark.parametrize("side", [BELOW, ABOVE])
@pytest.mark.parametrize(("seen", "lost"), [(200, 1), (300, 3), (2000, 20)])
def test_the_bound_holds_for_the_worst_values_that_are_not_too_rare(seen, lost, side):
    rarity, values = 5.0, side * np.random.default_rng(1).normal(0.5, 1, seen)
    summary = compute_stats(values)
    bound = Student().compute_log_wealth_with_losses(summary, lost, rarity, 0.0, side, BETS)
    assert bound.max() > 3
    for count in (1, lost):
        sets = special.comb(seen + count, count) * seen * (seen + 1) * count * (count + 1)
        share = stats.beta.isf(np.exp(-rarity) / sets, count / 2, seen / 2)
        worst = -side * np.sqrt(share / (1 - share) * (values**2).sum() / count)
        merged = summary.merge_with(SufficientStats(count, count * worst))
        assert (bound <= Student().compute_log_wealth(merged, 0.0, side, BETS)).all()


def is_rejected(seen, lost):
    observed = Observations.from_stats(seen)._replace(
        lost=lost, lost_surcharge=lost * compute_skip_cost(1)
    )
    evidence = Mixture(Student(), 0.0).compute_evidence_by_time(observed, 0.0, ABOVE)
    return evidence[0] >= compute_log_threshold(0.05)


@pytest.mark.parametrize("lost", [5, 50])
def test_losing_the_lowest_values_causes_no_rejection(lost):
    retained = np.sort(np.random.default_rng(1).normal(size=(1, 400, 500)))[..., lost:]
    n = np.full((1, 400), 500.0 - lost)
    seen = SufficientStats(n, retained.sum(axis=-1), n * retained.var(axis=-1), 0 * n)
    assert not is_rejected(seen, 0 * n + lost).any()
    assert is_rejected(seen, 0 * n).any()


def test_three_losses_cost_a_modest_effect_about_twice_the_outcomes():
    n = np.array([[250.0, 270.0, 550.0]])
    seen = SufficientStats(n, 0.2 * n, n - 1, 0 * n)
    assert is_rejected(seen, np.array([[0.0, 0.0, 3.0]])).tolist() == [[False, True, True]]
