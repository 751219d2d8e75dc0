"""Procedures that give doses to cohorts, under safety rules that overrule the sampler."""

from dataclasses import dataclass

import numpy as np

from murphy.doses import DEFAULT_DOSE_DESIGN, DOSE_DESIGNS
from murphy.doses.safety import DoseRecords, SafetyRules
from murphy.procedures.interfaces import Hypotheses, Procedure, ProcedureState, Sampler
from murphy.stats.arrays import Bools, Ints
from murphy.stats.observations import Observations
from murphy.stats.streams import Streams


class CohortSampler(Sampler):
    """All the random choices of a dose trial."""

    def __init__(self, sampler: Sampler, dose_count: int) -> None:
        self._sampler = sampler
        # Past the numbers that the sampler may use at one position.
        self._stream_width = 4 * dose_count + 9

    def draw_arms(
        self, state: ProcedureState, observed: Observations, streams: Streams, positions: range
    ) -> Ints:
        return self._sampler.draw_arms(state, observed, streams, positions)

    def draw_among(
        self, state: ProcedureState, observed: Observations, streams: Streams, at: int, arms: Bools
    ) -> Ints:
        """An arm for each run at one position. The least observed of `arms` replaces any other."""
        state = self._sampler.restrict_arms(state, arms)
        drawn = self.draw_arms(state, observed, streams, range(at, at + 1))
        least_observed = np.where(arms, observed.seen.n, np.inf).argmin(axis=-1)
        return np.where(np.take_along_axis(arms, drawn, -1)[:, 0], drawn[:, 0], least_observed)

    def draw_is_control(
        self, controls: Ints | int, treated: Ints | int, streams: Streams, position: int
    ) -> Bools:
        """Given a cohort's free slots. Every order of its patients is equally likely."""
        uniforms = streams.draw_uniforms(range(position, position + 1), self._stream_width)
        return uniforms[:, 0, -1] * (controls + treated) < controls


@dataclass(frozen=True)
class CohortProcedure(Procedure):
    """The outcome is efficacy, and toxicity is reported beside it."""

    sampler: CohortSampler
    safety: SafetyRules

    def choose_next_dose(
        self,
        records: DoseRecords,
        state: ProcedureState,
        observed: Observations,
        streams: Streams,
        position: int,
    ) -> Ints:
        """For the cohort that starts at `position`. NO_DOSE where there is none to give."""
        safety, allowed = self.safety, self.safety.find_allowed(records)
        candidates = np.zeros(observed.open.shape, bool)
        has_none = ~allowed.any(axis=-1, keepdims=True)
        candidates[:, safety.dose_arms] = safety.find_reachable(records) | has_none
        target = self.sampler.draw_among(state, observed, streams, position, candidates)
        return safety.approach_arm(allowed, target)


def add_safety_rules(
    procedure: Procedure,
    kind: type[CohortProcedure] = CohortProcedure,
    dose_design: str = DEFAULT_DOSE_DESIGN,
) -> Procedure:
    """Unchanged unless the design has `safety.target`."""
    hypotheses: Hypotheses = procedure.hypotheses
    safety = hypotheses.design.safety
    if safety is None or safety.target is None:
        return procedure
    dose_arms = np.flatnonzero(np.arange(len(hypotheses.arms)) != hypotheses.control)
    rules = SafetyRules(
        DOSE_DESIGNS[dose_design](safety.target), dose_arms, safety.cohort_size, safety.controls
    )
    return kind(CohortSampler(procedure.sampler, len(dose_arms)), procedure.rule, rules)
