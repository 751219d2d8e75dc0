"""Examples for the API reference, all from one fictional test. Tests validate them."""

from murphy.json_values import Json

ASSIGNMENT_ID = "5f3a9c1e-1"
PATH = {"test_id": "latency-floor", "assignment": ASSIGNMENT_ID, "unit": "u1"}
PATH |= {"webhook_id": "alerts", "key_name": "site-1", "key": PATH["test_id"]}
_HASH = "9c1e" * 16
TIMESTAMP = "2027-01-02T10:00:00.000Z"

SMALLEST_DESIGN: Json = {
    "question": {"type": "threshold", "of": "max", "threshold": 0.2},
    "arms": ["low", "high"],
}
DESIGN: Json = {
    "id": PATH["test_id"],
    "question": {"type": "threshold", "of": "min", "threshold": 0.0},
    "arms": ["a", {"id": "b", "label": "Blue button", "payload": {"colour": "blue"}}],
    "outcome": {"family": "gaussian", "sigma": 1.0},
    "delta": 0.05,
    "epsilon": 0.0,
    "sampling": {"rule": "murphy"},
    "stopping": {"rule": "mixture", "max_observations": 5000},
}
OUTCOME: Json = {"assignment": ASSIGNMENT_ID, "value": -0.4}

STATUS: Json = {"status": "running", "decision": None, "progress": 0.0, "waiting_for": []}
TEST_SUMMARY: Json = {
    "id": PATH["test_id"],
    "summary": "Is the lowest mean of 2 arms below or above 0, "
    "with at most a 5% chance of a wrong verdict?",
    "status": "running",
    "decision": None,
    "progress": 0.0,
    "archived": False,
    "observations": 0,
    "open_assignments": 0,
    "created_at": TIMESTAMP,
}
_UNOBSERVED_ARM = {"observations": 0, "open_assignments": 0, "mean": None, "interval": [None, None]}
TEST: Json = {
    **DESIGN,
    **TEST_SUMMARY,
    **STATUS,
    "assigned_by": "service",
    "blinded": False,
    "rule_version": 1,
    "forecast": None,
    "warnings": [],
    "log_hash": _HASH,
    "decision_supported": None,
    **dict.fromkeys(["voided", "defaulted", "dropped"], 0),
    "vouched": False,
    "late": 0,
    "interval": [None, None],
    "interval_level": 0.9,
    "arms": [{"id": "a"} | _UNOBSERVED_ARM, DESIGN["arms"][1] | _UNOBSERVED_ARM],
    "updated_at": TIMESTAMP,
}
STOPPED: Json = TEST | {
    "status": "stopped",
    "decision": {
        "verdict": "inconclusive",
        "arm": None,
        "reason": "manual",
        "guarantee": "none",
        "observations": 0,
        "at": TIMESTAMP,
        "summary": "The test was stopped by hand after 0 observations without a verdict, "
        "which is no evidence for any answer.",
        "assumes": [],
    },
}
ASSIGNMENT: Json = {
    "id": ASSIGNMENT_ID,
    "arm": "a",
    "unit": PATH["unit"],
    "state": "open",
    "value": None,
    "assigned_at": TIMESTAMP,
}
LOG_ENTRY: Json = {
    "seq": 2,
    "at": TIMESTAMP,
    "by": "admin",
    "transaction": 2,
    "request": None,
    "hash": _HASH,
    "kind": "assigned",
    "data": {"assignment": ASSIGNMENT_ID, "arm": "a"},
}
