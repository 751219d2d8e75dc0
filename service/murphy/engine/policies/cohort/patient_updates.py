"""Changing one patient's record, and keeping the sufficient statistics consistent with it."""

from collections.abc import Iterable

from murphy.engine.commands import SERVICE
from murphy.engine.policies.cohort.patient_registry import (
    Patient,
    PatientRegistry,
    TrialState,
    is_evaluated,
)
from murphy.engine.repository import EMPTY, Assignment, AssignmentState
from murphy.engine.unit_of_work import UnitOfWork
from murphy.stats.sufficient_stats import SufficientStats

_DROPPED = ("cancelled", "missing")


def get_patient(work: UnitOfWork, assignment: Assignment) -> Patient:
    return work.state.get_part(TrialState).patients[assignment.position - 1]


def finalize_assignment(
    work: UnitOfWork, assignment: Assignment, state: AssignmentState, stats: SufficientStats = EMPTY
) -> None:
    """Give an assignment, open or not, a final state and value."""
    was_open = assignment.state == "open"
    work.state.dropped += (state in _DROPPED) - (assignment.state in _DROPPED)
    if not was_open:
        work.uncount_assignments([assignment])
    assignment.state, assignment.stats = state, stats
    (work.close_assignments if was_open else work.recount_assignments)([assignment])


def sync_outcome(work: UnitOfWork, assignment: Assignment) -> None:
    """Where the outcome is the toxicity itself, set it from the patient's record."""
    if work.design.question.get_toxicity_target() is None or assignment.state == "voided":
        return
    patient = get_patient(work, assignment)
    if is_evaluated(patient):
        stats = SufficientStats(1.0, float(bool(patient["toxicity"])))
        finalize_assignment(work, assignment, "settled", stats)
    elif patient["dropped"]:
        finalize_assignment(work, assignment, "cancelled")


def revise_toxicity(work: UnitOfWork, assignment: Assignment, toxic: bool) -> None:
    patient = get_patient(work, assignment)
    old, patient["toxicity"] = patient["toxicity"], toxic
    if old != toxic:
        arms = [patient["arm"]]
        apply_overdose_rule(work, [] if old is None else arms, arms if old else [])
    sync_outcome(work, assignment)


def drop_patients(work: UnitOfWork, assignments: Iterable[Assignment]) -> None:
    """They are no longer pending. A toxicity that one of them had still counts."""
    patients = [get_patient(work, assignment) for assignment in assignments]
    for patient in patients:
        patient["dropped"] = True
    apply_overdose_rule(work, [each["arm"] for each in patients if each["toxicity"] is False])


def apply_overdose_rule(
    work: UnitOfWork, revised: Iterable[int] = (), lost_toxicity: Iterable[int] = ()
) -> None:
    """At once, whether or not the test still runs."""
    registry = PatientRegistry(work)
    before = registry.list_eliminated()
    registry.update_doses(revised, lost_toxicity)
    if (after := registry.list_eliminated()) != before:
        closed = [work.definition.arms[arm] for arm in after]
        work.append_entry(SERVICE, "overdose", {"closed": closed})
    work.state.needs_evaluation = True
