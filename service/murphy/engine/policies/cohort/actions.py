"""Manual actions in a dose trial. Each is logged with its reason, unless it changes nothing."""

from murphy.doses.history import parse_history
from murphy.engine.assignments import identify_assignment
from murphy.engine.commands import (
    CorrectToxicity,
    ImportHistory,
    MarkNotEvaluable,
    PatientAction,
    RecordDose,
    SetArm,
    TrialAction,
)
from murphy.engine.policies.cohort import patient_updates
from murphy.engine.policies.cohort.patient_registry import Patient, PatientRegistry, TrialState
from murphy.engine.policies.cohort.patient_updates import get_patient
from murphy.engine.repository import Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError, NotFoundError, ValidationError
from murphy.json_values import Json


def apply_trial_action(work: UnitOfWork, command: TrialAction) -> Json:
    match command:
        case SetArm():
            _set_arm_closed(work, command)
        case ImportHistory():
            _import_history(work, command)
        case PatientAction():
            return _apply_patient_action(work, command)
    return {}


def _apply_patient_action(work: UnitOfWork, command: PatientAction) -> Json:
    if (assignment := work.find_assignment(command.assignment)) is None:
        raise NotFoundError("This test has no such assignment.")
    patient = get_patient(work, assignment)
    match command:
        case MarkNotEvaluable() if not patient["dropped"]:
            _mark_not_evaluable(work, assignment, command)
        case RecordDose() if _get_arm_index(work, command.arm) != assignment.arm:
            _record_dose(work, assignment, command)
        case CorrectToxicity() if patient["toxicity"] != command.toxicity:
            _correct_toxicity(work, assignment, command)
    return {
        "assignment": command.assignment,
        "arm": work.definition.arms[patient["arm"]],
        "toxicity": patient["toxicity"],
        "evaluable": not patient["dropped"],
    }


def _check_may_revise(patient: Patient, command: PatientAction) -> None:
    if not command.may_revise and patient["toxicity"] is not None:
        raise ConflictError("This patient's toxicity is on record, so only an admin can do this.")


def _get_arm_index(work: UnitOfWork, arm_id: str) -> int:
    if arm_id not in work.definition.arm_index:
        raise ValidationError("This test has no such arm. Use an arm's id.", ["arm"])
    return work.definition.arm_index[arm_id]


def _log_action(work: UnitOfWork, command: TrialAction, kind: str, data: Json) -> None:
    work.append_entry(command.by, kind, data | {"reason": command.reason})


def _set_arm_closed(work: UnitOfWork, command: SetArm) -> None:
    arm, registry = _get_arm_index(work, command.arm), PatientRegistry(work)
    if not command.closed and arm in registry.list_eliminated():
        raise ConflictError("The overdose rule closed this dose, and cannot be overruled.", ["arm"])
    if command.closed != (arm in registry.trial.closed_by_hand):
        registry.trial.closed_by_hand = sorted({*registry.trial.closed_by_hand} ^ {arm})
        kind = "arm_closed" if command.closed else "arm_reopened"
        _log_action(work, command, kind, {"arm": command.arm})
        work.state.needs_evaluation = True


def _mark_not_evaluable(work: UnitOfWork, assignment: Assignment, command: PatientAction) -> None:
    _check_may_revise(get_patient(work, assignment), command)
    _log_action(work, command, "not_evaluable", identify_assignment(work, assignment))
    patient_updates.drop_patients(work, [assignment])
    # A reported value of efficacy stays: removing it once seen would bias the verdict.
    if assignment.state == "open":
        patient_updates.finalize_assignment(work, assignment, "cancelled")
    patient_updates.sync_outcome(work, assignment)


def _record_dose(work: UnitOfWork, assignment: Assignment, command: RecordDose) -> None:
    old, new = assignment.arm, _get_arm_index(work, command.arm)
    _check_may_revise(patient := get_patient(work, assignment), command)
    work.change_arm(assignment, new)
    data = identify_assignment(work, assignment) | {"was": work.definition.arms[old]}
    _log_action(work, command, "dose_given", data)
    patient["arm"], patient["strayed"] = new, True
    work.state.get_part(TrialState).deviations += 1
    patient_updates.apply_overdose_rule(work, [old, new], [old] if patient["toxicity"] else [])


def _correct_toxicity(work: UnitOfWork, assignment: Assignment, command: CorrectToxicity) -> None:
    if (old := get_patient(work, assignment)["toxicity"]) is None:
        raise ConflictError("This patient has no toxicity on record yet. Report it as an outcome.")
    data = identify_assignment(work, assignment) | {"old": old, "new": command.toxicity}
    _log_action(work, command, "toxicity_corrected", data)
    patient_updates.revise_toxicity(work, assignment, command.toxicity)


def _import_history(work: UnitOfWork, command: ImportHistory) -> None:
    """A history is always the whole one, so that sending it twice counts nobody twice."""
    registry, path = PatientRegistry(work), ["history"]
    trial, known = registry.trial, registry.list_cohorts()
    cohorts = parse_history(command.history, len(registry.dose_arms), path)
    if cohorts[: len(known)] != known:
        message = "Give the whole history. It must begin with the cohorts in the test's status."
        raise ConflictError(message, path)
    if not (cohorts := cohorts[len(known) :]):
        return
    if work.state.status == "stopped" or registry.is_waiting:
        raise ConflictError("Import only before the test stops, and while no outcome is pending.")
    capacity = work.policy.get_remaining_capacity(work) or 0
    if sum(len(each.toxicities) for each in cohorts) > capacity:
        raise ValidationError("This history has more patients than max_observations.", path)
    _log_action(work, command, "imported", {"history": command.history})
    for dose, results in cohorts:
        arm, cohort = registry.dose_arms[dose], len(trial.cohorts)
        trial.cohorts.append(arm)
        for position, toxic in zip(work.reserve_positions(len(results)), results, strict=True):
            trial.patients.append(Patient(cohort=cohort, arm=arm, toxicity=toxic, dropped=False))
            assignment = Assignment(position, arm, work.now)
            work.open_assignments([assignment])
            patient_updates.sync_outcome(work, assignment)
            if assignment.state == "open":
                # No value of efficacy was ever due, so none is lost.
                patient_updates.finalize_assignment(work, assignment, "unused")
        patient_updates.apply_overdose_rule(work)
    work.advance_prefix()
    trial.imported_cohorts = len(trial.cohorts)
