"""Dropping an open assignment at a caller's request."""

from murphy.engine.assignments import describe_assignment, identify_assignment
from murphy.engine.commands import Cancel
from murphy.engine.repository import EMPTY
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError, NotFoundError
from murphy.json_values import Json


def cancel_assignment(work: UnitOfWork, command: Cancel) -> Json:
    assignment = work.find_assignment(command.assignment)
    if assignment is None:
        raise NotFoundError("This test has no such assignment.")
    if assignment.state == "open":
        parts = work.list_parts(assignment)
        for part in parts:
            part.state, part.stats = "cancelled", EMPTY
        work.close_assignments(parts)
        work.state.dropped += 1
        data = identify_assignment(work, assignment) | {"reason": command.reason}
        work.append_entry(command.by, "cancelled", data)
        work.policy.on_drop(work, parts)
    response = describe_assignment(work, assignment)
    if (state := response["state"]) != "cancelled":
        raise ConflictError(f"This assignment is {state}. Only an open one can be cancelled.")
    return response
