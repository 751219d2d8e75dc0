"""What must hold after the faults, and that each check detects when it does not."""

import json
from dataclasses import replace

import pytest

from tests.faults import checks
from tests.faults.clients import Failure


@pytest.mark.parametrize("check", checks.CHECKS)
def test_after_the_faults(records, check):
    assert list(check(records))[:10] == []


def test_the_run_had_every_kind_of_event(records):
    assert len({test for test, _ in records.iterate_log("decided")}) >= 5
    assert any(records.iterate_log("expired"))
    assert any(len(write.responses) > 1 for write in records.writes)
    assert {409, 413, 431} <= {write.status for write in records.writes}


def repeat_entry(records, test, kind, copies):
    """Only that test's export, with `copies` copies of its first entry of that kind."""
    lines = records.exports[test].splitlines(keepends=True)
    index = [json.loads(line)["kind"] for line in lines].index(kind)
    lines[index : index + 1] = [lines[index]] * copies
    return records._replace(
        writes=[write for write in records.writes if write.test == test],
        exports={test: b"".join(lines)},
        statuses={test: records.statuses[test]},
    )


@pytest.mark.parametrize(("copies", "prefix"), [(0, "Lost"), (2, "Duplicated")])
@pytest.mark.parametrize(
    ("test", "kind", "check"),
    [
        ("single", "outcome", checks.check_outcomes_logged_once),
        ("by-arm", "outcome", checks.check_outcomes_logged_once),
        ("units", "assigned", checks.check_assignments_logged_once),
        ("window", "expired", checks.check_assignments_logged_once),
    ],
)
def test_a_lost_or_doubled_write_is_found(records, test, kind, check, copies, prefix):
    (violation,) = check(repeat_entry(records, test, kind, copies))
    assert violation.startswith(prefix)


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(
    ("kind", "check"),
    [
        ("outcome", checks.check_stats_match_log),
        ("outcome", checks.check_exports_verify),
        ("decided", checks.check_single_decision),
    ],
)
def test_a_log_that_differs_from_the_status_is_found(records, kind, check, copies):
    assert not any(check(repeat_entry(records, "brief-0", kind, 1)))
    assert any(check(repeat_entry(records, "brief-0", kind, copies)))


def test_other_wrong_records_are_found(records):
    def has_violation(check, **changes):
        return any(check(records._replace(**changes)))

    accepted = next(write for write, _ in records.iterate_responses() if write.test == "by-arm")
    others = [write for write in records.writes if write is not accepted]
    assert has_violation(
        checks.check_outcomes_logged_once, writes=[*others, replace(accepted, status=409)]
    )
    twice = replace(accepted, headers={}, responses=[{"accepted": len(accepted.outcomes)}] * 2)
    assert has_violation(checks.check_retries_idempotent, writes=[twice])
    wrong_decision = replace(accepted, responses=[{"decision": {"verdict": "above"}}])
    assert has_violation(checks.check_single_decision, writes=[wrong_decision])
    assert has_violation(checks.check_decision_webhooks, webhooks=[])
    assert has_violation(checks.check_decision_webhooks, webhook_secret="whsec_b3RoZXI=")
    for kind in (500, 503, "timeout"):
        assert has_violation(
            checks.check_failures_retryable, failures=[Failure(1, kind, None, None)]
        )
