"""A comparison gives no verdict while a revision has reached only some of its arms."""

import pytest

from tests.audit.support import assert_verifies, on_sqlite
from tests.golden.adapter import pin_rule_version
from tests.support.client import DAY, Api, build_totals

pytestmark = on_sqlite
BEST_ARM = {"type": "best_arm"}
DESIGNS = {
    "best_arm": {"question": BEST_ARM, "assigned_by": "caller"},
    "beats_control": {"question": {"type": "beats_control", "control": "b"}},
    "best_move": {"question": {"type": "best_move", "tree": {"max": ["a", "b"]}}},
}


def report_equal_totals(test, day_count=2):
    """Returns each arm's corrections, which would confirm the totals."""
    status = test.get_status()
    is_allocated = status["assigned_by"] == "service" and "moves" not in status
    fields = {"allocation": 1} if is_allocated else {}
    for _ in range(day_count):
        test.report([build_totals(arm, 5000, 500, **fields) for arm in "ab"])
    corrections = {"a": [], "b": []}
    for entry in test.get_log("outcome"):
        request = {"position": entry["data"]["position"], "count": 5000, "sum": 500}
        corrections[entry["data"]["arm"]].append(request | fields | {"reason": "Recounted"})
    return corrections


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_equal_arms_corrected_in_turn_get_no_verdict(api, design):
    test = api.create_test(**design)
    corrections = report_equal_totals(test)
    for request in [*corrections["a"], *corrections["b"]]:
        assert test.get_status()["decision"] is None
        test.post("corrections", request | {"sum": 1500})
        log = test.get_log()
        test.post("corrections", request | {"sum": 1500})
        assert test.get_log() == log
    assert (test.get_status()["decision"], test.get_blockers()) == (None, [])
    assert_verifies(test, "corrected")


@pytest.mark.parametrize("kind", ["confirmed", "acknowledged", "hold_timed_out"])
def test_a_hold_ends_with_the_verdict(api, clock, kind):
    test = api.create_test(**DESIGNS["beats_control"])
    corrections = report_equal_totals(test)
    for request in corrections["a"]:
        test.post("corrections", request | {"sum": 1500})
    for _ in range(2):
        test.post("corrections", corrections["b"][0])
    clock.advance(DAY - 10)
    (blocker,) = test.get_status()["waiting_for"]
    assert (blocker["reason"], "1 of arm b" in blocker["detail"]) == ("corrections", True)
    if kind == "confirmed":
        test.post("corrections", corrections["b"][1])
    elif kind == "acknowledged":
        test.post("acknowledge")
    else:
        clock.advance(20)
    assert test.get_status()["decision"]["arm"] == "a"
    assert_verifies(test, kind)


def test_totals_from_before_an_upgrade_are_covered(api, open_store):
    with pin_rule_version(1):
        test = api.create_test(**DESIGNS["best_move"])
        corrections = report_equal_totals(test)
    test = Api.from_store(open_store()).get_handle(test.id)
    test.post("corrections", corrections["a"][0] | {"sum": 1500})
    assert test.get_blockers() == ["corrections"]
    assert_verifies(test, "rule_upgraded")


def test_voiding_each_arms_bots_in_turn_gives_no_verdict(api):
    test = api.create_test(question=BEST_ARM, assigned_by="service", seed=1)
    assigned = test.assign(2000)
    by_arm = [[each["id"] for each in assigned if each["arm"] == arm] for arm in "ab"]
    # In each arm, every second unit is a bot, and 80% of the others convert.
    values = {id_: i % 10 in (1, 3, 5, 7) for ids in by_arm for i, id_ in enumerate(ids)}
    test.report([{"assignment": id_, "value": value} for id_, value in values.items()])
    test.post("void", {"assignments": by_arm[0][::2]})
    assert test.get_status()["decision"] is None
    assert "uneven_revisions" in test.get_blockers()
    test.post("void", {"assignments": by_arm[1][::2]})
    assert test.get_status()["decision"] is None
    assert "uneven_revisions" not in test.get_blockers()
    assert_verifies(test, "voided")


def test_correcting_one_arms_units_holds_from_the_sixth(api):
    test = api.create_test(question=BEST_ARM, seed=1)
    assigned = test.assign(2000)
    test.report_value(assigned, 0)
    blockers = []
    for each in [each for each in assigned if each["arm"] == "a"][:20]:
        test.post("corrections", {"assignment": each["id"], "value": 1, "reason": "Not tracked"})
        blockers.append(test.get_blockers())
    # 2⁻⁵ > 0.025 > 2⁻⁶
    assert blockers == [[]] * 5 + [["uneven_revisions"]] * 15
    assert_verifies(test, "corrected")
