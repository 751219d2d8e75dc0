"""Patients who were cancelled or not evaluable count as dosed, but cannot end a trial."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from murphy import log_messages
from murphy.engine.commands import SERVICE, ChangeStatus, Command
from murphy.engine.policies.cohort.patient_registry import PatientRegistry, TrialState
from murphy.engine.policies.monitor import StatefulMonitor
from murphy.engine.repository import Assignment
from murphy.engine.state import LiveTest
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json

_KIND = "withdrawals"


@dataclass
class WithdrawalState:
    closed_arms: list[int] = field(default_factory=list)  # overdoses that a withdrawal made final
    deferred_reason: str | None = None  # of the decision that waits for an admin
    is_acknowledged: bool = False


class WithdrawalMonitor(StatefulMonitor[WithdrawalState]):
    part_type = WithdrawalState

    def on_upgrade(self, work: UnitOfWork) -> None:
        rows = work.rows.iterate_between(0, work.state.last_position + 1)
        self.on_void(work, [row for row in rows if row.state == "voided"])

    def on_void(self, work: UnitOfWork, assignments: Sequence[Assignment]) -> None:
        trial = work.state.get_part(TrialState)
        trial.voided = sorted({*trial.voided, *(each.position for each in assignments)})

    def on_withdrawal(self, work: UnitOfWork, closed_arms: Collection[int]) -> None:
        part = self.get_part(work)
        part.closed_arms = sorted({*part.closed_arms, *closed_arms})

    def _is_caused_by_withdrawals(self, test: LiveTest, reason: str) -> bool:
        registry = PatientRegistry(test)
        if reason == "max_observations":
            is_short = registry.trial.count_enrolled() < registry.count_towards_maximum()
            return is_short and test.policy.get_remaining_capacity(test) == 0
        arms = registry.dose_arms[:1] if reason == "safety" else registry.dose_arms
        return bool({*arms} & {*self.get_part(test).closed_arms} & {*registry.trial.overdoses})

    def before_evaluation(self, work: UnitOfWork) -> None:
        part = self.get_part(work)
        if part.deferred_reason and not self._is_caused_by_withdrawals(work, part.deferred_reason):
            part.deferred_reason, part.is_acknowledged = None, False

    def defer_ending(self, work: UnitOfWork, reason: str) -> bool:
        part = self.get_part(work)
        if not self._is_caused_by_withdrawals(work, reason):
            return False
        if part.deferred_reason != reason:
            part.deferred_reason, part.is_acknowledged = reason, False
            work.append_entry(SERVICE, "warning", self.list_warnings(work)[0])
        return not part.is_acknowledged

    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        part = self.get_part(work)
        if not (isinstance(command, ChangeStatus) and part.deferred_reason):
            return None
        if not part.is_acknowledged:
            part.is_acknowledged = work.state.needs_evaluation = True
            work.append_entry(command.by, "acknowledged", {"kind": _KIND, "reason": command.reason})
        return {}

    def list_warnings(self, test: LiveTest) -> list[Json]:
        part = self.get_part(test)
        if not part.deferred_reason:
            return []
        is_full = part.deferred_reason == "max_observations"
        detail = log_messages.FULL_BY_WITHDRAWALS if is_full else log_messages.CLOSED_BY_WITHDRAWAL
        return [{"kind": _KIND, "detail": detail, "acknowledged": part.is_acknowledged}]

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        pending = [each for each in self.list_warnings(test) if not each["acknowledged"]]
        return {_KIND: pending[0]["detail"]} if pending and test.state.status != "stopped" else {}
