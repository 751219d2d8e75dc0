"""Assigning a dose trial's patients to cohorts."""

from collections.abc import Sequence

from murphy.engine.assignments import identify_assignment
from murphy.engine.commands import ReportAndAssign
from murphy.engine.policies.assignment import AssignmentPolicy
from murphy.engine.policies.cohort import patient_updates
from murphy.engine.policies.cohort.patient_registry import Patient, PatientRegistry, TrialState
from murphy.engine.policies.cohort.reports import DoseFindingReport, TrialReport
from murphy.engine.repository import Assignment
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError
from murphy.json_values import Json
from murphy.procedures.cohorts import CohortProcedure


def _may_repeat_arm(patient: Patient, is_blinded: bool) -> bool:
    """Whether a returning patient may be told the arm again, which reads as an instruction."""
    # A blinded caller must not be able to tell one result from the other.
    had_toxicity = patient["toxicity"] is not None if is_blinded else patient["toxicity"]
    return not (had_toxicity or patient["dropped"] or patient.get("strayed"))


class CohortPolicy(AssignmentPolicy[CohortProcedure]):
    report_type = TrialReport

    def get_remaining_capacity(self, test: LiveTest) -> int:
        """A patient who was treated counts even without a value."""
        enrolled = test.state.get_part(TrialState).count_enrolled()
        untreated = max((test.design.stopping.max_observations or 0) - enrolled, 0)
        return min(super().get_remaining_capacity(test) or 0, untreated)

    def assign_units(
        self, work: UnitOfWork, commands: Sequence[ReportAndAssign]
    ) -> list[list[Assignment]]:
        if not work.definition.serves_known_units(work.state.status):
            return [[] for _ in commands]
        return [self._assign_patients(work, command) for command in commands]

    def _assign_patients(self, work: UnitOfWork, command: ReportAndAssign) -> list[Assignment]:
        """One at a time, as each takes a slot in a cohort."""
        registry = PatientRegistry(work)
        trial, closed, served = registry.trial, registry.get_closed_arms(), []
        capacity = 0 if work.state.status == "paused" else self.get_remaining_capacity(work)
        for unit in command.units:
            assignment = None if unit is None else work.rows.by_unit.get(unit)
            if assignment is None and capacity:
                if (arm := self._assign_cohort_slot(registry)) is None:
                    capacity = 0
                    continue
                capacity -= 1
                assignment = Assignment(work.reserve_positions(1)[0], arm, work.now, unit)
                work.open_assignments([assignment])
                # A control's own arm does not tell which dose was drawn for the cohort.
                drawn = {"cohort_arm": self.arms[trial.cohorts[-1]]}
                data = identify_assignment(work, assignment) | drawn
                work.append_entry(command.by, "assigned", data)
            if assignment is None or assignment.arm in closed:
                continue
            if _may_repeat_arm(trial.patients[assignment.position - 1], command.is_blinded):
                served.append(assignment)
        return served

    def _assign_cohort_slot(self, registry: PatientRegistry) -> int | None:
        """Enrol a patient at the next position, if the safety rules allow. Returns the arm."""
        test, trial = registry.test, registry.trial
        if not any(slots := registry.count_free_slots()):
            if registry.is_waiting or (dose_arm := registry.choose_next_arm()) is None:
                return None
            trial.cohorts.append(dose_arm)
            slots = registry.count_free_slots()
        arm, control = trial.cohorts[-1], self.procedure.hypotheses.control
        streams, position = test.definition.streams, test.state.last_position + 1
        if control is not None and self.procedure.sampler.draw_is_control(
            *slots, streams, position
        ):
            arm = control
        cohort = len(trial.cohorts) - 1
        trial.patients.append(Patient(cohort=cohort, arm=arm, toxicity=None, dropped=False))
        return arm

    def recheck_response(self, test: LiveTest, response: Json) -> Json:
        """A retry must not get an arm that has closed since the first response."""
        if not (assignments := response.get("assignments")):
            return {}
        closed = {self.arms[arm] for arm in PatientRegistry(test).get_closed_arms()}
        safe = [each for each in assignments if each["arm"] not in closed]
        return {} if safe == assignments else {"assignments": safe, "payload": None}

    def validate_voiding(self, work: UnitOfWork, assignments: Sequence[Assignment]) -> None:
        if any(patient_updates.get_patient(work, each)["toxicity"] for each in assignments):
            raise ConflictError("One of these had a toxicity. If that is wrong, correct it first.")

    def on_drop(self, work: UnitOfWork, assignments: Sequence[Assignment]) -> None:
        patient_updates.drop_patients(work, assignments)


class DoseFindingPolicy(CohortPolicy):
    report_type = DoseFindingReport

    def on_correction(self, work: UnitOfWork, assignment: Assignment) -> None:
        patient_updates.revise_toxicity(work, assignment, bool(assignment.stats.total))
