"""Released tests under the latest rules. Responses may differ, but logs and decisions must hold."""

from contextlib import closing

import pytest

from tests.golden.databases import load_cases
from tests.golden.player import Player

RELEASE = "0.1.0"
on_both_backends = pytest.mark.parametrize("databases", ["sqlite", "postgresql"], indirect=True)
on_sqlite = pytest.mark.parametrize("databases", ["sqlite"], indirect=True)


@pytest.fixture
def player(databases):
    location = databases.copy_source(RELEASE, "stored")
    with closing(Player(location, "upgrade")) as player:
        yield player
    databases.drop_database(location)


def list_statuses(player):
    for archived in ("false", "true"):
        for test in player.send_request(f"GET /v1/tests?limit=1000&archived={archived}").json[
            "tests"
        ]:
            yield player.send_request(f"GET /v1/tests/{test['id']}").json


def is_in_doubt(status):
    by_caller = status["assigned_by"] == "caller" and "goal" in status["question"]
    return by_caller or status["outcome"]["family"] not in ("bernoulli", "bounded")


@on_sqlite
@pytest.mark.parametrize("name", load_cases(RELEASE, "stored"))
def test_recorded_requests_leave_logs_that_verify(player, name):
    audit_count = 0
    for step in load_cases(RELEASE, "stored")[name]:
        result = player.execute_step(step)  # an audit runs `murphy verify`
        assert step["type"] != "request" or result["status"] < 500
        audit_count += step["type"] == "audit"
    assert audit_count or name in ("listings", "creations")


@on_both_backends
def test_a_running_test_on_a_faulty_rule_is_upgraded_by_its_next_write(player):
    running = [each for each in list_statuses(player) if each["status"] == "running"]
    in_doubt = list(filter(is_in_doubt, running))
    assert len(in_doubt) > 10
    for before in in_doubt:
        path = f"/v1/tests/{before['id']}"
        after = player.send_request(f"POST {path}/pause").json
        assert (before["rule_version"], after["rule_version"]) == (1, 2)
        assert after["observations"] >= before["observations"]
        entries = player.execute_step({"type": "audit", "test": before["id"]})["entries"]
        (upgrade,) = (each for each in entries if each["kind"] == "rule_upgraded")
        assert upgrade["data"] == {"from": 1, "rule_version": 2}
        assert entries[upgrade["seq"] - 2]["hash"] == before["log_hash"]


@on_both_backends
def test_a_past_decision_stays_and_is_checked_by_the_fixed_rule(player):
    decided = [each for each in list_statuses(player) if each["decision"]]
    in_doubt = [e for e in decided if is_in_doubt(e) and e["decision"]["reason"] == "evidence"]
    assert in_doubt
    for status in in_doubt:
        assert status["rule_version"] == 1
        assert isinstance(status["decision_supported"], bool)
        entries = player.execute_step({"type": "audit", "test": status["id"]})["entries"]
        assert [each["data"] for each in entries if each["kind"] == "decided"] == [
            status["decision"]
        ]
        assert "rule_upgraded" not in {each["kind"] for each in entries}
