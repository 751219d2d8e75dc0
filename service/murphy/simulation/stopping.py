"""Stopping rules applied as the live engine applies them. A review takes no simulated time."""

from time import monotonic

import numpy as np

from murphy.procedures.allocation import AllocationProcedure
from murphy.procedures.interfaces import NONE, Evaluation, Procedure, ProcedureState
from murphy.procedures.reviews import ReviewedProcedure
from murphy.stats.arrays import Bools, Ints
from murphy.stats.observations import Observations


class DeadlineExceededError(Exception):
    pass


def check_deadline(deadline: float) -> None:
    if monotonic() > deadline:
        raise DeadlineExceededError


class StoppingEvaluator:
    """Holds the runs' state, and applies the design's minimum and maximum sizes."""

    def __init__(self, procedure: Procedure, runs: int, deadline: float) -> None:
        self.procedure, self.deadline = procedure, deadline
        self.state = procedure.create_state(runs)
        self.min_size = procedure.design.stopping.min_observations
        self.max_size = procedure.design.stopping.max_observations or np.inf
        self._size = np.zeros(runs)

    def start_runs(self, observed: Observations) -> None:
        """Before the first assignment."""

    def get_run_state(self, run: int) -> ProcedureState:
        return {name: array[[run]] for name, array in self.state.items()}

    def evaluate_runs(self, observed: Observations) -> tuple[Evaluation, Bools]:
        """The binding verdicts, and which runs have ended, with a verdict or at the maximum."""
        size = observed.seen.n.sum(axis=-1)
        # A live test is evaluated only when an outcome is reported.
        has_grown, is_full, self._size = size > self._size, size >= self.max_size, size
        evaluation = self._apply_rule(observed, (size >= self.min_size) & has_grown, is_full)
        if isinstance(self.procedure, AllocationProcedure) and has_grown.any():
            state = dict(self.state)
            self.procedure.sampler.update_allocation(state, observed)
            self._merge_state(state, has_grown)
        return evaluation, (evaluation.verdict != NONE) | is_full

    def _apply_rule(self, observed: Observations, binding: Bools, is_full: Bools) -> Evaluation:
        if binding.all():
            return self.procedure.rule.evaluate_evidence(self.state, observed)
        if not binding.any():
            return Evaluation.from_progress(np.zeros(len(binding)))
        state = dict(self.state)
        verdict, answer, progress = self.procedure.rule.evaluate_evidence(state, observed)
        self._merge_state(state, binding)
        verdict, answer = np.where(binding, [verdict, answer], NONE)
        return Evaluation(verdict, answer, progress)

    def _merge_state(self, state: ProcedureState, selected: Bools) -> None:
        """Takes the `selected` runs from an updated shallow copy of the state."""
        if selected.all():
            self.state = state
            return
        replaced = (name for name, array in state.items() if array is not self.state[name])
        self._set_runs(np.flatnonzero(selected), {name: state[name][selected] for name in replaced})

    def _set_runs(self, runs: Ints, parts: ProcedureState) -> None:
        for name, array in parts.items():
            # Runs share one array, which grows to hold the largest of them.
            padding = np.maximum(np.subtract(array.shape, self.state[name].shape), 0)
            self.state[name] = np.pad(self.state[name], [(0, each) for each in padding])
            region = self.state[name][(slice(None), *map(slice, array.shape[1:]))]
            region[runs] = array

    def retain_runs(self, runs: Ints) -> None:
        self.state = {name: array[runs] for name, array in self.state.items()}
        self._size = self._size[runs]


class ReviewingEvaluator(StoppingEvaluator):
    """Runs the reviews that are due before each evaluation."""

    def __init__(self, procedure: ReviewedProcedure, runs: int, deadline: float) -> None:
        super().__init__(procedure, runs, deadline)
        self._rule, self._is_review_binding = procedure.rule, np.ones(runs, bool)

    def start_runs(self, observed: Observations) -> None:
        due = self._rule.is_review_due(self.state, observed, False)
        self._run_reviews(due, observed, np.full(len(due), self.min_size == 0))

    def _apply_rule(self, observed: Observations, binding: Bools, is_full: Bools) -> Evaluation:
        due, last = (self._rule.is_review_due(self.state, observed, each) for each in (False, True))
        self._run_reviews(np.where(is_full, last, due), observed, binding)
        evaluation = super()._apply_rule(observed, binding, is_full)
        # A review from before the minimum size must be repeated.
        premature = (evaluation.verdict != NONE) & ~self._is_review_binding
        if not premature.any():
            return evaluation
        self._run_reviews(premature, observed, binding)
        return super()._apply_rule(observed, binding, is_full)

    def _run_reviews(self, due: Bools, observed: Observations, binding: Bools) -> None:
        for run in np.flatnonzero(due).tolist():
            check_deadline(self.deadline)
            result = self._rule.run_review(self.get_run_state(run), observed.select_at([run]))
            self._set_runs(np.array([run]), result)
            self._is_review_binding[run] = binding[run]

    def retain_runs(self, runs: Ints) -> None:
        super().retain_runs(runs)
        self._is_review_binding = self._is_review_binding[runs]
