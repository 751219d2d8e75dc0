"""Many runs of one guarded dose trial. Each cohort is assigned, and then reported, as a whole."""

from time import monotonic
from typing import NamedTuple

import numpy as np

from murphy.doses.certified_doses import find_certified
from murphy.doses.interfaces import NO_DOSE
from murphy.doses.safety import DoseRecords, mark_from_lowest
from murphy.procedures.cohorts import CohortProcedure
from murphy.procedures.interfaces import NONE, Evaluation
from murphy.procedures.tolerated_dose import DoseFindingProcedure
from murphy.simulation.reporters import ImmediateReporter
from murphy.simulation.runs import Conditions, RunBlock
from murphy.stats.arrays import Bools, Ints
from murphy.stats.streams import Streams


class SafetyResults(NamedTuple):
    toxicities: Ints  # (runs, arms)
    certified: Bools  # (runs, arms)
    safety_stop: Bools
    closed_arm_stop: Bools  # every verdict needed a closed dose


class TrialBlock(RunBlock):
    """`conditions.batch` must be one cohort, with its controls."""

    procedure: CohortProcedure

    def __init__(
        self, procedure: CohortProcedure, conditions: Conditions, draws: Streams, noise: Streams
    ) -> None:
        super().__init__(procedure, conditions, draws, noise)
        self._safety, (runs, arms) = procedure.safety, self.results.counts.shape
        toxicities, certified = np.zeros((runs, arms), np.int64), np.zeros((runs, arms), bool)
        self.safety_results = SafetyResults(toxicities, certified, *np.zeros((2, runs), bool))
        n, y = np.zeros((2, runs, len(self._safety.dose_arms)), np.int64)
        self._records = DoseRecords(n, y, np.zeros(n.shape, bool), np.full(runs, NO_DOSE))
        self._certified = np.zeros(n.shape, bool)

    def _assign_cohort(self, doses: Ints, positions: range) -> Ints:
        safety, control = self._safety, self.procedure.hypotheses.control
        arms = safety.dose_arms[doses, np.newaxis].repeat(len(positions), axis=1)
        if control is None:
            return arms
        controls, sampler = np.full(len(doses), safety.controls), self.procedure.sampler
        for slot, position in enumerate(positions):
            treated = safety.cohort_size + safety.controls - slot - controls
            is_control = sampler.draw_is_control(controls, treated, self.draws, position)
            arms[is_control, slot] = control
            controls -= is_control
        return arms

    def _process_immediate_request(self, reporter: ImmediateReporter, batch: range) -> None:
        procedure, design, dose_arms = self.procedure, self._safety.design, self._safety.dose_arms
        inputs = self._records, self.evaluator.state, reporter.observed, self.draws
        doses = procedure.choose_next_dose(*inputs, batch[0])
        arms, uniforms = self._assign_cohort(doses, batch), self.noise.draw_uniforms(batch, 2)
        values = self.conditions.compute_outcomes(arms, uniforms[..., 0], batch)
        reporter.add_outcomes(arms, values)
        rates = self.conditions.toxicities
        is_toxic = values > 0 if rates is None else uniforms[..., 1] < rates[arms]
        np.add.at(self.safety_results.toxicities, (self.active[:, np.newaxis], arms), is_toxic)
        n = reporter.observed.seen.n[:, dose_arms].astype(np.int64)
        y = self.safety_results.toxicities[self.active][:, dose_arms]
        closed = mark_from_lowest(self._records.closed | design.find_overdoses(n, y))
        self._records = DoseRecords(n, y, closed, doses)
        cells, delta = (np.arange(len(doses)), doses), procedure.hypotheses.delta
        self._certified[cells] |= find_certified(n[cells], y[cells], design.target, delta)

    def _evaluate_runs(self) -> tuple[Evaluation, Bools]:
        """In the live order: a safety stop, a verdict, the maximum, and then closed doses."""
        evaluation, ended = super()._evaluate_runs()
        n, y, closed, _ = self._records
        self.safety_results.safety_stop[self.active] = is_unsafe = closed[:, 0]
        ended = ended | is_unsafe
        verdict, answer = np.where(is_unsafe, NONE, evaluation[:2])
        if isinstance(self.procedure, DoseFindingProcedure):
            dose, _ = self._safety.design.select_dose(n[ended], y[ended], closed[ended])
            verdicts = self.procedure.hypotheses.verdicts
            selected, none = map(verdicts.index, ("dose_selected", "no_tolerated_dose"))
            verdict[ended] = np.where(dose == NO_DOSE, none, selected)
            answer[ended] = np.where(dose == NO_DOSE, NONE, dose)
        else:
            undecidable = self._find_undecidable(~ended)
            self.safety_results.closed_arm_stop[self.active] = undecidable
            answer[undecidable] = NONE
            ended |= undecidable
        return Evaluation(verdict, answer, evaluation.progress), ended

    def _find_undecidable(self, running: Bools) -> Bools:
        closed = np.zeros(self.reporter.observed.open.shape, bool)
        closed[:, self._safety.dose_arms] = self._records.closed
        undecidable = np.zeros(len(running), bool)
        for row in np.flatnonzero(running & closed.any(axis=-1)).tolist():
            # Runs that have just ended must still be recorded, so this stops without raising.
            if monotonic() > self.conditions.deadline:
                break
            run = self.evaluator.get_run_state(row), self.reporter.observed.select_at([row])
            undecidable[row] = self.procedure.rule.is_undecidable(*run, closed[row])
        return undecidable

    def _remove_runs(self, ended: Bools) -> None:
        certified = (self._certified & ~self._records.closed)[ended]
        cells = np.ix_(self.active[ended], self._safety.dose_arms)
        self.safety_results.certified[cells] = np.logical_and.accumulate(certified, -1)
        self._certified = self._certified[~ended]
        self._records = DoseRecords._make(field[~ended] for field in self._records)
        super()._remove_runs(ended)
