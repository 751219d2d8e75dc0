"""Applying a group of commands to one test."""

from collections.abc import Sequence

from murphy.engine import cancellation, corrections, decisions, expiry, missing_outcomes, voiding
from murphy.engine.commands import (
    SERVICE,
    Cancel,
    ChangeStatus,
    Command,
    Correct,
    Idempotency,
    Note,
    PatientAction,
    ReportAndAssign,
    TrialAction,
    Void,
)
from murphy.engine.reports import get_receipt_key
from murphy.engine.repository import Changes, Receipt, Repository
from murphy.engine.state import LiveTest
from murphy.engine.status import build_status_summary
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError, IdempotencyKeyReusedError, RequestError
from murphy.json_values import Json

type Result = Json | RequestError

_LOOK_AHEAD = 16


def apply_commands(
    test: LiveTest,
    repository: Repository,
    commands: Sequence[Command],
    now: float,
    is_last: bool = True,
) -> tuple[list[Result], Changes]:
    """A rejected command fails alone.

    The commands are concurrent, so any order is valid. All reports go first, which lets the group
    share one evaluation and one draw. Unless `is_last`, more chunks of the same report follow, and
    the evaluation waits for them.
    """
    work = UnitOfWork(test, repository, now)
    stored_receipts = _prefetch_rows(work, repository, commands)
    expiry.expire_assignments(work)

    results: list[Result] = []
    exchanges: list[tuple[ReportAndAssign, Json]] = []
    for work.request, command in enumerate(commands):
        try:
            if (response := _find_stored_response(work, command.idempotency)) is None:
                response = _execute_command(work, command)
                if isinstance(command, ReportAndAssign):
                    exchanges.append((command, response))
            results.append(response)
        except RequestError as error:
            results.append(error)

    work.request = None
    if is_last:
        decisions.evaluate_stopping_rule(work)
        work.state.needs_evaluation = False
    else:
        work.advance_prefix()
    for monitor in work.monitors:
        monitor.before_assigning(work)
    if work.entries and not is_last:
        # Or a replay could not tell a chunk from a report whose evaluation logged nothing.
        work.append_entry(SERVICE, "continued", {})
    requests = [(command, response) for command, response in exchanges if command.units]
    served = work.policy.assign_units(work, [command for command, _ in requests])
    for (_, response), assignments in zip(requests, served, strict=True):
        response.update(work.policy.build_response(work, assignments))
    summary = build_status_summary(work)
    for _, response in exchanges:
        response.update(summary)
    for index, result in enumerate(results):
        if isinstance(result, dict) and (changes := work.policy.recheck_response(work, result)):
            results[index] = result | changes | summary

    work.state.updated_at = work.now
    receipts = {key: each for key, each in work.receipts.items() if key not in stored_receipts}
    changed = work.rows.changed.values(), work.rows.changed_allocations.values()
    return results, Changes(work.entries, *changed, receipts)


def _get_request_key(idempotency: Idempotency) -> str:
    return f"request {idempotency.key}"


def _prefetch_rows(
    work: UnitOfWork, repository: Repository, commands: Sequence[Command]
) -> dict[str, Receipt]:
    """Read all that the commands name, in at most three queries."""
    definition, state = work.definition, work.state
    ids: set[str] = set()
    units: set[str] = set()
    keys: set[str] = set()
    for command in commands:
        if command.idempotency:
            keys.add(_get_request_key(command.idempotency))
        if isinstance(command, Cancel | PatientAction):
            ids.add(command.assignment)
        elif isinstance(command, Correct):
            request = command.correction
            by_position = definition.format_assignment_id(request.get("position", 0))
            ids.add(request.get("assignment") or by_position)
            units.update([request["unit"]] if "unit" in request else [])
        elif isinstance(command, Void):
            ids.update(command.assignments)
            units.update(command.units)
        elif isinstance(command, ReportAndAssign):
            units.update(unit for unit in command.units if unit is not None)
            for outcome in command.outcomes:
                if "assignment" in outcome:
                    ids.add(outcome["assignment"])
                elif "unit" in outcome:
                    units.add(outcome["unit"])
                if "id" in outcome:
                    keys.add(get_receipt_key(outcome))
    work.positions = {each: definition.parse_assignment_id(each) for each in ids}
    starts = list(filter(None, work.positions.values()))
    positions = {start + part for part in range(work.policy.width) for start in starts}
    if state.first_open in positions and work.open_count > 1:
        # The prefix is about to advance, most likely not far.
        end = min(state.last_position, state.prefix_end + len(positions) + _LOOK_AHEAD)
        positions.update(range(state.prefix_end + 1, end + 1))
    work.rows.load_assignments(positions, units)
    stored = repository.find_receipts(keys)
    work.receipts.update(stored)
    return stored


def _find_stored_response(work: UnitOfWork, idempotency: Idempotency | None) -> Json | None:
    receipt = idempotency and work.receipts.get(_get_request_key(idempotency))
    if not idempotency or not receipt:
        return None
    if receipt.fingerprint != idempotency.fingerprint:
        raise IdempotencyKeyReusedError
    return receipt.response


def _delegate_command(work: UnitOfWork, command: Command, error: str | None = None) -> Json:
    """To the monitor that handles it. With `error`, there must be one."""
    for monitor in work.monitors:
        if (response := monitor.handle_command(work, command)) is not None:
            return response
    if error:
        raise ConflictError(error)
    return {}


def _execute_command(work: UnitOfWork, command: Command) -> Json:
    """All but assigning. The response is later completed in place, in its receipt too."""
    response: Json = {}
    match command:
        case ReportAndAssign():
            if command.units and work.design.assigned_by == "caller":
                message = "In this test the caller picks the arms. Report outcomes by `arm`."
                raise ConflictError(message)
            if command.outcomes or not command.units:
                response = work.policy.report_type(work, command).apply_outcomes()
        case Cancel():
            response = cancellation.cancel_assignment(work, command)
        case Void():
            response = voiding.void_assignments(work, command)
        case Correct():
            response = corrections.correct_outcome(work, command)
        case TrialAction():
            response = _delegate_command(work, command, "This test's design has no safety.target.")
        case ChangeStatus(action="acknowledge"):
            _delegate_command(work, command, "This test has no warning to acknowledge.")
        case ChangeStatus(action="vouch"):
            missing_outcomes.vouch_for_losses(work, command)
        case ChangeStatus():
            decisions.change_status(work, command)
        case Note():
            work.append_entry(command.by, command.kind, command.data)
            _delegate_command(work, command)
        case _:
            response = _delegate_command(work, command)
    if command.idempotency:
        receipt = Receipt(command.idempotency.fingerprint, response)
        work.receipts[_get_request_key(command.idempotency)] = receipt
    return response
