"""How simulated outcomes reach a test: immediately, or delayed and out of order.

Time is counted in assignments. Input arrays have the shape (runs, positions).
"""

from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import NamedTuple

import numpy as np

from murphy.stats.arrays import Floats, Ints
from murphy.stats.incremental_stats import IncrementalStats
from murphy.stats.observations import Observations, compute_skip_cost
from murphy.stats.sufficient_stats import SufficientStats


class Reports(NamedTuple):
    """One entry for each outcome."""

    runs: Ints
    arms: Ints
    values: Floats
    allocation_ids: Ints | int = 0  # of the allocations that they were drawn from


def _sum_by_cell(
    shape: tuple[int, int], runs: Ints, arms: Ints, terms: Floats | None = None
) -> Floats:
    sums = np.bincount(runs * shape[1] + arms, terms, shape[0] * shape[1])
    return sums.reshape(shape).astype(float)


def _add_reports(stats: SufficientStats, reports: Reports) -> None:
    runs, arms, values, _ = reports
    if (runs[1:] > runs[:-1]).all():
        stats.add_at((runs, arms), SufficientStats(1.0, values))
        return
    shape = stats.n.shape
    group = SufficientStats(
        _sum_by_cell(shape, runs, arms), _sum_by_cell(shape, runs, arms, values)
    )
    deviations = values - group.mean[runs, arms]
    squares = deviations * deviations
    m2, m3 = (_sum_by_cell(shape, runs, arms, terms) for terms in (squares, squares * deviations))
    cells = group.n.nonzero()
    stats.add_at(cells, group._replace(m2=m2, m3=m3).select_at(cells))


class ImmediateReporter:
    """Every outcome of a batch is reported before the next batch is drawn."""

    next_due = inf

    def __init__(self, runs: int, arms: int) -> None:
        self._seen = IncrementalStats(*SufficientStats.zeros(runs, arms))
        self.observed = Observations.from_stats(self._seen)

    def add_outcomes(self, arms: Ints, values: Floats) -> Reports:
        runs = np.arange(len(arms)).repeat(arms.shape[1])
        reports = Reports(runs, arms.ravel(), values.ravel())
        _add_reports(self._seen, reports)
        return reports

    def add_counts(self, counts: Ints, values: Floats) -> None:
        """`counts` has the shape (runs, arms, values)."""
        for value, n in zip(values, np.moveaxis(counts, -1, 0), strict=True):
            cells = n.nonzero()
            self._seen.add_at(cells, SufficientStats(n[cells].astype(float), n[cells] * value))

    def retain_runs(self, runs: Ints) -> None:
        self._seen = self._seen.select_runs(runs)
        self.observed = Observations.from_stats(self._seen)


class _DelayQueue:
    """A priority queue of records. The first field is the due time: infinite ones are dropped."""

    def __init__(self, fields: int) -> None:
        self._empty = np.empty((fields, 0))
        self._heap: list[tuple[float, int, Floats]] = []
        self._sequence = count()

    @property
    def next_due(self) -> float:
        return self._heap[0][0] if self._heap else inf

    def push_records(self, *fields: Floats | Ints) -> None:
        records = np.array(np.broadcast_arrays(*fields), float).reshape(len(fields), -1)
        order = records[0].argsort(kind="stable")
        self._push_sorted(records[:, order[: np.isfinite(records[0]).sum()]])

    def _push_sorted(self, records: Floats) -> None:
        if records.size:
            heappush(self._heap, (records[0, 0], next(self._sequence), records))

    def pop_due(self, now: float) -> Floats:
        ready = [self._empty]
        while self.next_due <= now:
            records = heappop(self._heap)[2]
            split = records[0].searchsorted(now, "right")
            ready.append(records[:, :split])
            self._push_sorted(records[:, split:])
        return np.concatenate(ready, axis=1)


class DelayedReporter:
    """Memory grows with the pending outcomes, not with the length of a run."""

    def __init__(self, runs: int, arms: int) -> None:
        self._seen, self._prefix = (
            IncrementalStats(*SufficientStats.zeros(runs, arms)) for _ in range(2)
        )
        self.observed = Observations(self._seen, self._prefix, *np.zeros((4, runs, arms)))
        self._seen_queue, self._prefix_queue = _DelayQueue(6), _DelayQueue(5)
        # Queued records identify a run by its initial row.
        self._run_ids = np.arange(runs)
        self._rows = np.arange(runs)
        self._prefix_due = np.zeros((runs, 1))

    @property
    def next_due(self) -> float:
        return self._seen_queue.next_due

    def add_assignments(
        self,
        positions: range,
        arms: Ints,
        values: Floats,
        delays: Floats,
        allocation_ids: Ints | int,
    ) -> None:
        """A delay is the number of further assignments before the report. It may be infinite."""
        times = np.array(positions, float)
        due, costs = times + np.ceil(delays), np.broadcast_to(compute_skip_cost(times), arms.shape)
        # An outcome joins the prefix when it and all before it are reported.
        prefix_due = np.maximum(np.maximum.accumulate(due, axis=1), self._prefix_due)
        self._prefix_due = prefix_due[:, -1:]
        fields = self._run_ids[:, np.newaxis], arms, values, np.reshape(allocation_ids, (-1, 1))
        self._seen_queue.push_records(due, *fields, costs)
        self._prefix_queue.push_records(prefix_due, *fields)
        runs = np.arange(len(arms)).repeat(len(positions))
        self._update_open_counts(runs, arms.ravel(), costs.ravel(), +1)

    def report_due(self, now: float) -> tuple[Reports, Reports]:
        """The outcomes that are reported by `now`, and those that join the prefix."""
        settled, _ = self._pop_reports(self._prefix_queue, now)
        _add_reports(self._prefix, settled)
        reports, (costs,) = self._pop_reports(self._seen_queue, now)
        _add_reports(self._seen, reports)
        self._update_open_counts(reports.runs, reports.arms, costs, -1)
        return reports, settled

    def _pop_reports(self, queue: _DelayQueue, now: float) -> tuple[Reports, Floats]:
        records = queue.pop_due(now)
        runs = self._rows[records[1].astype(np.int64)]
        records = records[:, runs >= 0]
        arms, allocation_ids = records[[2, 4]].astype(np.int64)
        return Reports(runs[runs >= 0], arms, records[3], allocation_ids), records[5:]

    def _update_open_counts(self, runs: Ints, arms: Ints, costs: Floats, sign: int) -> None:
        counts, surcharge = self.observed.open, self.observed.surcharge
        np.add.at(counts, (runs, arms), float(sign))
        np.add.at(surcharge, (runs, arms), sign * costs)
        # Exactly zero when none is open, despite accumulated rounding error.
        surcharge[counts == 0] = 0

    def retain_runs(self, runs: Ints) -> None:
        self._seen, self._prefix = self._seen.select_runs(runs), self._prefix.select_runs(runs)
        counts = (field[runs] for field in self.observed[2:])
        self.observed = Observations(self._seen, self._prefix, *counts)
        self._run_ids, self._prefix_due = self._run_ids[runs], self._prefix_due[runs]
        self._rows.fill(-1)
        self._rows[self._run_ids] = np.arange(len(runs))
