"""Dividing a caller's outcomes into periods, and scoring each period when it ends.

A round is one pass over the arms, such as a day's totals. A period is one or more rounds.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from math import sqrt
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from murphy.engine.policies.allocation_projection import AllocationProjection
from murphy.engine.policies.evaluator import Evaluator
from murphy.engine.policies.monitor import Monitor
from murphy.engine.projection import Projection
from murphy.engine.repository import Allocation, OutcomeGroup
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.procedures.interfaces import ProcedureState
from murphy.procedures.periods import PeriodProcedure, compute_shares
from murphy.procedures.scoring import OPENING_OUTCOMES
from murphy.stats.arrays import Floats
from murphy.stats.observations import Observations
from murphy.stats.sufficient_stats import SufficientStats

# The procedure's state has the open period's statistics under this name.
_OPEN_STATS = "period_stats"


# An arm's outcomes in one request are a batch if they are totals, or at least this many values.
_MIN_BATCH = 20
# Batches further apart than this are of different days, even if an arm's is missing.
_MAX_ROUND_SECONDS = 12 * 3600


class Segment(NamedTuple):
    """Outcomes that belong to a single time."""

    counts: Mapping[int, int]  # by arm
    has_totals: bool
    is_sorted: bool  # by value
    at: float


@dataclass
class PeriodState:
    period: int = 1  # stored with each group of outcomes, as its allocation
    size: int = 0
    closed_size: int = 0  # of all earlier periods
    # By arm: the requests that brought it a batch in this round, or None if it has had no outcome.
    batches: list[int | None] = field(default_factory=list)
    recent_arms: list[int] = field(default_factory=list)  # with a batch since the last evaluation
    last_arm: int = 0
    last_at: float = 0.0
    is_unmatched: bool = False  # whether the period may compare different times

    @property
    def is_round_matched(self) -> bool:
        return len(set(filter(None, self.batches))) <= 1

    @property
    def is_round_complete(self) -> bool:
        return None not in self.batches and self.is_round_matched

    def starts_round(self, segment: Segment) -> bool:
        """Whether an arm returns after another, or the round's last batch is long past."""
        if any(self.batches) and segment.at > self.last_at + _MAX_ROUND_SECONDS:
            return True
        if segment.is_sorted and self.recent_arms:
            return False  # the next chunk of one file
        returning = [arm for arm in segment.counts if self.batches[arm] is not None]
        if len(segment.counts) > 1 or returning != [self.last_arm]:
            return bool(returning)
        has_others = sum(each is not None for each in self.batches) > 1
        return segment.has_totals and has_others and self.is_round_matched

    def add_segment(self, segment: Segment) -> None:
        for arm, count in segment.counts.items():
            is_batch = (segment.has_totals or count >= _MIN_BATCH) and arm not in self.recent_arms
            self.batches[arm], self.last_arm = (self.batches[arm] or 0) + is_batch, arm
            self.recent_arms += [arm] * is_batch
            self.size += count
        self.last_at = segment.at

    def end_round(self) -> bool:
        """Whether the period ends too. A long one hides drift, and a short one loses power."""
        self.is_unmatched = not self.is_round_matched
        self.batches, self.recent_arms = [None] * len(self.batches), []
        min_size = max(OPENING_OUTCOMES, 4 * len(self.batches), 2 * sqrt(self.closed_size))
        return self.is_unmatched or self.size >= min_size


def get_periods(work: UnitOfWork) -> PeriodState:
    periods, arm_count = work.state.get_part(PeriodState), len(work.design.arms)
    if not periods.batches:
        periods.batches = [None] * arm_count
        work.state.procedure[_OPEN_STATS] = np.zeros((4, arm_count))
    return periods


def close_period(work: UnitOfWork, closed: Observations | None = None) -> None:
    """`closed` is all outcomes up to here, if the test already has later ones."""
    procedure: PeriodProcedure = work.policy.procedure
    periods, state = get_periods(work), work.state.procedure
    stats, parameters = (
        SufficientStats(*state[_OPEN_STATS]),
        procedure.sampler.get_parameters(state),
    )
    if periods.is_unmatched:
        parameters |= {"is_unmatched": np.ones(1, bool)}
    work.rows.save_allocation(Allocation(periods.period, parameters, stats))
    state["scores"] = state["scores"] + procedure.score_period(state, parameters, stats)
    if periods.period == 1:
        state["opening_probabilities"], state["opening"] = compute_shares(stats), np.zeros(1, bool)
    state[_OPEN_STATS] = np.zeros_like(state[_OPEN_STATS])
    periods.period, periods.is_unmatched = periods.period + 1, False
    periods.size, periods.closed_size = 0, periods.closed_size + periods.size
    procedure.sampler.update_allocation(state, closed or work.state.observed)


class PeriodProjection(AllocationProjection):
    """The open period and all future outcomes are one period, at the arms' shares so far."""

    def predict_shares(self, means: Floats) -> Floats:
        return self.counts / self.counts.sum()

    @cached_property
    def past_scores(self) -> Floats:
        open_stats = SufficientStats(*self.state[_OPEN_STATS][:, np.newaxis])
        return self.state["scores"] + self.score_outcomes(open_stats)

    def project_state(self, counts: Floats, means: Floats, lost: Floats) -> ProcedureState:
        return {"opening_probabilities": self.shares} | super().project_state(counts, means, lost)


class PeriodEvaluator(Evaluator[PeriodProcedure]):
    def create_projection(self, test: LiveTest, observed: Observations) -> Projection:
        return PeriodProjection(test, observed, self.procedure)


@dataclass
class PeriodMonitor(Monitor):
    procedure: PeriodProcedure

    def _change_stats(
        self, by_arm: SufficientStats, arm: int, stats: SufficientStats, sign: int
    ) -> None:
        stats = self.procedure.rule.scorer.fill_variance(stats, stats.count_unmeasured())
        by_arm.add_at(arm, stats) if sign > 0 else by_arm.subtract_at(arm, stats)

    def on_outcomes(
        self, work: UnitOfWork, groups: Sequence[OutcomeGroup], to_prefix: bool, sign: int
    ) -> None:
        periods, state = get_periods(work), work.state.procedure
        for arm, period, stats in () if to_prefix else groups:
            if period == periods.period:
                self._change_stats(SufficientStats(*state[_OPEN_STATS]), arm, stats, sign)
                continue
            # A correction of a closed period changes its shares, so all of it is scored again.
            (closed,) = work.rows.find_allocations({period or 0}).values()
            old_scores = self.procedure.score_period(state, closed.parameters, closed.reported)
            self._change_stats(closed.reported, arm, stats, sign)
            new_scores = self.procedure.score_period(state, closed.parameters, closed.reported)
            state["scores"] = state["scores"] - old_scores + new_scores
            if period == 1:
                state["opening_probabilities"] = compute_shares(closed.reported)
            work.rows.save_allocation(closed)

    def before_evaluation(self, work: UnitOfWork) -> None:
        if work.state.needs_evaluation:
            _end_report(work, work.state.status != "stopped" and (work.is_stopping or work.is_full))

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        periods = test.state.get_part(PeriodState)
        if test.state.status == "stopped" or not any(periods.batches):
            return {}
        counts = [each or 0 for each in periods.batches]
        detail = (
            "The latest outcomes count once every arm has as many batches. Report arm "
            f"{test.definition.arms[counts.index(min(counts))]} for the same period, with a "
            "`count` of 0 if it had no users."
        )
        return {"period": detail}

    def on_upgrade(self, work: UnitOfWork) -> None:
        """Divide the stored groups. Those with the same time came in one report."""
        periods, closed = get_periods(work), Observations.zeros(1, len(work.design.arms))
        rows = work.rows.iterate_between(0, work.state.last_position + 1)
        for at, group in groupby(rows, attrgetter("assigned_at")):
            report = list(group)
            counts: Counter[int] = Counter()
            for row in report:
                counts[row.arm] += int(row.stats.n)
            segment = Segment(counts, False, False, at)
            if periods.starts_round(segment) and periods.end_round():
                close_period(work, closed)
            periods.add_segment(segment)
            for row in report:
                closed.seen.add_at((0, row.arm), row.stats)
                closed.unmeasured[0, row.arm] += row.stats.count_unmeasured()
                row.allocation = periods.period
                work.rows.save_assignment(row)
                self.on_outcomes(work, [row.outcomes], False, +1)
            _end_report(work, False, closed)
        _end_report(work, work.state.status == "stopped")


def _end_report(work: UnitOfWork, is_last: bool, closed: Observations | None = None) -> None:
    periods = get_periods(work)
    has_ended = (periods.is_round_complete or is_last) and periods.end_round()
    if has_ended or (is_last and periods.size):
        close_period(work, closed)
    periods.recent_arms = []
