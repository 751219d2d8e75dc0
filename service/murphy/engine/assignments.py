"""Assignments as logs and responses show them."""

from murphy.engine.repository import Assignment
from murphy.engine.state import LiveTest
from murphy.json_values import Json, format_timestamp


def identify_assignment(test: LiveTest, assignment: Assignment) -> Json:
    """For a log entry."""
    fields = {
        "assignment": test.definition.format_assignment_id(assignment.position),
        "arm": test.policy.get_arm_id(assignment.arm),
        "unit": assignment.unit,
        "allocation": assignment.allocation,
    }
    return {name: value for name, value in fields.items() if value is not None}


def summarize_assignment(test: LiveTest, assignment: Assignment) -> Json:
    """Without the payload, which a batch would repeat thousands of times."""
    summary = {
        "id": test.definition.format_assignment_id(assignment.position),
        "arm": test.policy.get_arm_id(assignment.arm),
        "state": "settled" if assignment.state == "unused" else assignment.state,
    }
    return summary if assignment.unit is None else summary | {"unit": assignment.unit}


def describe_assignment(test: LiveTest, assignment: Assignment) -> Json:
    summary = summarize_assignment(test, assignment)
    # A search has neither one arm nor one value.
    has_value = assignment.stats.n and summary["arm"] is not None
    return summary | {
        "value": assignment.stats.total if has_value else None,
        "assigned_at": format_timestamp(assignment.assigned_at),
    }


def get_fallback_arm(test: LiveTest) -> str | None:
    """What to serve when nothing is assigned: the winner, else the control. Never a dose."""
    if test.design.safety:
        return None
    decision = test.state.decision
    if decision and decision["verdict"] in ("winner", "beats_control") and decision["arm"]:
        return decision["arm"]
    return test.design.question.get_control()
