"""A test's status, for its callers."""

from murphy.engine import missing_outcomes
from murphy.engine.forecast import build_forecast
from murphy.engine.state import LiveTest
from murphy.json_values import Json, format_timestamp, nullify_infinite

# In `waiting_for`, these come first, and in this order.
_FIRST_REASONS = (
    *("resume", "traffic_mismatch", "min_seconds", "min_observations"),
    *("closed_dose", "cohort", "closed_arms"),
    *("open_assignments", "lost_assignments", "failures", "review"),
)


def _list_blockers(test: LiveTest) -> dict[str, str]:
    """What prevents a verdict, besides a lack of evidence."""
    state, minimum = test.state, test.design.stopping.min_observations
    blockers: dict[str, str] = {}
    for monitor in test.monitors:
        blockers |= monitor.list_blockers(test)
    if state.status == "stopped":
        return blockers
    if state.status == "paused":
        blockers["resume"] = "The test is paused."
    if state.ready_at is not None:
        blockers["min_seconds"] = f"No verdict before {format_timestamp(state.ready_at)}."
    if minimum and test.size < minimum:
        blockers["min_observations"] = f"No verdict before {minimum:,} observations."
    if state.first_open is not None:
        remedy = (
            "The test has no outcome window, so report every outcome, failures too."
            if state.expiry_at is None
            else f"Its window ends at {format_timestamp(max(state.expiry_at, state.held_until))}."
        )
        blockers["open_assignments"] = (
            f"Open assignments hold evidence back: {test.open_count:,}, the oldest "
            f"{test.definition.format_assignment_id(state.first_open)}. {remedy}"
        )
    if test.policy.get_remaining_capacity(test) == 0:
        blockers["max_observations"] = "The maximum size is taken up, so no more is assigned."
    return blockers | missing_outcomes.list_blockers(test)


def build_status_summary(test: LiveTest) -> Json:
    """What every response to a report or an assignment request carries."""
    state, blockers = test.state, _list_blockers(test)
    reasons = {each: blockers[each] for each in _FIRST_REASONS if each in blockers} | blockers
    return {
        "status": state.status,
        "decision": state.decision,
        "progress": state.progress,
        "waiting_for": [{"reason": reason, "detail": text} for reason, text in reasons.items()],
    }


def _is_decision_supported(test: LiveTest) -> bool | None:
    decision, verdicts = test.state.decision, test.definition.hypotheses.verdicts
    if not decision or not test.state.is_revised or decision["verdict"] not in verdicts:
        return None
    return test.evaluator.recheck_decision(test, decision)


def build_status(test: LiveTest, document: Json) -> Json:
    """`document` is the stored design, whose labels may be newer than the definition's."""
    state, observed = test.state, test.state.observed
    intervals = test.rule.compute_intervals(state.procedure, observed)
    columns = (observed.seen.n[0], observed.seen.mean[0], observed.open[0], *intervals[:2])
    arms = [
        arm
        | {
            "observations": int(count),
            "open_assignments": int(open_count),
            "mean": mean if count else None,
            "interval": nullify_infinite([lower, upper]),
        }
        for arm, count, mean, open_count, lower, upper in zip(
            document["arms"], *(column.tolist() for column in columns), strict=True
        )
    ]
    warnings = [each for monitor in test.monitors for each in monitor.list_warnings(test)]
    status = {
        **document,
        "summary": test.definition.hypotheses.describe_question(),
        "rule_version": test.definition.version,
        **build_status_summary(test),
        **test.evaluator.build_findings(test),
        "forecast": build_forecast(test),
        "archived": state.archived,
        "observations": state.observations,
        "open_assignments": test.open_count,
        "decision_supported": _is_decision_supported(test),
        "warnings": warnings + missing_outcomes.list_warnings(state),
        "voided": state.voided,
        "defaulted": state.defaulted,
        "dropped": state.dropped,
        "vouched": state.vouched,
        "late": state.late,
        "interval": intervals.overall and nullify_infinite(intervals.overall),
        "interval_level": intervals.level,
        "arms": arms,
        "log_hash": state.log_hash,
        "updated_at": format_timestamp(state.updated_at),
    }
    rule_details = test.evaluator.build_details(test)
    for details in (rule_details, *(monitor.build_details(test) for monitor in test.monitors)):
        for arm, fields in zip(arms, details.pop("arms", ()), strict=False):
            arm.update(fields)
        status |= details
    if state.status != "stopped" and (detail := test.rule.describe_unusable_data(observed)):
        status["waiting_for"].append({"reason": "data", "detail": detail})
    return status
