"""Many runs of one test, advanced together in blocks."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from math import inf
from time import monotonic
from typing import NamedTuple

import numpy as np

from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import NONE, Evaluation, Procedure, ProcedureState
from murphy.procedures.pooled_means import DeclaredSplitProcedure
from murphy.procedures.reviews import ReviewedProcedure
from murphy.simulation import stopping
from murphy.simulation.outcomes import DiscreteOutcomes
from murphy.simulation.reporters import DelayedReporter, ImmediateReporter
from murphy.simulation.scoring import ScoreAccumulator
from murphy.stats.arrays import Bools, Floats, Ints
from murphy.stats.streams import Streams

# Limits on a block's memory: cells of (runs, arms), outcomes held, and scores.
_MAX_CELLS = 1 << 17
_MAX_HELD_OUTCOMES = 1 << 20
_MAX_SCORES = 1 << 19
# Cells of (runs, batch, arms). The deadline is checked only between requests.
_MAX_DRAWN_CELLS = 1 << 22
# Reviews go one run at a time, so a large block gains little and ends no run before a deadline.
_MAX_REVIEWED_RUNS = 8
# From this size a batch is drawn as counts where it can be, at a cost independent of its size.
_MIN_COUNTED_BATCH = 32


class Batch(NamedTuple):
    """Each request takes `size` assignments, or `growth` times all so far if that is more."""

    size: int = 1
    growth: float = 0.0
    largest: int = 10_000

    def compute_size(self, assigned: int) -> int:
        return max(self.size, min(int(self.growth * assigned), self.largest))


class Conditions(NamedTuple):
    """The inputs other than the design. Arrays have the shape (runs, positions)."""

    compute_outcomes: Callable[[Ints, Floats, range], Floats]  # from arms, uniforms and positions
    cap: int  # a run is cut short after this many assignments
    compute_delays: Callable[[Ints, Floats], Floats] | None = None  # from arms and outcomes
    max_delay: int = 0  # only sizes the blocks
    batch: Batch = Batch()
    deadline: float = inf  # on the monotonic clock
    discrete_outcomes: DiscreteOutcomes | None = None  # the distribution of `compute_outcomes`
    toxicities: Floats | None = None  # by arm, unless the outcome is the toxicity

    def get_count_distribution(self, procedure: Procedure) -> DiscreteOutcomes | None:
        """The distribution to draw counts from, if the order within a batch has no effect."""
        has_shares = isinstance(procedure, AllocationProcedure | DeclaredSplitProcedure)
        return self.discrete_outcomes if has_shares and self.compute_delays is None else None


class RunResults(NamedTuple):
    verdict: Ints  # NONE where the run was inconclusive or cut short
    answer: Ints
    counts: Floats  # assignments, of shape (runs, arms)
    cut_short: Bools  # by the cap or the deadline, where a live test would have continued
    states: dict[int, ProcedureState]  # as each run ended


class RunBlock:
    """`draws` feeds the sampler, and `noise` the outcomes. Each has a stream for each run."""

    def __init__(
        self, procedure: Procedure, conditions: Conditions, draws: Streams, noise: Streams
    ) -> None:
        self.procedure, self.conditions = procedure, conditions
        self.draws, self.noise = draws, noise
        runs, arms = shape = len(draws.keys), len(procedure.hypotheses.arms)
        verdict, answer = np.full((2, runs), NONE)
        self.results = RunResults(verdict, answer, np.zeros(shape), np.ones(runs, bool), {})
        self.active = np.arange(runs)
        self.evaluator = (
            stopping.ReviewingEvaluator(procedure, runs, conditions.deadline)
            if isinstance(procedure, ReviewedProcedure)
            else stopping.StoppingEvaluator(procedure, runs, conditions.deadline)
        )
        has_delays = conditions.compute_delays is not None
        self.reporter = DelayedReporter(runs, arms) if has_delays else ImmediateReporter(runs, arms)
        self._scores: ScoreAccumulator | None = None
        if isinstance(procedure, AllocationProcedure):
            self._scores = ScoreAccumulator(procedure, self.evaluator.state)
        self._generator = np.random.default_rng(noise.keys[0].tolist())

    def run_to_completion(self, on_ended: Callable[[int], None]) -> None:
        with suppress(stopping.DeadlineExceededError):
            self.evaluator.start_runs(self.reporter.observed)
            for now, positions in self._generate_requests():
                if isinstance(self.reporter, ImmediateReporter):
                    self._process_immediate_request(self.reporter, positions)
                else:
                    self._process_delayed_request(self.reporter, now, positions)
                evaluation, ended = self._evaluate_runs()
                if ended.any():
                    runs = self.active[ended]
                    self.results.verdict[runs] = evaluation.verdict[ended]
                    self.results.answer[runs] = evaluation.answer[ended]
                    self.results.cut_short[runs] = False
                    self._remove_runs(ended)
                    on_ended(len(runs))
                if not self.active.size:
                    break
                stopping.check_deadline(self.conditions.deadline)
        on_ended(len(self.active))
        self._remove_runs(np.ones(len(self.active), bool))

    def _generate_requests(self) -> Iterator[tuple[int, range]]:
        """The time after each request, and the positions that it assigns."""
        batch, max_size = self.conditions.batch, self.evaluator.max_size
        now, last = 0, int(min(self.conditions.cap, max_size))
        while now < last:
            positions = range(now + 1, min(now + batch.compute_size(now), last) + 1)
            now = positions[-1]
            yield now, positions
        # At its maximum a test assigns no more, but still evaluates the pending outcomes.
        while last == max_size and self.reporter.next_due < inf:
            now = max(now + batch.compute_size(last), int(self.reporter.next_due))
            yield now, range(0)

    def _process_delayed_request(self, reporter: DelayedReporter, now: int, batch: range) -> None:
        state, compute_delays = self.evaluator.state, self.conditions.compute_delays
        if batch and compute_delays:
            arms, values = self._draw_outcomes(batch)
            ids = self._scores.register_assignments(state, len(batch)) if self._scores else 0
            reporter.add_assignments(batch, arms, values, compute_delays(arms, values), ids)
        seen, settled = reporter.report_due(now)
        if self._scores:
            self._scores.add_delayed_reports(state, seen, settled)

    def _process_immediate_request(self, reporter: ImmediateReporter, batch: range) -> None:
        procedure, state = self.procedure, self.evaluator.state
        distribution = self.conditions.get_count_distribution(procedure)
        if distribution is None or len(batch) < _MIN_COUNTED_BATCH:
            reports = reporter.add_outcomes(*self._draw_outcomes(batch))
            if self._scores:
                self._scores.add_immediate_reports(state, reports)
            return
        if isinstance(procedure, DeclaredSplitProcedure):
            shares = np.tile(procedure.split, (len(self.active), 1))
        else:
            shares = state["probabilities"]
        counts = distribution.draw_counts(shares, len(batch), self._generator)
        reporter.add_counts(counts, distribution.values)
        if self._scores:
            self._scores.add_counts(state, counts, distribution.values)

    def _draw_outcomes(self, positions: range) -> tuple[Ints, Floats]:
        state, observed = self.evaluator.state, self.reporter.observed
        arms = self.procedure.sampler.draw_arms(state, observed, self.draws, positions)
        uniforms = self.noise.draw_uniforms(positions, 1)[..., 0]
        return arms, self.conditions.compute_outcomes(arms, uniforms, positions)

    def _evaluate_runs(self) -> tuple[Evaluation, Bools]:
        return self.evaluator.evaluate_runs(self.reporter.observed)

    def _remove_runs(self, ended: Bools) -> None:
        observed, remaining = self.reporter.observed, np.flatnonzero(~ended)
        self.results.counts[self.active[ended]] = observed.seen.n[ended] + observed.open[ended]
        for row in np.flatnonzero(ended).tolist():
            self.results.states[int(self.active[row])] = self.evaluator.get_run_state(row)
        self.active = self.active[remaining]
        self.draws, self.noise = self.draws.select_at(remaining), self.noise.select_at(remaining)
        self.reporter.retain_runs(remaining)
        self.evaluator.retain_runs(remaining)
        if self._scores:
            self._scores.retain_runs(remaining)


def _compute_block_size(procedure: Procedure, conditions: Conditions) -> int:
    arms, batch = len(procedure.hypotheses.arms), conditions.batch.compute_size(conditions.cap)
    if conditions.get_count_distribution(procedure):
        batch = min(batch, _MIN_COUNTED_BATCH)
    held = batch + conditions.max_delay
    size = min(_MAX_CELLS // arms, _MAX_HELD_OUTCOMES // held, _MAX_DRAWN_CELLS // (batch * arms))
    match procedure:
        case AllocationProcedure():
            size = min(size, _MAX_SCORES // procedure.rule.scorer.create_scores(1).size)
        case ReviewedProcedure():
            size = min(size, _MAX_REVIEWED_RUNS)
    return max(size, 1)


def generate_block_streams(
    procedure: Procedure, conditions: Conditions, runs: int, seed: int
) -> Iterator[tuple[Streams, Streams]]:
    """Run 0 draws as a live test with this seed, until a batch is drawn as counts."""
    size = _compute_block_size(procedure, conditions)
    draws, noise = Streams.from_seed(seed, runs), Streams.from_seed(f"outcomes {seed}", runs)
    for start in range(0, runs, size):
        block = np.arange(start, min(start + size, runs))
        yield draws.select_at(block), noise.select_at(block)
        if monotonic() > conditions.deadline:
            return
