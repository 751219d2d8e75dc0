"""Random trials, with delays and parallel requests, checked from the log by independent rules."""

import random
from collections import Counter
from contextlib import suppress

import pytest
from scipy.stats import binom

from tests.api.test_doses import REASON, build_placebo_trial, build_trial
from tests.audit.support import assert_verifies
from tests.support.client import Api, build_threshold, run_in_parallel

MAX_PATIENTS = 30
DOSES = [f"d{dose}" for dose in range(1, 5)]
WINDOW = {"window_seconds": 60, "default": "missing"}
DESIGNS = [
    build_trial(4, max_observations=MAX_PATIENTS, outcome=WINDOW),
    build_trial(
        4,
        max_observations=MAX_PATIENTS,
        outcome=WINDOW | {"default": 0},
        question=build_threshold(at=0.6),
    ),
    build_placebo_trial(4, max_observations=MAX_PATIENTS),
    build_placebo_trial(4, "best_arm", max_observations=MAX_PATIENTS, outcome=WINDOW),
]


def is_overdose(toxicities):
    """A beta tail is a binomial one."""
    n, y = len(toxicities), sum(toxicities)
    return n >= 3 and binom.cdf(y, n + 1, 0.3) > 0.95


def check_safety_rules(log, finds_dose):
    arm_by_patient, toxic, dropped, manually_closed, eliminated = {}, {}, set(), set(), set()
    current, permanently_eliminated, ever_eliminated = None, set(), set()

    def get_toxicities(arm):
        known = [item for item in toxic if toxic[item] or item not in dropped]
        return [toxic[item] for item in known if arm_by_patient[item] == arm]

    for entry in log:
        kind, data = entry["kind"], entry["data"]
        patient, arm = data.get("assignment"), data.get("arm")
        if kind == "assigned":
            assert arm not in manually_closed | eliminated
            if arm in DOSES and arm != current:
                assert all(
                    len(get_toxicities(lower)) >= 1 for lower in DOSES[: DOSES.index(arm)][-1:]
                )
                waiting = arm_by_patient.keys() - toxic.keys() - dropped
                assert all(arm_by_patient[item] == "placebo" for item in waiting)
                current = arm
            arm_by_patient[patient] = arm
            assert (
                sum(item not in dropped or toxic.get(item, False) for item in arm_by_patient)
                <= MAX_PATIENTS
            )
        elif kind == "toxicity":
            toxic[patient] = data["toxicity"]
        elif kind == "outcome" and finds_dose:
            toxic[patient] = bool(data["value"])
        elif kind in ("not_evaluable", "cancelled", "voided"):
            dropped.add(patient)
        elif kind in ("arm_closed", "arm_reopened"):
            manually_closed ^= {arm}
        awaited = {arm_by_patient[item] for item in arm_by_patient.keys() - toxic.keys() - dropped}
        eliminated = set(permanently_eliminated)
        for index, dose in enumerate(DOSES):
            if is_overdose(get_toxicities(dose)):
                eliminated.update(DOSES[index:])
                permanently_eliminated.update([] if dose in awaited else DOSES[index:])
        ever_eliminated |= eliminated
    return (
        Counter(arm_by_patient[item] for item in toxic if toxic[item]),
        eliminated,
        ever_eliminated,
    )


def draw_request(rng, rates, finds_dose, patients, due):
    """A random route and body that a trial site might send."""
    kind = rng.choices(["ask", "report", "late", "drop", "close"], [8, 16, 0.7, 1, 1])[0]
    if kind == "close":
        route = rng.choices(["close-arm", "reopen-arm"], [1, 3])[0]
        return route, {"arm": rng.choice(DOSES[1:])} | REASON
    if kind == "ask" or not patients:
        return "assignments", {"count": rng.randint(1, 4)}
    patient = rng.choice(due if kind == "report" and due else patients)
    named = {"assignment": patient["id"]}
    if kind == "late":
        return "outcomes", named | {"toxicity": True}
    if kind == "drop":
        route = rng.choice(["void", "cancel", "not-evaluable"])
        if route == "void":
            return route, {"assignments": [patient["id"]]}
        return f"assignments/{patient['id']}/{route}", REASON
    patient_rng = random.Random(patient["id"].partition("-")[2] + str(rates))
    toxicity = {"toxicity": patient_rng.random() < rates[patient["arm"]]}
    value = {"value": toxicity["toxicity"] if finds_dose else patient_rng.random() < 0.5}
    return "outcomes", named | rng.choice([toxicity, value, *[toxicity | value] * 4])


@pytest.mark.parametrize(
    ("seed", "location"),
    list(enumerate(["sqlite", "postgresql"] * 2 + ["postgresql", "sqlite"])),
    indirect=["location"],
)
def test_no_dose_is_skipped_no_closed_one_given_and_the_maximum_holds(open_store, clock, seed):
    rng, finds_dose = random.Random(seed), seed % 4 == 0
    workers = [Api.from_store(open_store()) for _ in range(2)]
    test = workers[0].create_test(**DESIGNS[seed % 4] | {"seed": seed})
    rates = dict(zip(["placebo", *DOSES], sorted(rng.random() ** 2 for _ in range(5)), strict=True))
    patients = []

    def send_request(request):
        worker, (route, body) = request
        return worker.get_handle(test.id).post(route, body, expect=(200, 409))

    for _ in range(30):
        status = test.get_status()
        awaited = status["trial"]["awaiting_toxicity"]
        due = [item for item in patients if item["id"] in awaited] or patients[-5:]
        drawn = [draw_request(rng, rates, finds_dose, patients, due) for _ in range(6)]
        requests = [(rng.choice(workers), item) for item in drawn]
        for response in run_in_parallel(send_request, requests):
            with suppress(KeyError):
                patients += response["assignments"]
        clock.advance(rng.choice([0, 0, 0, 1, 70]))

    toxicities, eliminated, ever_eliminated = check_safety_rules(test.get_log(), finds_dose)
    assert len(patients) > 3
    assert +Counter(test.get_arm_values("toxicities")) == toxicities
    closed = {arm for arm, reason in test.get_arm_values("closed").items() if reason == "overdose"}
    assert eliminated <= closed <= ever_eliminated
    assert_verifies(test, "assigned")
