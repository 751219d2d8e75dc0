"""A blinded runner gets the same responses from two tests that differ only in hidden values."""

import json
import random
from datetime import UTC, datetime

import pytest

from tests.api.test_doses import REASON, build_trial
from tests.audit.support import assert_verifies, on_sqlite
from tests.support.client import ENDLESS, build_threshold

pytestmark = on_sqlite
UNITS = [f"u{index}" for index in range(6)]
WINDOW = {"window_seconds": 100, "grace_seconds": 50, "default": 0}
ANY_STATUS = (200, 409, 422)
INVALID = {"unit": "unknown", "value": 1}


def send_probes(site, assigned, rng, start):
    """Random reports, half of them followed by an item that gets the batch rejected."""
    responses = []
    for _ in range(40):
        batch = []
        for _ in range(rng.randint(1, 2)):
            target = rng.choice(assigned)
            name = rng.choice([{"unit": target["unit"]}, {"assignment": target["id"]}])
            at = datetime.fromtimestamp(start + rng.choice([-500, 10]), UTC).isoformat()
            ids = [{}, {"id": target["unit"]}, {"id": f"own-{rng.randrange(8)}"}]
            value = {"value": rng.randrange(2)}
            batch.append(name | value | rng.choice(ids) | rng.choice([{}, {}, {"at": at}]))
        responses.append(site.report(batch + [INVALID] * rng.randrange(2), expect=ANY_STATUS))
        responses.append(site.get(f"units/{target['unit']}"))
    return responses


def remove_test(api, test, assigned, responses):
    """Returns the responses as text, without the test's random token."""
    assert_verifies(test)
    api.request("DELETE", test.path, expect=204)
    return json.dumps(responses).replace(assigned[0]["id"].partition("-")[0], "TOKEN")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("outcome", "delay", "reports_zeros"),
    [({}, 0, True), (WINDOW, 20, True), (WINDOW, 120, True), (WINDOW, 200, False)],
)
def test_reports_reveal_no_value(api, clock, seed, outcome, delay, reports_zeros):
    runner, start = api.use_new_key("site", "runner"), clock.now

    def collect_responses(value):
        clock.now = start
        test = api.create_test(id="t", blinded=True, arms=["a"], outcome=outcome, **ENDLESS)
        assigned = test.post("assignments", {"units": UNITS})["assignments"]
        hidden = [{"unit": unit, "value": value} for unit in UNITS if value or reports_zeros]
        test.report([each | {"id": each["unit"]} if reports_zeros else each for each in hidden])
        clock.advance(delay)
        responses = send_probes(runner.get_handle("t"), assigned, random.Random(seed), start)
        return remove_test(api, test, assigned, responses)

    assert collect_responses(0) == collect_responses(1)


def test_a_blinded_revision_is_counted(api):
    test = api.create_test(blinded=True, outcome=WINDOW)
    site = api.use_new_key("site", "runner").get_handle(test.id)
    site.next(unit="u")
    assert [site.report({"unit": "u", "value": value})["accepted"] for value in (0, 1)] == [1, 1]
    assert test.get("units/u")["value"] == 1


def test_patient_actions_reveal_no_toxicity(api):
    runner = api.use_new_key("site", "runner")

    def collect_responses(results):
        test = api.create_test(id="t", blinded=True, **build_trial(question=build_threshold()))
        test.post("history", {"history": f"1NNN 3{results}"} | REASON)
        test.post("close-arm", {"arm": "d2"} | REASON)
        assigned = test.post("assignments", {"units": UNITS[:3]})["assignments"]
        test.report({"unit": "u0", "toxicity": "T" in results})
        site, responses = runner.get_handle("t"), []
        for patient in assigned:
            path = f"assignments/{patient['id']}"
            for route, body in [("dose-given", {"arm": "d3"}), ("cancel", {})]:
                responses.append(site.post(f"{path}/{route}", body | REASON, expect=ANY_STATUS))
                responses += [site.get(f"units/{patient['unit']}"), site.get_status()]
        return remove_test(api, test, assigned, responses)

    assert collect_responses("NNN") == collect_responses("TTT")
