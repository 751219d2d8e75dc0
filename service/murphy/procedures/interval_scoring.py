"""Version 2's scores: no centre is guessed, and lifts invert the stopping rule's own e-process."""

from collections.abc import Hashable
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from murphy.procedures.comparison import ComparisonHypotheses, Lifts
from murphy.procedures.interfaces import ProcedureState
from murphy.procedures.scoring import RATE_VARIANCE, ScoreBlock, ScoreFunction, Scorer
from murphy.stats.arrays import ABOVE, Bools, Floats, Ints, log_sum_exp
from murphy.stats.betting import BetMixture, BetSizes, OutcomeGroups, Scale, solve_max_shift
from murphy.stats.checked_families import VarianceChecked
from murphy.stats.contrasts import PairwiseContrasts
from murphy.stats.observations import Observations
from murphy.stats.stopping import compute_log_threshold
from murphy.stats.sufficient_stats import SufficientStats

# The opening allocation has no data for a centre, so each bet is a mixture over these shares of
# the range. Most rates and amounts are near the low end.
_CENTRES = np.array([0.005, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98])
_LOG_WEIGHTS = np.log([0.15, 0.2, 0.2, 0.13, 0.1, 0.08, 0.05, 0.04, 0.03, 0.02]).reshape(-1, 1, 1)
# At an extreme centre the Kelly bet on an effect is so large that a wrong centre loses its weight.
_MAX_OPENING_EFFECT_BET = 0.25
# The opening's columns for each arm: count, Σy, Σy² and lost assignments.
_OPENING_FIELDS = 4
# With more open assignments for each outcome, the outcomes may be mostly the early kind.
_MAX_OPEN_SHARE = 0.1


class LiftBlock(NamedTuple):
    """A block of pairs against the control, for which E z = sign·h·(lift − margin)."""

    block: int
    sign: int
    margin: float


def _get_cache_key(scorer: IntervalScorer, *arrays: Floats) -> Hashable:
    return scorer, *(array.tobytes() for array in arrays)


@cached(LRUCache(16), _get_cache_key, Lock())
def _build_opening_bets(scorer: IntervalScorer, shares: Floats) -> list[BetSizes]:
    """For each block, with a row for each centre."""
    centres = _CENTRES if scorer.side == ABOVE else 1 - _CENTRES
    parameters = scorer.opening_parameters | {"probabilities": shares}
    rows = {name: array.repeat(len(centres), axis=0) for name, array in parameters.items()}
    scale = Scale(centres, centres * (1 - centres), np.zeros(len(centres), bool))
    by_block = [BetSizes(build(rows), bets, scale) for _, bets, build in scorer.blocks]
    for each, (_, bets, _) in zip(by_block, scorer.blocks, strict=True):
        limit = np.maximum(bets.effects / RATE_VARIANCE, _MAX_OPENING_EFFECT_BET)
        np.minimum(each.sizes, limit, out=each.sizes, where=bets.effects > 0)
    return by_block


@cached(LRUCache(1 << 20, len), _get_cache_key, Lock())
def _mix_opening(scorer: IntervalScorer, shares: Floats, sums: Floats) -> Floats:
    """The opening's log wealth, in all the blocks' columns. It soon stops changing."""
    by_block = (_score_opening(each, sums) for each in _build_opening_bets(scorer, shares))
    return np.concatenate([log_sum_exp(each).ravel() for each in by_block])


def _score_opening(bets: BetSizes, sums: Floats) -> Floats:
    """The log wealth of one block, of shape (centres, contrasts, bets), with its weights."""

    def score_groups(arms: Ints, *moments: Floats) -> Floats:
        rows = np.arange(len(_CENTRES)).repeat(len(arms))
        fields = (np.tile(each, len(_CENTRES)) for each in moments)
        return bets.compute_log_wealth(OutcomeGroups(rows, np.tile(arms, len(_CENTRES)), *fields))

    by_arm = sums.reshape(-1, _OPENING_FIELDS)
    wealth = _LOG_WEIGHTS + np.zeros(bets.sizes.shape)
    if (arms := np.flatnonzero(by_arm[:, 0] > 0.5)).size:
        n, total, squares, _ = by_arm[arms].T
        mean = (total / n).clip(0, 1)
        wealth += score_groups(arms, n, mean, (squares / n - mean**2).clip(0, mean - mean**2))
    one, zero = np.ones(1), np.zeros(1)
    for arm in np.flatnonzero(by_arm[:, -1] > 0.5)[:, np.newaxis]:
        low, high = (score_groups(arm, one, end, zero) for end in (zero, one))
        wealth += by_arm[arm, -1] * np.minimum(low, high).clip(max=0)
    return wealth


class IntervalScorer(Scorer):
    """Bounded outcomes add columns: Σλh for each bet of the lift blocks, and the opening's sums."""

    def __init__(self, hypotheses: ComparisonHypotheses) -> None:
        super().__init__(hypotheses)
        self._interval_threshold = compute_log_threshold(hypotheses.delta)
        self._lift_blocks: list[LiftBlock] = []

    def set_blocks(self, blocks: list[ScoreBlock], lift_margins: tuple[float, ...] = ()) -> None:
        """With `lift_margins`, the first two blocks give the lifts. Otherwise two are added."""
        super().set_blocks(blocks)
        first = 0 if lift_margins else len(blocks)
        for index, sign in enumerate((1, -1) if self.control is not None else ()):
            margin = lift_margins[index] if lift_margins else 0.0
            self._lift_blocks.append(LiftBlock(first + index, sign, margin))
            if not lift_margins:
                build_pairs = partial(self._build_lift_pairs, sign)
                blocks = [*blocks, ScoreBlock(len(self.arms), BetMixture.from_grid(), build_pairs)]
        self.blocks = [each._replace(bets=each.bets.skip_opening()) for each in blocks]
        self._base_width = Scorer.create_scores(self, 1).size

    def _build_lift_pairs(self, sign: int, parameters: ProcedureState) -> PairwiseContrasts:
        control = np.array(self.control)
        return PairwiseContrasts(parameters["probabilities"], self.arms, control, sign=sign)

    def create_scores(self, runs: int) -> Floats:
        exposures = sum(self.count_columns(self.blocks[each.block]) for each in self._lift_blocks)
        added = exposures + _OPENING_FIELDS * len(self.arms)
        return np.zeros((runs, self._base_width + added * self.is_exact))

    def fill_variance(self, stats: SufficientStats, unmeasured: Floats) -> SufficientStats:
        """Totals without a variance get the family's, which `_estimate_inflation` then checks."""
        if not isinstance(self.family, VarianceChecked):
            return stats
        return stats._replace(m2=stats.m2 + unmeasured * self.family.compute_variance(stats.mean))

    def score_outcomes(
        self, parameters: ProcedureState, rows: Ints, arms: Ints, stats: SufficientStats
    ) -> Floats:
        if not self.is_exact:
            stats = self.fill_variance(stats, stats.count_unmeasured())
        return super().score_outcomes(parameters, rows, arms, stats)

    def anchor_opening(
        self, state: ProcedureState, parameters: ProcedureState, stats: SufficientStats
    ) -> ProcedureState:
        """Recentring the opening loses every digit if its centre is far from the data."""
        if self.is_exact or not parameters["opening"].item():
            return parameters
        mean = self.side * stats.total.sum(keepdims=True) / max(stats.n.sum(), 1)
        return parameters | {"centre": state.setdefault("opening_centre", mean)}

    def select_stats(self, observed: Observations) -> SufficientStats:
        """Outcomes that arrive first are not typical, as when only conversions are reported."""
        stats = observed.seen
        if not observed.is_complete:
            use_seen = observed.open.sum(axis=-1) <= _MAX_OPEN_SHARE * stats.n.sum(axis=-1)
            stats = SufficientStats(*np.where(use_seen[:, np.newaxis], stats, observed.prefix))
        return self.fill_variance(stats, np.minimum(observed.unmeasured, stats.n))

    def _estimate_inflation(self, observed: Observations) -> Floats | None:
        """For each run, an upper estimate of the dispersion between totals without a variance."""
        if not (isinstance(self.family, VarianceChecked) and observed.unmeasured.any()):
            return None
        pearson, df = self.family.measure_dispersion(observed.seen, observed.unmeasured)
        df, squared_z = df.sum(axis=-1), 2 * (self.log_threshold + 1)
        # The square of the t quantile that matches z (Wallace, 1959), over z².
        factor = df * np.expm1(np.minimum(squared_z / np.maximum(df - 0.5, 0.5), 50)) / squared_z
        inflation = np.maximum(factor * pearson.sum(axis=-1) / np.maximum(df, 1), 1)
        return np.where(df > 1, inflation, np.inf)

    def find_ready_arms(self, observed: Observations) -> Bools:
        ready, inflation = super().find_ready_arms(observed), self._estimate_inflation(observed)
        return ready if inflation is None else ready & (inflation < np.inf)[:, np.newaxis]

    def estimate_evidence_scale(self, observed: Observations) -> tuple[Scale, Floats | float]:
        scale, _ = super().estimate_evidence_scale(observed)
        if (inflation := self._estimate_inflation(observed)) is None:
            return scale, 1.0
        inflation = np.minimum(inflation, 1e30)
        return scale._replace(variance=scale.variance * inflation), inflation[:, np.newaxis]

    def build_functions(self, parameters: ProcedureState) -> list[ScoreFunction]:
        functions = super().build_functions(parameters)
        if not self.is_exact:
            return functions
        scale, width = self.get_scale(parameters), len(self.arms)
        rates = []
        for index, _, _ in self._lift_blocks:
            _, bets, build = self.blocks[index]
            rates.append(_compute_exposures(BetSizes(build(parameters), bets, scale)))
        row_count, has_opening = len(scale.centre), scale.opening.any()
        rate = np.concatenate(rates, -1) if rates else np.zeros((row_count, 0))

        def sum_exposures(groups: OutcomeGroups) -> Floats:
            return np.bincount(groups.rows, groups.n, row_count)[:, np.newaxis] * rate

        def sum_opening(groups: OutcomeGroups) -> Floats:
            sums = np.zeros((row_count, width, _OPENING_FIELDS))
            if has_opening:
                rows, arms, n, mean, variance = groups
                terms = np.stack([n, n * mean, n * (variance + mean**2), 0 * n], axis=-1)
                np.add.at(sums, (rows, arms), terms * scale.opening[rows, np.newaxis])
            return sums

        return [*functions, sum_exposures, sum_opening]

    def compute_worst_scores(self, parameters: ProcedureState, counts: Floats) -> Floats:
        """A lost assignment has its full exposure, and is counted if it is of the opening."""
        worst = super().compute_worst_scores(parameters, counts)
        if self.is_exact:
            index = np.zeros(1, np.int64)
            scores = self.score_outcomes(parameters, index, index, SufficientStats(1.0, 0.0))
            worst[:, self._base_width :] = counts.sum() * scores[:, self._base_width :]
            opening = self._get_opening_sums(worst).reshape(-1, _OPENING_FIELDS)
            opening[:] = 0
            opening[:, -1] = counts * parameters["opening"].item()
        return worst

    def _get_opening_sums(self, scores: Floats) -> Floats:
        return scores[..., -_OPENING_FIELDS * len(self.arms) :]

    def _get_opening_shares(self, state: ProcedureState) -> Floats:
        return state.get("opening_probabilities", self.opening_parameters["probabilities"])

    def add_opening(self, state: ProcedureState, scores: Floats) -> Floats:
        if not self.is_exact:
            return scores
        sums = self._get_opening_sums(scores).reshape(-1, _OPENING_FIELDS * len(self.arms))
        shares = self._get_opening_shares(state)
        wealth = np.array([_mix_opening(self, shares, row) for row in sums])
        return scores[..., : wealth.shape[-1]] + wealth.reshape(*scores.shape[:-1], -1)

    def compute_lifts(self, state: ProcedureState, observed: Observations) -> Lifts:
        """Each bound fails with probability at most δ, and clears the bar at the verdict."""
        scores, surcharge = self.total_scores(state, observed)
        estimate, is_ready = self._estimate_lifts(state, observed)
        wealth = self.compute_log_wealth(state, scores, observed, len(self.blocks))
        start, bounds = self._base_width, []
        for index, sign, margin in self._lift_blocks:
            block, terms = self.blocks[index], wealth[index][:, 0]
            terms = terms + np.log(block.bets.weights) - surcharge[:, :1]
            if self.is_exact:
                bets = _build_opening_bets(self, self._get_opening_shares(state))[index]
                end = start + self.count_columns(block)
                exposures, start = scores[:, 0, start:end].reshape(terms.shape), end
                terms, exposures = self._expand_centres(bets, scores[:, 0], terms, exposures)
            else:
                scale, _ = self.estimate_evidence_scale(observed)
                precision = self._split_lift_columns(scores)[1][..., np.newaxis]
                exposures = precision * block.bets.compute_sizes(scale.variance, RATE_VARIANCE)[0]
            shift = solve_max_shift(terms - self._interval_threshold, exposures).max(axis=0)
            shift = np.where(is_ready, shift, -np.inf)
            bounds.append((margin + sign * shift) * self.unit)
        return Lifts(estimate, *bounds)

    def _expand_centres(
        self, bets: BetSizes, scores: Floats, terms: Floats, exposures: Floats
    ) -> tuple[Floats, Floats]:
        """From (times, contrasts, bets) to a term for each bet and centre of the opening."""
        sums = self._get_opening_sums(scores)
        counts = (sums[:, ::_OPENING_FIELDS] + sums[:, _OPENING_FIELDS - 1 :: _OPENING_FIELDS]).sum(
            -1
        )
        rates = _compute_exposures(bets).reshape(bets.sizes.shape)
        expanded = (
            terms[:, np.newaxis] + [_score_opening(bets, each) for each in sums],
            exposures[:, np.newaxis] + counts.reshape(-1, 1, 1, 1) * rates,
        )
        first, second = (each.swapaxes(1, 2).reshape(*terms.shape[:2], -1) for each in expanded)
        return first, second


def _compute_exposures(bets: BetSizes) -> Floats:
    """λ·h for each row, and each contrast and bet."""
    assert isinstance(bets.contrasts, PairwiseContrasts)
    return (bets.sizes * bets.contrasts.precision[..., np.newaxis]).reshape(len(bets.sizes), -1)
