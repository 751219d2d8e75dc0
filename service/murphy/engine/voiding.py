"""Removing units, such as bots, from a test as if they had never been assigned."""

from murphy.engine.assignments import identify_assignment
from murphy.engine.commands import Void
from murphy.engine.repository import EMPTY, Assignment
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json


def void_assignments(work: UnitOfWork, command: Void) -> Json:
    state = work.state
    named = [work.rows.by_unit.get(unit) for unit in command.units]
    named += map(work.find_assignment, command.assignments)
    known = [each for each in named if each]
    targets = list(dict.fromkeys(each for each in known if each.state != "voided"))
    work.policy.validate_voiding(work, targets)

    open_parts: list[Assignment] = []
    closed_parts: list[Assignment] = []
    for target in targets:
        state.defaulted -= target.state == "defaulted"
        state.dropped -= target.state in ("cancelled", "missing")
        (open_parts if target.state == "open" else closed_parts).extend(work.list_parts(target))
    work.uncount_assignments(closed_parts)
    for target in targets:
        data = identify_assignment(work, target) | {"reason": command.reason}
        work.append_entry(command.by, "voided", data)
    for part in (*open_parts, *closed_parts):
        part.state, part.stats = "voided", EMPTY
        work.rows.save_assignment(part)
    work.close_assignments(open_parts)
    if targets:
        work.policy.on_drop(work, targets)
    state.voided += len(targets)
    return {
        "voided": len(targets),
        "duplicates": len(known) - len(targets),
        "unknown": len(named) - len(known),
    }
