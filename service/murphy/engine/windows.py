"""Whether an outcome belongs to its assignment's window."""

from murphy.design import Outcome
from murphy.engine.repository import Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json
from murphy.stats.sufficient_stats import SufficientStats

# How far a caller's clock may run behind, when `at` is compared with the start of a window.
_CLOCK_SKEW_SECONDS = 60


def get_default_stats(model: Outcome) -> SufficientStats | None:
    """None unless `model.default` is a number."""
    return None if model.default == "missing" else SufficientStats(1.0, model.default)


def precedes_window(assignment: Assignment, outcome: Json) -> bool:
    return "at" in outcome and outcome["at"] < assignment.assigned_at - _CLOCK_SKEW_SECONDS


def is_in_time(work: UnitOfWork, assignment: Assignment, outcome: Json) -> bool:
    """Depends on the clock and `outcome["at"]`, not on the assignment's state or value."""
    model, now = work.design.outcome, work.now
    if model.window_seconds is None:
        return True
    end = assignment.assigned_at + model.window_seconds
    is_held = work.state.is_window_held(assignment.position, now)
    if "at" not in outcome:
        return now <= end or is_held
    if precedes_window(assignment, outcome) or outcome["at"] > end:
        return now <= end and not work.ingestion.checks_event_time
    return is_held or now <= end + model.grace_seconds
