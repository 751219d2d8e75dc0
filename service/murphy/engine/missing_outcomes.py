"""Outcomes that were never reported, which could bias a verdict unless an admin vouches for them.

The stopping rules charge for lost assignments. This module reports the charge, and removes it.
"""

from murphy import log_messages
from murphy.engine.commands import SERVICE, ChangeStatus
from murphy.engine.state import LiveTest, State
from murphy.engine.unit_of_work import UnitOfWork
from murphy.json_values import Json
from murphy.procedures.interfaces import NONE, ProcedureState

HOW_TO_VOUCH = "If their loss says nothing about their values, POST …/vouch."
_KIND = "lost_assignments"
# Past this, the verdict will soon come anyway. It affects only when a warning is sent.
_MAX_PROGRESS_TO_WARN = 0.5


def lacks_failures(test: LiveTest) -> bool:
    """Whether all the data is unassigned successes, as from a caller who reports only those."""
    count, seen = test.state.unassigned_values, test.state.observed.seen
    is_rate = test.design.outcome.family == "bernoulli"
    return bool(count and is_rate and count >= seen.n.sum() == seen.total.sum())


def count_charged_losses(test: LiveTest) -> int:
    return 0 if test.rule.guarantee == "none" else test.lost_count


def list_blockers(test: LiveTest) -> dict[str, str]:
    blockers = {}
    if count := count_charged_losses(test):
        blockers[_KIND] = (
            "Assignments that were cancelled or went missing count against any verdict: "
            f"{count:,}. {HOW_TO_VOUCH}"
        )
    if lacks_failures(test):
        blockers["failures"] = (
            "Only successes have been reported. Report failures too. If there were none, "
            "POST …/vouch."
        )
    return blockers


def list_warnings(state: State) -> list[Json]:
    detail = log_messages.LOSSES_BLOCK_VERDICT
    warning = {"kind": _KIND, "detail": detail, "acknowledged": state.vouched}
    return [warning] if state.warned_of_losses else []


def warn_of_losses(work: UnitOfWork, scratch: ProcedureState) -> None:
    """Once, when only the losses prevent a verdict."""
    state = work.state
    if not work.lost_count or state.warned_of_losses or state.progress >= _MAX_PROGRESS_TO_WARN:
        return
    if work.rule.evaluate_evidence(scratch, state.observed.drop_losses()).verdict.item() != NONE:
        state.warned_of_losses = True
        work.append_entry(SERVICE, "warning", list_warnings(state)[0])


def vouch_for_losses(work: UnitOfWork, command: ChangeStatus) -> None:
    """For losses, past and future. For a lack of failures, only if the status shows it now."""
    state = work.state
    if lacks_failures(work):
        state.unassigned_values = 0
    elif state.vouched:
        return
    for monitor in work.monitors:
        monitor.on_vouch(work)
    state.vouched = state.needs_evaluation = True
    state.observed = state.observed.drop_losses()
    work.append_entry(command.by, "vouched", {"reason": command.reason})
