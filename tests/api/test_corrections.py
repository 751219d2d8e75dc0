import pytest

from tests.support.client import build_totals

REASON = {"reason": "Mistyped"}


def get_statistics(test):
    status = test.get_status()
    rows = ([arm["observations"], arm["mean"], *arm["interval"]] for arm in status["arms"])
    return [status["progress"], *(cell for row in rows for cell in row)]


@pytest.mark.parametrize(
    "fields",
    [
        {"outcome": {"family": "gaussian"}},
        {"outcome": {"family": "bounded", "low": 0, "high": 1}, "question": {"type": "best_arm"}},
    ],
    ids=["threshold", "best_arm"],
)
def test_a_corrected_test_equals_one_that_never_had_the_mistake(api, fields):
    def run_test(mistake):
        test = api.create_test(seed=1, delta=1e-9, **fields)
        *assigned, _still_open = test.assign(61)
        values = [0.6 + index % 3 / 10 for index in range(60)]
        values[5] = 0.0 if mistake else values[5]
        test.report(
            [{"assignment": a["id"], "value": v} for a, v in zip(assigned, values, strict=True)]
        )
        if mistake:
            change = test.post(
                "corrections", {"assignment": assigned[5]["id"], "value": 0.8} | REASON
            )
            assert change == {"old": {"value": 0}, "new": {"value": 0.8}}
            (entry,) = test.get_log("corrected")
            assert (entry["by"], entry["data"]["reason"]) == ("admin", "Mistyped")
        return get_statistics(test)

    assert run_test(mistake=True) == pytest.approx(run_test(mistake=False))


def test_a_decision_stays_and_the_status_says_if_it_still_holds(api):
    test = api.create_test(arms=["a"])
    decision = test.report(build_totals("a", 1000, 730))["decision"]
    assert test.get_status()["decision_supported"] is None
    group = {"position": test.get_log("outcome")[0]["data"]["position"], "count": 1000} | REASON
    test.post("corrections", group | {"sum": 720})
    assert test.get_status()["decision_supported"] is True
    assert test.post("corrections", group | {"sum": 370})["old"] == {"count": 1000, "sum": 720}
    status = test.get_status()
    assert (status["decision"], status["decision_supported"]) == (decision, False)
    assert status["arms"][0]["mean"] == 0.37


def test_a_correction_reopens_a_finished_arm(api):
    test = api.create_test(question={"type": "threshold", "of": "min", "threshold": 0.5})
    test.report(build_totals("a", 100, 95))
    test.post("corrections", {"position": 100, "count": 100, "sum": 50} | REASON)
    assert test.report(build_totals("b", 100, 95))["decision"] is None


def test_running_totals_follow_a_correction(api):
    test = api.create_test(question={"type": "best_arm"})
    report = [build_totals(arm, 100, 10, "cumulative", allocation=1) for arm in "ab"]
    test.report(report)
    correction = {"position": 100, "count": 100, "sum": 12} | REASON
    assert test.assert_rejected("corrections", correction) == ["/allocation"]
    test.post("corrections", correction | {"allocation": 1})
    assert test.report([report[0] | {"sum": 12}, report[1]])["duplicates"] == 2


def test_invalid_corrections_change_nothing(api):
    test = api.create_test()
    settled, still_open = (item["id"] for item in test.assign(2))
    test.report({"assignment": settled, "value": 1})
    for body, pointer, status in [
        ({"assignment": settled, "value": 0}, "/reason", 422),
        ({"assignment": settled, "value": 0, "reason": " "}, "/reason", 422),
        ({"assignment": settled, "value": 2} | REASON, "/value", 422),
        ({"position": 1, "value": 0} | REASON, "/position", 422),
        ({"assignment": still_open, "value": 0} | REASON, "/assignment", 409),
    ]:
        assert test.assert_rejected("corrections", body, status) == [pointer]
