"""Correcting a counted outcome. The log keeps the old value, and a decision stays."""

from murphy.engine.assignments import identify_assignment
from murphy.engine.commands import Correct
from murphy.engine.repository import Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError, ValidationError
from murphy.json_values import Json

_CORRECTABLE = ("settled", "unused", "defaulted", "missing", "group")


def _find_target(work: UnitOfWork, request: Json) -> Assignment:
    if "unit" in request:
        name, found = "unit", work.rows.by_unit.get(request["unit"])
    elif "assignment" in request:
        name, found = "assignment", work.find_assignment(request["assignment"])
    else:
        name, found = "position", work.rows.by_position.get(request["position"])
    if found is None or (found.state == "group") != (name == "position"):
        raise ValidationError(f"This test has no such {name}. Take it from the log.", [name])
    if found.state not in _CORRECTABLE:
        message = f"This assignment is {found.state}, and has no value of its own."
        raise ConflictError(message, [name])
    return found


def correct_outcome(work: UnitOfWork, command: Correct) -> Json:
    policy, state, request = work.policy, work.state, command.correction
    target = _find_target(work, request)
    parts, new_stats = work.list_parts(target), policy.parse_correction(target, request)
    old = policy.format_values(parts)
    if [part.stats for part in parts] == new_stats:
        return {"old": old, "new": old}
    if is_group := target.state == "group":
        policy.correct_running_totals(work, target, new_stats[0], request)
        state.unassigned += int(new_stats[0].n - target.stats.n)
    state.defaulted -= target.state == "defaulted"
    state.dropped -= target.state == "missing"
    work.uncount_assignments(parts)
    for part, stats in zip(parts, new_stats, strict=True):
        part.stats = stats
        part.state = "group" if is_group else "settled" if stats.n else "unused"
    work.recount_assignments(parts)
    change = {"old": old, "new": policy.format_values(parts)}
    data = {"arm": policy.get_arm_id(target.arm)} if is_group else identify_assignment(work, target)
    data |= change | {"reason": request["reason"], "request": request}
    work.append_entry(command.by, "corrected", data)
    policy.on_correction(work, target)
    return change
