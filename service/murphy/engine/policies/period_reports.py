"""Dividing one report of a caller's outcomes into parts that each belong to a single time."""

from collections import Counter
from itertools import batched, groupby, pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from murphy.engine.arm_reports import ArmReport
from murphy.engine.commands import ReportAndAssign
from murphy.engine.policies.assignment import AssignmentPolicy
from murphy.engine.policies.periods import Segment, close_period, get_periods
from murphy.engine.policies.sample_ratio import DeclaredSplitReport
from murphy.engine.reports import Report
from murphy.engine.repository import EMPTY
from murphy.engine.unit_of_work import UnitOfWork
from murphy.procedures.periods import PeriodProcedure
from murphy.stats.arrays import Floats
from murphy.stats.sufficient_stats import SufficientStats

_PARTS_TO_COMPARE = 8
_CHANGING_SPLIT = (
    "This request has several totals for an arm, and the split between the arms changes from one "
    "to the next. Send each period in its own request, and add up segments, so that each "
    "arm has one total."
)


class _Item(NamedTuple):
    outcome_index: int
    arm: int
    stats: SufficientStats


def _is_split_changing(counts: Floats) -> bool:
    """Pearson's test at four standard deviations, on a table of parts by arms."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    df = (len(counts) - 1) * (counts.shape[1] - 1)
    return bool(df and ((counts - expected) ** 2 / expected).sum() > df + 4 * sqrt(2 * df) + 4)


class PeriodReport(ArmReport):
    def __init__(self, work: UnitOfWork, command: ReportAndAssign) -> None:
        super().__init__(work, command)
        staged = {index: stats for items in self._by_arm.values() for index, stats in items}
        # Totals with no outcomes still show that their arm was reported.
        items = [
            _Item(index, work.definition.arm_index[outcome["arm"]], staged.get(index, EMPTY))
            for index in (self._arm_only if staged else ())
            for outcome in [command.outcomes[index]]
        ]
        self._has_totals = any("count" in command.outcomes[item.outcome_index] for item in items)
        # Rows that are sorted by value say nothing about time, and a part of them is biased.
        steps = {np.sign(b.stats.mean - a.stats.mean) for a, b in pairwise(items)}
        self._is_sorted = not self._has_totals and not {-1, 1} <= steps
        if len(items) == len({item.arm for item in items}) or self._is_sorted:
            self._parts = [items] if items else []
        else:
            self._parts = (self._divide_totals if self._has_totals else self._divide_values)(items)

    def _tabulate_counts(self, parts: list[list[_Item]]) -> Floats:
        counts = np.zeros((len(parts), len(self._work.design.arms)))
        for row, part in zip(counts, parts, strict=True):
            np.add.at(row, [item.arm for item in part], [item.stats.n for item in part])
        return counts

    def _divide_values(self, items: list[_Item]) -> list[list[_Item]]:
        """With a constant split the report is one part. Otherwise its order is that of time."""
        runs = [list(run) for _, run in groupby(items, lambda item: item.arm)]
        size = -(-len(items) // _PARTS_TO_COMPARE)
        parts = list(map(list, batched(items, size, strict=False)))
        is_by_arm = len(runs) == len({item.arm for item in items})
        return runs if is_by_arm or _is_split_changing(self._tabulate_counts(parts)) else [items]

    def _divide_totals(self, items: list[_Item]) -> list[list[_Item]]:
        """Several totals of an arm may be by day, by segment or by value.

        Adding them up is right in all three cases, unless the split changes between days.
        """
        by_rank: list[list[_Item]] = []
        ranks: Counter[int] = Counter()
        for item in items:
            if ranks[item.arm] == len(by_rank):
                by_rank.append([])
            by_rank[ranks[item.arm]].append(item)
            ranks[item.arm] += 1
        outcomes = [self._command.outcomes[item.outcome_index] for item in items]
        is_rate = self._work.design.outcome.family == "bernoulli"
        is_by_value = all(
            item.stats.total in (0, item.stats.n) if is_rate else outcome.get("variance", 1) == 0
            for item, outcome in zip(items, outcomes, strict=True)
        )
        is_mixed = any("value" in outcome for outcome in outcomes)
        counts = self._tabulate_counts(by_rank)
        if is_by_value or is_mixed or not _is_split_changing(counts):
            return [items]
        arms, width = [item.arm for item in items], len(ranks)
        is_cyclic = arms == arms[:width] * len(by_rank)
        is_by_arm = len(list(groupby(arms))) == width
        # Segments in no particular order have a constant split once they are matched by size.
        is_shuffled = not _is_split_changing(np.sort(counts, axis=0))
        if is_cyclic and not is_shuffled:
            return by_rank
        if is_shuffled and not (is_cyclic or is_by_arm):
            return [items]
        raise self._build_error(by_rank[1][0].outcome_index, "arm", _CHANGING_SPLIT)

    def _count_staged(self) -> None:
        Report._count_staged(self)
        work, batch = self._work, list[_Item]()
        periods = get_periods(work)
        for part in self._parts:
            counts: Counter[int] = Counter()
            for item in part:
                counts[item.arm] += int(item.stats.n)
            segment = Segment(counts, self._has_totals, self._is_sorted, work.now)
            if periods.starts_round(segment) and periods.end_round():
                self._apply_batch(batch, periods.period)
                close_period(work)
                batch = []
            periods.add_segment(segment)
            batch += part
        self._apply_batch(batch, periods.period)

    def _apply_batch(self, batch: list[_Item], period: int) -> None:
        """Logged in the order of the report, which a replay must follow."""
        positions: dict[int, int] = {}
        for arm in dict.fromkeys(item.arm for item in batch):
            items = [(index, stats) for index, each, stats in batch if each == arm and stats.n]
            positions |= self._add_groups(arm, items, period)
        for index, _, stats in batch:
            self._log_by_arm(index, stats, positions.get(index))


class DeclaredSplitPeriodReport(PeriodReport, DeclaredSplitReport):
    pass


class PeriodPolicy(AssignmentPolicy[PeriodProcedure]):
    def __init__(self, procedure: PeriodProcedure) -> None:
        super().__init__(procedure)
        is_declared = procedure.rule.hypotheses.split is not None
        self.report_type = DeclaredSplitPeriodReport if is_declared else PeriodReport
