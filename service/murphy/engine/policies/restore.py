"""After a restore, the windows that were open at the backup may have lost their outcomes.

They stay open for callers to resend. Unless an admin confirms that all was resent, every
assignment of that period is then voided: keeping those with an outcome would bias the means.
"""

from dataclasses import dataclass
from itertools import islice

from murphy.engine.commands import SERVICE
from murphy.engine.policies.timed_hold import TIMEOUT_SECONDS, TimedHoldMonitor
from murphy.engine.state import LiveTest, TimedHold
from murphy.engine.unit_of_work import UnitOfWork
from murphy.engine.voiding import remove_assignments
from murphy.engine.windows import get_default_stats
from murphy.json_values import format_timestamp

# Keeps one transaction short. What remains is still due, so the next one continues.
_MAX_VOIDED = 16_384
_TICK_SECONDS = 0.001


@dataclass
class RestoreHold(TimedHold):
    pass


def _find_affected_start(work: UnitOfWork) -> int | None:
    """The first position whose window was open at the backup, unless all have final values."""
    state, default = work.state, get_default_stats(work.design.outcome)
    start = None
    for row in work.rows.iterate_between(0, state.last_position + 1):
        expiry = work.definition.compute_expiry(row.assigned_at) or 0
        if row.state == "group" or (
            start is None and expiry < state.updated_at and row.state != "open"
        ):
            continue
        start = start or row.position
        if row.state == "open" or (row.state == "settled" and row.stats == default):
            return start
    return None


class RestoreMonitor(TimedHoldMonitor[RestoreHold]):
    reason, part_type = "restore", RestoreHold

    def before_expiry(self, work: UnitOfWork, is_restore: bool) -> None:
        state = work.state
        if not is_restore:
            super().before_expiry(work, is_restore)
        # A backup from during an earlier hold keeps that hold's assignments.
        elif (
            start := state.held_positions[0] if state.held_positions else _find_affected_start(work)
        ):
            state.held_positions = [start, state.last_position]
            self._extend_hold(work, TIMEOUT_SECONDS)

    def _extend_hold(self, work: UnitOfWork, seconds: float) -> None:
        self.get_part(work).ends_at = work.state.held_until = work.now + seconds

    def release_hold(self, work: UnitOfWork) -> None:
        super().release_hold(work)
        work.state.held_until, work.state.held_positions = work.now, None

    def time_out(self, work: UnitOfWork) -> None:
        if work.design.is_guarded:
            # Only an admin may remove patients from the safety counts.
            self._extend_hold(work, TIMEOUT_SECONDS)
            until = format_timestamp(work.state.held_until)
            work.append_entry(SERVICE, "windows_held", {"until": until})
            return
        start, end = work.state.held_positions or (0, 0)
        stored = work.rows.iterate_between(start - 1, end + 1)
        positions = [row.position for row in islice(stored, _MAX_VOIDED)]
        work.rows.load_assignments(positions, ())
        targets = [
            row
            for row in map(work.rows.by_position.__getitem__, positions)
            if work.definition.starts_assignment(row.position)
            and row.state not in ("group", "pooled", "voided")
        ]
        remove_assignments(work, targets)
        work.advance_prefix()
        data = {"first_position": start, "last_position": positions[-1], "count": len(targets)}
        work.append_entry(SERVICE, "excluded", data)
        if positions[-1] < end:
            work.state.held_positions = [positions[-1] + 1, end]
            self._extend_hold(work, _TICK_SECONDS)
        else:
            self.release_hold(work)

    def describe_remedy(self, test: LiveTest, deadline: str) -> str:
        remedy = (
            "Windows were open at the backup that was restored. Send every outcome since the "
            "backup again, then POST …/acknowledge."
        )
        if test.design.is_guarded:
            return remedy
        return f"{remedy} Otherwise those windows' assignments are all voided at {deadline}."
