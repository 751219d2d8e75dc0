"""A dose trial's part of the status."""

from murphy import log_messages
from murphy.doses.history import format_history
from murphy.engine.commands import Command, TrialAction
from murphy.engine.policies.cohort.actions import apply_trial_action
from murphy.engine.policies.cohort.patient_registry import PatientRegistry, TrialState, is_evaluated
from murphy.engine.policies.monitor import Monitor
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json

_MAX_LISTED = 5


def _format_positions(test: LiveTest, positions: list[int]) -> str:
    more = f" and {len(positions) - _MAX_LISTED:,} more" * (len(positions) > _MAX_LISTED)
    return ", ".join(map(test.definition.format_assignment_id, positions[:_MAX_LISTED])) + more


def _is_chosen_dose_closed(registry: PatientRegistry) -> bool:
    decision, arm_index = registry.test.state.decision, registry.test.definition.arm_index
    return bool(decision and arm_index.get(decision["arm"]) in registry.get_closed_arms())


class SafetyMonitor(Monitor):
    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        return apply_trial_action(work, command) if isinstance(command, TrialAction) else None

    def list_assumptions(self, test: LiveTest) -> list[str]:
        has_deviations = test.state.get_part(TrialState).deviations
        return [log_messages.IGNORABLE_DEVIATIONS] if has_deviations else []

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        """Why no arm is given. A closed dose is a danger after the stop too."""
        registry, closed = PatientRegistry(test), []
        if positions := registry.list_pending_at_closed_arms():
            closed.append(
                f"The arm of {_format_positions(test, positions)} has closed: do not give it. "
                "Cancel those not yet treated, and report the others."
            )
        if _is_chosen_dose_closed(registry):
            closed.append("The decision's arm is closed: do not give it.")
        blockers = {"closed_dose": " ".join(closed)} if closed else {}
        if test.state.status == "stopped" or any(registry.count_free_slots()):
            return blockers
        if pending := registry.trial.list_pending():
            blockers["cohort"] = (
                f"The next cohort waits for the toxicity of {_format_positions(test, pending)}. "
                "Report it, even late, or mark the patient not evaluable."
            )
        elif test.open_count:
            blockers["cohort"] = "The next cohort waits for the values of the open assignments."
        elif registry.choose_next_arm() is None:
            blockers["closed_arms"] = "No open dose can be given. Reopen an arm, or stop the test."
        return blockers

    def build_details(self, test: LiveTest) -> Json:
        registry, ids = PatientRegistry(test), test.definition.arms
        trial, format_id = registry.trial, test.definition.format_assignment_id
        selected, estimates = registry.select_dose()
        closed = dict.fromkeys(trial.closed_by_hand, "by_hand")
        closed |= dict.fromkeys(registry.list_eliminated(), "overdose")
        counts: Json = {"evaluated": 0, "toxicities": 0}
        arms: list[Json] = [
            counts | {"estimated_toxicity": estimates.get(arm), "closed": closed.get(arm)}
            for arm in range(len(ids))
        ]
        for patient in filter(is_evaluated, trial.patients):
            arms[patient["arm"]]["evaluated"] += 1
            arms[patient["arm"]]["toxicities"] += patient["toxicity"]
        summary = {
            "history": format_history(registry.list_cohorts()),
            "nearest_target": selected,
            "certified": [ids[arm] for arm in registry.list_certified()],
            "provisionally_closed": [ids[arm] for arm in registry.list_provisionally_closed()],
            "awaiting_toxicity": list(map(format_id, trial.list_pending())),
            "at_closed_arms": list(map(format_id, registry.list_pending_at_closed_arms())),
            "not_evaluable": sum(patient["dropped"] for patient in trial.patients),
            "chosen_dose_closed": _is_chosen_dose_closed(registry),
        }
        return {"trial": summary, "arms": arms}
