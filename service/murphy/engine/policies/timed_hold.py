"""Holding the verdict until a condition is met, an admin acknowledges, or a timeout passes."""

from abc import ABC, abstractmethod

from murphy.engine.commands import SERVICE, ChangeStatus, Command
from murphy.engine.policies.monitor import StatefulMonitor
from murphy.engine.state import LiveTest, TimedHold
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json, format_timestamp

TIMEOUT_SECONDS = 86_400


class TimedHoldMonitor[H: TimedHold](StatefulMonitor[H], ABC):
    reason: str  # in `waiting_for` and in the log

    @abstractmethod
    def describe_remedy(self, test: LiveTest, deadline: str) -> str: ...

    def release_hold(self, work: UnitOfWork) -> None:
        self.get_part(work).ends_at, work.state.needs_evaluation = None, True

    def time_out(self, work: UnitOfWork) -> None:
        self.release_hold(work)
        work.append_entry(SERVICE, "hold_timed_out", {"kind": self.reason})

    def before_expiry(self, work: UnitOfWork, is_restore: bool) -> None:
        if (ends_at := self.get_part(work).ends_at) is not None and ends_at <= work.now:
            self.time_out(work)

    def handle_command(self, work: UnitOfWork, command: Command) -> Json | None:
        if not isinstance(command, ChangeStatus) or self.get_part(work).ends_at is None:
            return None
        self.release_hold(work)
        data = {"kind": self.reason, "reason": command.reason}
        work.append_entry(command.by, "acknowledged", data)
        return {}

    def check_data(self, work: UnitOfWork) -> bool:
        return self.get_part(work).ends_at is not None

    def list_blockers(self, test: LiveTest) -> dict[str, str]:
        if (ends_at := self.get_part(test).ends_at) is None or test.state.status == "stopped":
            return {}
        return {self.reason: self.describe_remedy(test, format_timestamp(ends_at))}
