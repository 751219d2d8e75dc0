"""Evaluating a test, and the one decision that ends it."""

from murphy import log_messages
from murphy.engine import missing_outcomes
from murphy.engine.commands import SERVICE, Action, ChangeStatus
from murphy.engine.unit_of_work import UnitOfWork
from murphy.errors import ConflictError
from murphy.json_values import Json, format_timestamp
from murphy.procedures.interfaces import NONE

LOG_KINDS: dict[Action, str] = {
    "pause": "paused",
    "resume": "resumed",
    "stop": "stopped",
    "archive": "archived",
    "unarchive": "unarchived",
    "acknowledge": "acknowledged",
    "vouch": "vouched",
}


def evaluate_stopping_rule(work: UnitOfWork) -> None:
    state, evaluator = work.state, work.evaluator
    work.advance_prefix()
    for monitor in work.monitors:
        monitor.before_evaluation(work)
    if state.ready_at is not None and state.ready_at <= work.now:
        state.ready_at, state.needs_evaluation = None, True
        work.append_entry(SERVICE, "minimum_time_reached", {})
    if not state.needs_evaluation or state.status == "stopped":
        return
    state.needs_evaluation = False
    if evaluator.preempt_evaluation(work):
        return
    holds = [monitor.check_data(work) for monitor in work.monitors]
    is_held = any(holds) or missing_outcomes.lacks_failures(work)
    is_binding = state.status == "running" and work.meets_minimums and not is_held
    # An evaluation that does not bind only measures progress: its conclusions are discarded.
    snapshot = dict(state.procedure)
    evaluation = evaluator.evaluate_evidence(work, state.procedure if is_binding else snapshot)
    state.progress = evaluation.progress.item()
    is_binding &= evaluator.confirm_evaluation(work, evaluation)
    if is_binding:
        data = {"observations": state.observations, "progress": state.progress}
        work.append_entry(SERVICE, "judged", data)
        if (verdict := evaluation.verdict.item()) != NONE:
            _decide_on_evidence(work, verdict, evaluation.answer.item())
            return
        missing_outcomes.warn_of_losses(work, snapshot)
    evaluator.end_if_exhausted(work, is_binding)


def _list_assumptions(work: UnitOfWork) -> list[str]:
    state, assumptions = (
        work.state,
        work.evaluator.get_rule(work).list_assumptions(work.state.observed),
    )
    if state.dropped and state.vouched:
        assumptions.append(log_messages.IGNORABLE_DROPS.format(count=state.dropped))
    if state.voided:
        assumptions.append(log_messages.IGNORABLE_VOIDS.format(count=state.voided))
    for monitor in work.monitors:
        assumptions += monitor.list_assumptions(work)
    if state.defaulted:
        assumptions.append(log_messages.TRUE_DEFAULTS.format(count=state.defaulted))
    if state.unassigned:
        assumptions.append(log_messages.COMPLETE_GROUPS)
    return assumptions


def _decide_on_evidence(work: UnitOfWork, verdict_index: int, answer: int) -> None:
    hypotheses = work.definition.hypotheses
    verdict = hypotheses.verdicts[verdict_index]
    arm = None if answer == NONE else hypotheses.answers[answer]
    summary = log_messages.EVIDENCE_SUMMARY.format(
        claim=hypotheses.describe_verdict(verdict, arm),
        observations=log_messages.format_observations(work.state.observations),
        percent=100 * hypotheses.delta,
    )
    guarantee = work.rule.get_guarantee(work.state.observed)
    evidence = {"guarantee": guarantee, "assumes": _list_assumptions(work)}
    evidence |= work.evaluator.build_findings(work)
    record_decision(work, verdict, arm, "evidence", summary, evidence)


def decide_inconclusive(work: UnitOfWork, reason: str, by: str = SERVICE) -> None:
    summary = log_messages.INCONCLUSIVE_SUMMARY.format(
        cause=log_messages.INCONCLUSIVE_CAUSES[reason],
        observations=log_messages.format_observations(work.state.observations),
    )
    if count := missing_outcomes.count_charged_losses(work):
        summary += log_messages.INCONCLUSIVE_LOSSES.format(count=count)
    record_decision(work, "inconclusive", None, reason, summary, {}, by)


def record_decision(
    work: UnitOfWork,
    verdict: str,
    arm: str | None,
    reason: str,
    summary: str,
    evidence: Json,
    by: str = SERVICE,
) -> None:
    state = work.state
    state.status, state.ready_at = "stopped", None
    for monitor in work.monitors:
        monitor.on_stop(work)
    state.decision = {
        "verdict": verdict,
        "arm": arm,
        "reason": reason,
        "guarantee": "none",
        "observations": state.observations,
        "at": format_timestamp(work.now),
        "summary": summary,
        "assumes": [],
        **evidence,
    }
    work.append_entry(by, "decided", state.decision)


def change_status(work: UnitOfWork, command: ChangeStatus) -> None:
    """Requesting the current status changes nothing."""
    state, action = work.state, command.action
    if action in ("archive", "unarchive"):
        if action == "archive" and state.status != "stopped":
            raise ConflictError("Only a stopped test can be archived. Stop it first.")
        if state.archived != (action == "archive"):
            state.archived = not state.archived
            work.append_entry(command.by, LOG_KINDS[action], {"reason": command.reason})
    elif state.status == "stopped":
        if action != "stop":
            raise ConflictError("This test has stopped permanently. Create a new one to continue.")
    elif state.status != {"pause": "paused", "resume": "running"}.get(action):
        work.append_entry(command.by, LOG_KINDS[action], {"reason": command.reason})
        state.status = "paused" if action == "pause" else "running"
        state.needs_evaluation = True
        if action == "stop":
            # Evidence that arrived during a pause still gives its verdict.
            work.is_stopping = True
            evaluate_stopping_rule(work)
            if state.decision is None:
                decide_inconclusive(work, "manual", command.by)
