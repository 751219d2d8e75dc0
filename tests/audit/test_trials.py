"""The exports of dose trials."""

import random

import pytest

from tests.api.test_doses import (
    REASON,
    build_placebo_trial,
    build_trial,
    post_patient_action,
    treat_cohort,
)
from tests.audit.support import (
    assert_verifies,
    export_records,
    get_discrepancy,
    on_sqlite,
    recompute_chain,
    remove_seed,
)
from tests.support.client import build_threshold

pytestmark = on_sqlite

WINDOW = {"window_seconds": 60, "default": "missing"}
DESIGNS = {
    "tolerated dose": build_trial(),
    "threshold": build_trial(question=build_threshold(), outcome=WINDOW),
    "placebo": build_placebo_trial(),
}
ANY_STATUS = (200, 409, 422)


@pytest.mark.parametrize("name", DESIGNS)
def test_exports_of_random_trials_verify(api, clock, name):
    test, rng, assigned = api.create_test(**DESIGNS[name]), random.Random(name), []
    test.post("history", {"history": "1NNN"} | REASON)
    for _ in range(25):
        assigned += test.post("assignments", {"units": [str(rng.random())]})["assignments"]
        assigned += test.assign(rng.randint(1, 3))
        assignment, arm = rng.choice(assigned), rng.choice(["d1", "d2", "d3"])
        named = {"assignment": assignment["id"]}
        route, body = rng.choice(
            [
                (f"assignments/{assignment['id']}/not-evaluable", REASON),
                (f"assignments/{assignment['id']}/dose-given", {"arm": arm} | REASON),
                (f"assignments/{assignment['id']}/correct-toxicity", {"toxicity": False} | REASON),
                (f"assignments/{assignment['id']}/cancel", REASON),
                (rng.choice(["close-arm", "reopen-arm"]), {"arm": "d3"} | REASON),
                ("corrections", named | {"value": rng.randrange(2)} | REASON),
                ("void", {"assignments": [assignment["id"]]}),
                ("outcomes", named | {"toxicity": True}),
            ]
        )
        test.post(route, body, expect=ANY_STATUS)
        clock.advance(rng.choice([1, 1, 70]))
        for item in assigned[-5:] if rng.random() < 0.7 else []:
            toxic = rng.random() < 0.15
            value = toxic if name == "tolerated dose" else rng.random() < 0.5
            patient = {"unit": item["unit"]} if "unit" in item else {"assignment": item["id"]}
            test.report(patient | {"value": value, "toxicity": toxic}, expect=ANY_STATUS)
    test.post("stop")
    assert_verifies(test, "imported", "assigned", "outcome", "decided")


def test_a_stop_for_safety_and_a_corrected_toxicity(api):
    test = api.create_test(**build_trial())
    treat_cohort(test, "TTT")
    post_patient_action(
        test, test.get("assignments")["assignments"][0], "correct-toxicity", toxicity=False
    )
    assert_verifies(test, "overdose", "decided", "toxicity_corrected")
    records = export_records(test)
    records[0]["state"]["patients"][1]["toxicity"] = False
    assert "/patients/1/toxicity" in str(get_discrepancy(records))


@pytest.mark.parametrize("name", ["tolerated dose", "threshold"])
def test_a_skipped_dose_is_caught_even_without_the_seed(api, name):
    test = api.create_test(**DESIGNS[name])
    test.next()
    records = remove_seed(export_records(test))
    records[-1]["data"].update(arm="d2", cohort_arm="d2")
    assert str(get_discrepancy(recompute_chain(records))).startswith('Entry 2: "/data/arm" is "d2"')
