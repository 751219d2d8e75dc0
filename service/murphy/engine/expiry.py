"""Closing the assignments whose windows have ended."""

from murphy.engine.assignments import identify_assignment
from murphy.engine.commands import SERVICE
from murphy.engine.repository import Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import format_timestamp
from murphy.stats.sufficient_stats import SufficientStats

# Keeps one transaction short. What remains is still due, so the next one continues.
_MAX_EXPIRIES = 16_384
# A running service ends a window well within this time.
_OUTAGE_SECONDS = 1.0
_MAX_HOLD_SECONDS = 300.0


def _hold_windows_after_outage(work: UnitOfWork) -> None:
    """Callers could not report during an outage, and back off for about as long again."""
    state = work.state
    if state.expiry_at is None:
        return
    outage = work.now - max(state.expiry_at, state.held_until, state.updated_at)
    if outage > _OUTAGE_SECONDS:
        state.held_until = work.now + min(2 * outage, _MAX_HOLD_SECONDS)
        work.append_entry(SERVICE, "windows_held", {"until": format_timestamp(state.held_until)})


def _expire_assignment(work: UnitOfWork, assignment: Assignment) -> None:
    state, value = work.state, work.design.outcome.default
    if not work.definition.starts_assignment(assignment.position):
        assignment.state = "missing"
        return
    if assignment.stats.n:
        assignment.state, value = "settled", assignment.stats.total
    elif value == "missing":
        assignment.state = "missing"
        state.dropped += 1
    else:
        assignment.state, assignment.stats = "defaulted", SufficientStats(1.0, value)
        state.defaulted += 1
    state.has_expired[assignment.arm] = True
    work.append_entry(SERVICE, "expired", identify_assignment(work, assignment) | {"value": value})


def expire_assignments(work: UnitOfWork) -> None:
    """Give the default to assignments whose window and grace have passed."""
    state, compute_expiry = work.state, work.definition.compute_expiry
    _hold_windows_after_outage(work)
    if work.now < state.held_until:
        return
    limit = 16 * work.policy.width
    while state.expiry_at is not None and state.expiry_at < work.now and limit <= _MAX_EXPIRIES:
        oldest = work.rows.list_open(state.first_open or 0, limit)
        overdue = [each for each in oldest if (compute_expiry(each.assigned_at) or 0) < work.now]
        for assignment in overdue:
            _expire_assignment(work, assignment)
        work.close_assignments(overdue)
        work.advance_prefix()
        limit *= 4
