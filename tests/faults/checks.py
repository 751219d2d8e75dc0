"""The clients' records against the service's. Each check yields its violations."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime
from math import fsum, isclose
from typing import NamedTuple

from click.testing import CliRunner
from standardwebhooks.webhooks import Webhook

from murphy.cli import main

_IDENTITY = ("assignment", "arm", "id", "value", "count", "sum")


class Records(NamedTuple):
    writes: list
    failures: list
    exports: dict
    statuses: dict
    webhooks: list
    webhook_secret: str

    def iterate_log(self, *kinds):
        for test, export in self.exports.items():
            for entry in map(json.loads, export.splitlines()):
                if entry["kind"] in kinds:
                    yield test, entry["data"]

    def iterate_responses(self):
        for write in self.writes:
            if write.status == 200 and write.path != "/v1/tests":
                yield write, write.responses


def _identify_outcome(test, outcome):
    return test, *(outcome.get(name) for name in _IDENTITY)


def _get_counts(response):
    counts = response.get("outcome", response)
    return tuple(counts.get(name, 0) for name in ("accepted", "duplicates", "late"))


def _list_assignments(response):
    if response.get("assignment"):
        return [(response["assignment"], response["arm"])]
    return [(each["id"], each["arm"]) for each in response.get("assignments", [])]


def _compare_multisets(description, acknowledged, logged):
    acknowledged, logged = Counter(acknowledged), Counter(logged)
    for item in acknowledged - logged:
        yield f"Lost {description}: {item}"
    for item in logged - acknowledged:
        label = "Duplicated" if item in acknowledged else "Unacknowledged or rejected"
        yield f"{label} {description}: {item}"


def check_outcomes_logged_once(records):
    acknowledged = {"outcome": [], "late": []}
    for write, responses in records.iterate_responses():
        kind = "late" if _get_counts(responses[0])[2] else "outcome"
        acknowledged[kind] += [_identify_outcome(write.test, each) for each in write.outcomes]
    for kind, sent in acknowledged.items():
        yield from _compare_multisets(
            kind, sent, (_identify_outcome(*each) for each in records.iterate_log(kind))
        )


def check_assignments_logged_once(records):
    assigned = [
        (w.test, *assigned)
        for w, responses in records.iterate_responses()
        for assigned in _list_assignments(responses[0])
    ]

    def list_logged(*kinds):
        return [
            (test, data.get("assignment"), data["arm"])
            for test, data in records.iterate_log(*kinds)
        ]

    yield from _compare_multisets("assignment", assigned, list_logged("assigned"))
    closed = [each for each in list_logged("outcome", "expired") if each[1]]
    yield from _compare_multisets("end of an assignment", assigned, closed)


def check_retries_idempotent(records):
    for write, (first, *retries) in records.iterate_responses():
        size, has_key = len(write.outcomes), "Idempotency-Key" in write.headers
        repeated = _get_counts(first) if has_key else (0, size, 0)
        is_atomic = _get_counts(first) in [
            (size, 0, 0),
            (0, 0, size),
            *[(0, size, 0)] * (not has_key),
        ]
        if not is_atomic:
            yield f"Applied partially, or as a duplicate of itself: {write}"
        if any(
            (_list_assignments(each), _get_counts(each)) != (_list_assignments(first), repeated)
            for each in retries
        ):
            yield f"Different response to a retry: {write}"


def check_stats_match_log(records):
    counted = defaultdict(list)
    for test, data in records.iterate_log("outcome", "expired"):
        counted[test, data["arm"]].append(
            (data.get("count", 1), data.get("sum", data.get("value")))
        )
    for test, status in records.statuses.items():
        for arm in status["arms"]:
            contributions = counted[test, arm["id"]]
            size, total = (
                sum(size for size, _ in contributions),
                fsum(total for _, total in contributions),
            )
            same_sum = isclose((arm["mean"] or 0) * size, total, abs_tol=1e-6)
            if (arm["observations"], arm["open_assignments"]) != (size, 0) or not same_sum:
                yield f"Statistics of {test}: {arm}, but the log has {size} that sum to {total}"


def check_exports_verify(records):
    for test, export in records.exports.items():
        anchor = records.statuses[test]["log_hash"]
        result = CliRunner().invoke(main, ["verify", "-", "--log-hash", anchor], input=export)
        if result.exit_code:
            yield f"Export of {test}: {result.output}"


def check_single_decision(records):
    decisions = defaultdict(list)
    for test, decision in records.iterate_log("decided"):
        decisions[test].append(decision)
    seen = [
        (write.test, each.get("decision")) for write in records.writes for each in write.responses
    ]
    for test, decision in seen:
        if decision and decision not in decisions[test]:
            yield f"A client saw another decision of {test}: {decision}"
    for test, status in records.statuses.items():
        if decisions[test] != ([status["decision"]] if status["decision"] else []):
            yield f"Decisions of {test}: {decisions[test]}, but its status has {status['decision']}"


def check_decision_webhooks(records):
    """A message may come twice, under one id."""
    messages = set()
    for body, headers in records.webhooks:
        # Not `verify`, which rejects the early messages of a long run as too old.
        lower = {name.lower(): text for name, text in headers.items()}
        sent_at = datetime.fromtimestamp(int(lower["webhook-timestamp"]), UTC)
        signed = Webhook(records.webhook_secret).sign(lower["webhook-id"], sent_at, body.decode())
        if signed != lower["webhook-signature"]:
            yield f"Badly signed webhook: {body}"
        messages.add((lower["webhook-id"], body))
    events = [json.loads(body) for _, body in messages]
    notified = [
        (event["data"]["test"], json.dumps(event["data"]["decision"], sort_keys=True))
        for event in events
        if event["type"] == "test.decided"
    ]
    decided = [
        (test, json.dumps(data, sort_keys=True)) for test, data in records.iterate_log("decided")
    ]
    yield from _compare_multisets("webhook", decided, notified)


def check_failures_retryable(records):
    for failure in set(records.failures):
        if failure.kind != "broken" and not (failure.kind == 503 and failure.retry_after):
            yield f"Neither a broken connection nor a 503 with Retry-After: {failure}"


CHECKS = [
    check_outcomes_logged_once,
    check_assignments_logged_once,
    check_retries_idempotent,
    check_stats_match_log,
    check_exports_verify,
    check_single_decision,
    check_decision_webhooks,
    check_failures_retryable,
]
