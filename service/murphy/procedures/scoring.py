"""Scoring outcomes under the allocations that they were drawn from (docs/ab-guarantees.md).

Scores add, and hold under drift. Whoever runs a test sums them into state["scores"] for all
outcomes, into state["prefix_scores"] for the settled prefix, and into state["lost_scores"].
"""

from collections.abc import Callable, Hashable
from functools import partial
from math import log
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from murphy.procedures.comparison import ComparisonHypotheses, Lifts
from murphy.procedures.interfaces import ProcedureState
from murphy.stats import betting
from murphy.stats.arrays import ABOVE, Bools, Floats, Ints
from murphy.stats.betting import MOMENT_COUNT, BetMixture, OutcomeGroups, Scale
from murphy.stats.checked_families import MIN_NORMAL_OUTCOMES
from murphy.stats.contrasts import Contrasts, PairwiseContrasts
from murphy.stats.families import Bernoulli, Student
from murphy.stats.observations import Observations
from murphy.stats.stopping import compute_log_threshold
from murphy.stats.sufficient_stats import SufficientStats

OPENING_OUTCOMES = 20
RATE_VARIANCE = 0.25
# Scoring this many groups one by one costs less than merging them.
_MAX_UNMERGED_GROUPS = 8
# Each takes up to a megabyte.
_CACHED_ALLOCATIONS = 16
_INTERVAL_BETS = 0.8 * 2.0 ** -np.arange(16)
_INTERVAL_WEIGHTS = 1 / (np.arange(16) + 2.0) / (1 / (np.arange(16) + 2.0)).sum()
_NO_SURCHARGE = np.zeros((1, 1, 1))

type ScoreFunction = Callable[[OutcomeGroups], Floats]


class ScoreBlock(NamedTuple):
    """Adjacent score columns: contrasts of one kind, and the bets on each."""

    size: int
    bets: BetMixture
    build_contrasts: Callable[[ProcedureState], Contrasts]  # from allocations' parameters


def get_cache_key(scorer: Scorer, parameters: ProcedureState) -> Hashable:
    return scorer, *(array.tobytes() for array in parameters.values())


@cached(LRUCache(_CACHED_ALLOCATIONS), get_cache_key, Lock())
def _get_cached_functions(scorer: Scorer, parameters: ProcedureState) -> list[ScoreFunction]:
    """A live test scores many reports under each allocation."""
    return scorer.build_functions({name: array.copy() for name, array in parameters.items()})


class Scorer:
    """Works on y = (side·x − origin)/unit, which is in [0, 1] if outcomes are bounded."""

    opening_parameters: ProcedureState  # set by the allocator

    def __init__(self, hypotheses: ComparisonHypotheses) -> None:
        self.family, self.side = hypotheses.family, hypotheses.side
        self.control, self.arms = hypotheses.control, np.arange(len(hypotheses.arms))
        self.log_threshold = compute_log_threshold(hypotheses.delta)
        self.is_exact = self.family.is_bounded
        self.unit, self.origin, self.initial_centre = 1.0, 0.0, 0.0
        if self.is_exact:
            self.unit, self.initial_centre = hypotheses.span, 0.5
            self.origin = self.family.low if self.side == ABOVE else -self.family.high

    def set_blocks(self, blocks: list[ScoreBlock], lift_margins: tuple[float, ...] = ()) -> None:
        """The contrasts that the stopping rule tests."""
        self.blocks, self._tested_count = blocks, len(blocks)

    def select_stats(self, observed: Observations) -> SufficientStats:
        """The outcomes to estimate the centre, the bets and the allocation from."""
        return observed.seen

    def fill_variance(self, stats: SufficientStats, unmeasured: Floats) -> SufficientStats:
        return stats

    def anchor_opening(
        self, state: ProcedureState, parameters: ProcedureState, stats: SufficientStats
    ) -> ProcedureState:
        """The parameters to score these outcomes under."""
        return parameters

    def count_columns(self, block: ScoreBlock) -> int:
        return block.size * (len(block.bets.weights) if self.is_exact else MOMENT_COUNT)

    def create_scores(self, runs: int) -> Floats:
        lift_columns = 0 if self.control is None else len(self.arms) * (MOMENT_COUNT + 1)
        return np.zeros((runs, sum(map(self.count_columns, self.blocks)) + lift_columns))

    def normalize_means(self, means: Floats) -> Floats:
        if not self.is_exact:
            return self.side * means
        return np.minimum(np.maximum((self.side * means - self.origin) / self.unit, 0.0), 1.0)

    def _group_outcomes(
        self, rows: Ints, arms: Ints, stats: SufficientStats, is_sorted: bool
    ) -> OutcomeGroups:
        n, total, m2 = columns = np.empty((3, len(rows)))
        columns[0], columns[1], columns[2] = stats[:3]
        divisor = np.where(n > 0.0, n, 1.0)
        means = self.normalize_means(total / divisor)
        groups = OutcomeGroups(rows, arms, n, means, m2 / divisor / self.unit**2)
        is_rate = isinstance(self.family, Bernoulli)
        if not is_sorted or len(rows) > _MAX_UNMERGED_GROUPS:
            # Merging changes no score, except of outcomes strictly inside a range.
            groups = groups.merge_groups(len(self.arms), self.is_exact and not is_rate)
        return groups._replace(variance=groups.mean * (1.0 - groups.mean)) if is_rate else groups

    @staticmethod
    def get_scale(parameters: ProcedureState) -> Scale:
        return Scale(parameters["centre"], parameters["variance"], parameters["opening"] != 0)

    def build_functions(self, parameters: ProcedureState) -> list[ScoreFunction]:
        """One for each block, then the lifts'. They precompute all that needs no outcome."""
        scale = self.get_scale(parameters)
        functions: list[ScoreFunction] = []
        for size, bets, build_contrasts in self.blocks:
            contrasts = build_contrasts(parameters)
            functions.append(
                betting.BetSizes(contrasts, bets, scale).compute_log_wealth
                if self.is_exact
                else partial(betting.compute_score_moments, contrasts, scale, size)
            )
        if self.control is None:
            return functions
        pairs = PairwiseContrasts(parameters["probabilities"], self.arms, np.array(self.control))

        def sum_precision(groups: OutcomeGroups) -> Floats:
            return (
                np.bincount(groups.rows, groups.n, len(scale.centre))[:, np.newaxis]
                * pairs.precision
            )

        sum_moments = partial(betting.compute_score_moments, pairs, scale, len(self.arms))
        return [*functions, sum_moments, sum_precision]

    def score_outcomes(
        self, parameters: ProcedureState, rows: Ints, arms: Ints, stats: SufficientStats
    ) -> Floats:
        """Summed for each row of `parameters`. Group i is of `arms[i]` under row `rows[i]`."""
        row_count = len(parameters["centre"])
        if not len(rows):
            return self.create_scores(row_count)
        groups = self._group_outcomes(np.asarray(rows), np.asarray(arms), stats, row_count == 1)
        build_functions = _get_cached_functions if row_count == 1 else type(self).build_functions
        scores = [each(groups).reshape(row_count, -1) for each in build_functions(self, parameters)]
        return np.concatenate(scores, axis=-1)

    def compute_worst_scores(self, parameters: ProcedureState, counts: Floats) -> Floats:
        """The minimum that `counts` assignments of each arm can score."""
        worst = self.create_scores(1)
        for arm in np.flatnonzero(counts)[:, np.newaxis] if self.is_exact else ():
            low, high = (
                self.score_outcomes(parameters, 0 * arm, arm, SufficientStats(1.0, end))
                for end in (self.family.low, self.family.high)
            )
            worst += counts[arm] * np.minimum(low, high).clip(max=0)
        return worst

    def estimate_scale(self, seen: SufficientStats) -> Scale:
        count, means = seen.n.sum(axis=-1), self.normalize_means(seen.mean)
        pooled = (seen.n * means).sum(axis=-1) / np.maximum(count, 1)
        within = seen.m2.sum(axis=-1) / self.unit**2
        squares = within + (seen.n * (means - pooled[:, np.newaxis]) ** 2).sum(axis=-1)
        opening = count < OPENING_OUTCOMES
        if not self.is_exact:
            variance = squares / np.maximum(count, 1)
            is_constant = variance <= (1e-12 * pooled) ** 2 + 1e-90
            return Scale(pooled, np.where(is_constant, 1.0, variance), opening)
        centre = (count * pooled + 0.5) / (count + 1)
        if isinstance(self.family, Bernoulli):
            return Scale(centre, centre * (1 - centre), opening)
        # One pseudo-observation keeps the variance of equal values positive.
        return Scale(centre, (squares + centre * (1 - centre)) / (count + 1), opening)

    def find_ready_arms(self, observed: Observations) -> Bools:
        """The arms with enough outcomes for a normal approximation, if one is needed."""
        if self.is_exact:
            return np.ones(observed.open.shape, bool)
        seen = self.select_stats(observed)
        count, means = np.maximum(seen.n.sum(axis=-1, keepdims=True), 1), seen.mean
        shift = means - seen.total.sum(axis=-1, keepdims=True) / count
        m2 = (seen.m2 + seen.n * shift**2).sum(axis=-1, keepdims=True)
        m3 = (seen.m3 + 3 * shift * seen.m2 + seen.n * shift**2 * shift).sum(axis=-1, keepdims=True)
        varies = m2 > (seen.n * (1e-12 * means) ** 2).sum(axis=-1, keepdims=True) + 1e-90
        # Of all arms together: one arm's outcomes cannot show a tail that it has not sampled.
        squared_skewness = count * (m3 / np.where(varies, m2, 1) ** 1.5) ** 2
        required = Student.OUTCOMES_PER_SQUARED_SKEWNESS * squared_skewness
        return varies & (seen.n >= np.maximum(required, MIN_NORMAL_OUTCOMES))

    def _stack_scores(self, state: ProcedureState, observed: Observations) -> tuple[Floats, Floats]:
        """Scores of shape (times, runs, columns), and each time's surcharge."""
        if observed.is_complete:
            return state["scores"][np.newaxis], _NO_SURCHARGE
        surcharge = observed.surcharge.sum(axis=-1, keepdims=True)
        scores = np.array([state["scores"], state["prefix_scores"]])
        return scores, np.array([surcharge, 0.0 * surcharge])

    def _get_lost_surcharge(self, observed: Observations) -> Floats | float:
        """Without a range, lost assignments have no worst score and are skipped."""
        return 0.0 if self.is_exact else observed.lost_surcharge.sum(axis=-1, keepdims=True)

    def total_scores(self, state: ProcedureState, observed: Observations) -> tuple[Floats, Floats]:
        """As `_stack_scores`, with the lost assignments."""
        scores, surcharge = self._stack_scores(state, observed)
        if not observed.has_losses:
            return scores, surcharge
        return scores + state["lost_scores"], surcharge + self._get_lost_surcharge(observed)

    def add_opening(self, state: ProcedureState, scores: Floats) -> Floats:
        return scores

    def estimate_evidence_scale(self, observed: Observations) -> tuple[Scale, Floats | float]:
        """Without a range: the scale that sizes the bets, and a factor for Σz²."""
        return self.estimate_scale(self.select_stats(observed)), 1.0

    def compute_log_wealth(
        self, state: ProcedureState, scores: Floats, observed: Observations, count: int
    ) -> list[Floats]:
        """For the first `count` blocks, of shape (times, runs, contrasts, bets)."""
        estimate = None if self.is_exact else self.estimate_evidence_scale(observed)
        wealth, start = [], 0
        for block in self.blocks[:count]:
            end = start + self.count_columns(block)
            sums = scores[..., start:end].reshape(*scores.shape[:2], block.size, -1)
            if estimate:
                scale, inflation = estimate
                sizes = block.bets.compute_sizes(scale.variance, RATE_VARIANCE)
                shift = scale.centre - state.get("opening_centre", 0.0)
                total, squares = betting.recentre_moments(sums, shift[:, np.newaxis])
                sums = betting.approximate_log_wealth(total, squares * inflation, sizes)
            wealth.append(sums)
            start = end
        return wealth

    def compute_log_evidence(self, state: ProcedureState, observed: Observations) -> list[Floats]:
        """For each tested block, of shape (times, runs, contrasts)."""
        scores, surcharge = self.total_scores(state, observed)
        wealth = self.compute_log_wealth(
            state, self.add_opening(state, scores), observed, self._tested_count
        )
        by_block = zip(self.blocks, wealth, strict=False)
        return [block.bets.mix_log_wealth(each) - surcharge for block, each in by_block]

    def _split_lift_columns(self, scores: Floats) -> tuple[Floats, Floats]:
        """The moments of each arm's score against the control, and the sum of its h."""
        arms, start = len(self.arms), sum(map(self.count_columns, self.blocks))
        end = start + arms * MOMENT_COUNT
        return scores[:, 0, start:end].reshape(-1, arms, MOMENT_COUNT), scores[
            :, 0, end : end + arms
        ]

    def _estimate_lifts(
        self, state: ProcedureState, observed: Observations
    ) -> tuple[Floats, Bools]:
        """Each arm's estimate, and whether it can have an interval."""
        sums, weight = (each[0] for each in self._split_lift_columns(state["scores"][np.newaxis]))
        shift = self.estimate_scale(observed.seen).centre - state.get(
            "opening_centre", self.initial_centre
        )
        total = betting.recentre_moments(sums, shift)[0]
        ready, has_data = self.find_ready_arms(observed)[0], (observed.seen.n[0] > 0)
        estimate = total * self.unit / np.where(weight > 0, weight, 1)
        estimate = np.where(has_data & has_data[self.control] & (weight > 0), estimate, np.nan)
        return estimate, ready & ready[self.control] & (weight > 0)

    def compute_lifts(self, state: ProcedureState, observed: Observations) -> Lifts:
        """Each bound fails with probability at most δ/2."""
        estimate, is_ready = self._estimate_lifts(state, observed)
        scores, surcharge = self._stack_scores(state, observed)
        (sums, weight), is_exact = self._split_lift_columns(scores), self.is_exact
        scale = self.estimate_scale(observed.seen)
        total, squares = betting.recentre_moments(sums, scale.centre * (not is_exact))
        sizes = _INTERVAL_BETS if is_exact else _INTERVAL_BETS / np.sqrt(scale.variance)
        threshold = (
            self.log_threshold + log(2) + (surcharge + self._get_lost_surcharge(observed))[:, 0]
        )
        # A lost score is within 1 of zero, and its mean within 1/4.
        lost = observed.lost.sum() * is_exact
        radius = 1.25 * lost + betting.compute_confidence_radius(
            squares + lost, threshold, sizes, _INTERVAL_WEIGHTS, is_exact
        )
        radius = np.where(is_ready & (weight > 0), radius, np.inf)
        unit = self.unit / np.where(weight > 0, weight, 1)
        lower, upper = (total - radius) * unit, (total + radius) * unit
        return Lifts(estimate, lower.max(axis=0), upper.min(axis=0))
