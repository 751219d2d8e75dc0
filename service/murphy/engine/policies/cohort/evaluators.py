"""How a dose trial ends: for safety, by a verdict, at its maximum, or with its doses closed."""

import numpy as np

from murphy import log_messages
from murphy.engine.decisions import decide_inconclusive, record_decision
from murphy.engine.policies.cohort.patient_registry import PatientRegistry
from murphy.engine.policies.evaluator import Evaluator
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json


class CohortEvaluator(Evaluator):
    def end_trial(self, work: UnitOfWork, reason: str) -> None:
        decide_inconclusive(work, reason)

    def preempt_evaluation(self, work: UnitOfWork) -> bool:
        """Neither a pause nor a minimum delays a stop for safety."""
        registry = PatientRegistry(work)
        if (lowest := registry.dose_arms[0]) not in registry.list_eliminated():
            return False
        # Otherwise no dose is given and no verdict comes, but the cohort may yet reopen it.
        if lowest not in registry.trial.provisional_overdoses:
            self.end_trial(work, "safety")
        return True

    def end_if_exhausted(self, work: UnitOfWork, is_binding: bool) -> None:
        """Even short of the minimum size, as patients without a value can fill a trial."""
        state, registry = work.state, PatientRegistry(work)
        if state.status != "running" or state.ready_at is not None or registry.is_waiting:
            return
        # An arm that was closed by hand may yet be reopened.
        closed = np.zeros(len(work.design.arms), bool)
        closed[registry.list_eliminated()] = True
        if work.policy.get_remaining_capacity(work) == 0:
            self.end_trial(work, "max_observations")
        elif closed.any() and work.rule.is_undecidable(state.procedure, state.observed, closed):
            self.end_trial(work, "closed_arms")


class DoseFindingEvaluator(CohortEvaluator):
    def end_trial(self, work: UnitOfWork, reason: str) -> None:
        arm = None if reason == "safety" else PatientRegistry(work).select_dose()[0]
        verdict = "no_tolerated_dose" if arm is None else "dose_selected"
        summary = log_messages.DOSE_SUMMARIES[reason].format(
            claim=self.procedure.hypotheses.describe_verdict(verdict, arm),
            observations=log_messages.format_observations(work.state.observations),
        )
        record_decision(work, verdict, arm, reason, summary, {})

    def recheck_decision(self, test: LiveTest, decision: Json) -> bool:
        registry = PatientRegistry(test)
        if decision["reason"] == "safety":
            return registry.dose_arms[0] in registry.list_eliminated()
        return registry.select_dose()[0] == decision["arm"]
