"""The e-process for one arm's mean: the wealth of a fixed mixture of bets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from murphy.stats.arrays import ABOVE, BELOW, SIDES, Floats, Ints, Side, Sides, log_sum_exp
from murphy.stats.families import Family, Level, Student
from murphy.stats.incremental_stats import IncrementalStats
from murphy.stats.observations import Observations, compute_skip_cost
from murphy.stats.sufficient_stats import SufficientStats

# Bets halve from one for an arm with no events down to one for a gap of 10⁻⁴ deviations.
_HALVINGS = np.arange(-2, 15)
_BETS = 0.75 * 2.0**-_HALVINGS
# Half the weight suits a large gap, where a test is short and the mixture penalty matters most.
_WEIGHTS = np.select([_HALVINGS < 0, _HALVINGS == 0], [0.002, 0.5], 0.15 * 0.7 ** (_HALVINGS - 1))

_EXPECTED_EFFECT_SHARE = 0.85
# Gaps well under ε are never needed for a verdict; their bets stay only to narrow intervals.
_UNDER_TOLERANCE_DISCOUNT = 0.1
_MAX_BET = 8.0

# With σ unknown, the share of δ for lost values being extreme. (1 + this)·0.99·e^0.01 < 1.
_EXTREMES_BUDGET = 5e-5
# Ruling out rarer extremes costs more, and is needed only to show more log evidence. So try a few.
_EVIDENCE_CAPS = np.array([10.0, 25.0, 100.0])

# Up to this many cells a call to NumPy costs more than its arithmetic, so calls are shared.
_MAX_STACKED_CELLS = 128
# With a row for each bet, a chunk of this size fits in the CPU cache.
_CHUNK_CELLS = 2048
_BOTH_SIDES = np.array(SIDES, float).reshape(2, 1, 1)


class Mixture:
    """The bets and their weights depend on the design alone, so any choice keeps the bound."""

    def __init__(
        self,
        family: Family,
        level: float,
        epsilon: float = 0.0,
        expected_effect: float | None = None,
    ) -> None:
        self.family = family
        # How many fields of its statistics the family reads.
        reads_all = family.needs_variance or family.stats_type is not SufficientStats
        self._field_count = len(family.stats_type._fields) if reads_all else 2
        bets = _BETS * family.get_bet_scale(level)
        min_useful_bet = min((family.compute_optimal_bet(level, epsilon) or 0.0) / 2, bets[2])
        weights = _WEIGHTS * np.where(bets < min_useful_bet, _UNDER_TOLERANCE_DISCOUNT, 1.0)
        weights /= weights.sum()
        if expected_effect and (
            planned := family.compute_optimal_bet(level, expected_effect + epsilon)
        ):
            bets = np.append(bets, min(planned, _MAX_BET))
            weights = np.append(weights * (1 - _EXPECTED_EFFECT_SHARE), _EXPECTED_EFFECT_SHARE)
        self.bets = bets
        self.log_weights = np.log(weights)

    def _compute_skip_cost(
        self, observed: Observations, count: Floats, surcharge: Floats
    ) -> Floats:
        if self.family.is_multiplicative:
            return surcharge
        # This proof counts within the arm, where one position may hold many outcomes.
        return count * compute_skip_cost(
            np.maximum(observed.seen.n + observed.open + observed.lost, 1)
        )

    def _bound_lost_wealth(
        self, observed: Observations, level: Level, side: Side, bets: Floats
    ) -> Floats:
        """A lower bound on each bet's log wealth from the lost assignments."""
        lost, surcharge = observed.lost, observed.lost_surcharge
        skipped = -self._compute_skip_cost(observed, lost, surcharge)
        worst = self.family.compute_tail_bound(level, side, surcharge / np.maximum(lost, 1))
        if worst is None:
            return skipped
        imputed = SufficientStats(lost, lost * worst)
        return self.family.compute_log_wealth(imputed, level, side, bets).clip(skipped, 0)

    def compute_log_evidence(self, stats: SufficientStats, level: Level, side: Sides) -> Floats:
        """The log e-value for "each mean is on `side` of `level`", with no outcome missing."""
        if (
            isinstance(stats, IncrementalStats)
            and isinstance(level, float)
            and isinstance(side, int)
        ):
            key = self, level, side
            return stats.map_cells_cached(
                key, lambda cells: self._compute_in_chunks(cells, level, side)
            )
        return self._compute_in_chunks(stats, level, side)

    def _compute_in_chunks(self, stats: SufficientStats, level: Level, side: Sides) -> Floats:
        cells = np.broadcast(stats.n, level, side)
        if cells.size <= _CHUNK_CELLS or cells.shape[-1] <= _MAX_STACKED_CELLS:
            return self._mix_bets(stats, level, side)
        arms = cells.shape[-1]
        size = max(_CHUNK_CELLS * arms // cells.size, _MAX_STACKED_CELLS)
        results = []
        for start in range(0, arms, size):
            chunk = slice(start, start + size)
            *fields, levels = (_select_arms(each, chunk) for each in (*stats, level))
            results.append(self._mix_bets(self.family.stats_type(*fields), levels, side))
        return np.concatenate(results, axis=-1)

    def _mix_bets(
        self, stats: SufficientStats, level: Level, side: Any, losses: Observations | None = None
    ) -> Floats:
        by_bet = (-1,) + (1,) * np.broadcast(stats.n, level).ndim
        bets = self.bets.reshape(by_bet)
        wealth = self.family.compute_log_wealth(stats, level, side, bets)
        if losses is not None:
            wealth += self._bound_lost_wealth(losses, level, side, bets)
        wealth += self.log_weights.reshape(by_bet)
        evidence = log_sum_exp(wealth)
        if losses is not None and isinstance(self.family, Student):
            caps = _EVIDENCE_CAPS.reshape(by_bet)
            surprisal = caps - np.log(_EXTREMES_BUDGET)
            wealth = self.family.compute_log_wealth_with_losses(
                stats, losses.lost, surprisal, level, side, bets[:, np.newaxis]
            )
            mixed = log_sum_exp(wealth + self.log_weights.reshape(by_bet)[:, np.newaxis])
            evidence = np.maximum(evidence, np.minimum(mixed, caps).max(axis=0))
        unreliable = self.family.is_unreliable(stats, side)
        return evidence if unreliable is None else np.where(unreliable, -np.inf, evidence)

    def _compute_for_each(
        self, stats_list: list[SufficientStats], level: Level, side: Sides
    ) -> list[Floats]:
        """The log e-value of each item. Cells with the first item's count have its outcomes."""
        first = stats_list[0]
        if len(stats_list) == 1:
            return [self.compute_log_evidence(first, level, side)]
        if (cells := np.broadcast(first.n, level, side)).size <= _MAX_STACKED_CELLS:
            fields = np.empty((self._field_count, len(stats_list), *cells.shape))
            for index, stats in enumerate(stats_list):
                for field in range(self._field_count):
                    fields[field, index] = stats[field]
            return list(self._mix_bets(self.family.stats_type(*fields), level, side))
        # A dispersion is pooled over the arms, so it can differ where the count does not.
        if len(first.n) > 1 or not isinstance(first, SufficientStats):
            return [self.compute_log_evidence(stats, level, side) for stats in stats_list]
        results = [self.compute_log_evidence(first, level, side)]
        for stats in stats_list[1:]:
            arms = np.flatnonzero(stats.n != first.n)
            *part, levels = (_select_arms(each, arms) for each in (*stats, level))
            results.append(results[0].copy())
            results[-1][..., arms] = self._compute_in_chunks(
                self.family.stats_type(*part), levels, side
            )
        return results

    def compute_evidence_by_time(self, observed: Observations, level: Level, side: Sides) -> Floats:
        """The log e-value now and, if assignments are open, just before the first of them.

        The first axis is time. Arms may be combined at one time, never across times.
        """
        family, observed = self.family, self.family.prepare_observations(observed)
        stats_list = [observed.seen]
        if not observed.is_complete:
            stats_list.append(observed.prefix)
            if family.is_bounded:
                worst = np.where(side == ABOVE, family.low, family.high)
                stats_list.append(family.add_repeated_value(observed.seen, observed.open, worst))
        if observed.has_losses:
            now, *others = (self._mix_bets(each, level, side, observed) for each in stats_list)
        else:
            now, *others = self._compute_for_each(stats_list, level, side)
        if not others:
            return now[np.newaxis]
        before, *worst_case = others
        now -= self._compute_skip_cost(observed, observed.open, observed.surcharge)
        if worst_case:
            # A caller who has only ever sent one value is reporting conversions and has
            # forgotten the window. Wait, and let the status say so.
            has_distinct_values = observed.has_distinct_values[..., np.newaxis]
            np.maximum(now, worst_case[0], out=now, where=has_distinct_values)
        return np.array([now, before])

    def compute_two_sided_evidence(
        self, observed: Observations, levels: Mapping[Side, Any]
    ) -> dict[Side, Floats]:
        """`compute_evidence_by_time` for each side, at its level: a number, or (runs, arms)."""
        if 2 * observed.open.size > _MAX_STACKED_CELLS or observed.has_losses:
            return {
                side: self.compute_evidence_by_time(observed, levels[side], side) for side in SIDES
            }
        both = np.array([levels[BELOW], levels[ABOVE]])
        both = both.reshape(_BOTH_SIDES.shape) if both.ndim == 1 else both
        evidence = self.compute_evidence_by_time(observed, both, _BOTH_SIDES)
        return {BELOW: evidence[:, 0], ABOVE: evidence[:, 1]}


def _select_arms(values: Any, arms: slice | Ints) -> Any:
    """A value that all arms share stays as it is."""
    return values[..., arms] if np.shape(values)[-1:] > (1,) else values
