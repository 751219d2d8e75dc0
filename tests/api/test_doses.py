"""Dose trials through the API."""

import random
from itertools import permutations

import pytest

from murphy.cli.status import format_status_lines
from tests.audit.support import assert_verifies, on_sqlite
from tests.support.client import build_design, build_threshold, get_counts, get_error_pointers

pytestmark = on_sqlite
REASON = {"reason": "Agreed by the committee"}


def build_doses(count):
    return [{"id": f"d{dose}", "dose": 10 * dose} for dose in range(1, count + 1)]


def build_trial(count=5, target=0.3, max_observations=36, **fields):
    return {
        "question": {"type": "tolerated_dose", "target": target},
        "arms": build_doses(count),
        "safety": {"target": target, "cohort_size": 3},
        "stopping": {"max_observations": max_observations},
        "seed": 1,
    } | fields


def build_placebo_trial(count=3, kind="beats_control", **fields):
    question = {"type": kind, "control": "placebo"}
    return build_trial(question=question, arms=["placebo", *build_doses(count)], **fields)


def treat_cohort(test, letters):
    """Assign one cohort and report its toxicities. Returns its dose."""
    cohort = test.assign(len(letters))
    pairs = zip(cohort, letters, strict=True)
    test.report([{"assignment": item["id"], "toxicity": letter == "T"} for item, letter in pairs])
    (arm,) = {item["arm"] for item in cohort}
    return arm


def create_from_history(api, history, **fields):
    test = api.create_test(**build_trial(**fields))
    test.post("history", {"history": history} | REASON)
    return test


def post_patient_action(test, assignment, action, expect=200, **body):
    return test.post(f"assignments/{assignment['id']}/{action}", body | REASON, expect=expect)


def run_trial(test, value, toxicity, seed=0):
    """Run until the trial stops. `value` and `toxicity` take a random generator and the arm."""
    rng = random.Random(seed)
    while cohort := test.assign(100):
        test.report(
            [
                {"assignment": item["id"], "value": value(rng, arm), "toxicity": toxicity(rng, arm)}
                for item in cohort
                for arm in [item["arm"]]
            ]
        )
    return test.get_status()


def get_decision_fields(test):
    decision = test.get_status()["decision"]
    return decision["verdict"], decision["arm"], decision["reason"], decision["guarantee"]


def test_the_reference_history(api):
    history = "1NNN 2NNN 3NTT 2NTN 3NNN 3NNN 4TTT 3NTN 3NNT 3TNN"
    test = api.create_test(**build_trial(max_observations=33))
    assigned = [treat_cohort(test, cohort[1:]) for cohort in history.split()]
    assert test.get_status()["trial"]["history"] == history
    assigned.append(treat_cohort(test, "NNN"))
    assert assigned == [f"d{dose}" for dose in (1, 2, 3, 2, 3, 3, 4, 3, 3, 3, 3)]
    assert get_decision_fields(test) == ("dose_selected", "d3", "max_observations", "none")
    assert test.next()["arm"] is None


def test_a_guarded_threshold_escalates_to_the_dose_that_works(api):
    test = api.create_test(**build_trial(question=build_threshold(at=0.3), max_observations=150))
    status = run_trial(test, lambda rng, arm: arm == "d5", lambda *_: False)
    assert get_decision_fields(test) == ("above", "d5", "evidence", "exact")
    assert status["trial"]["history"].startswith("1NNN")


def test_a_closed_dose_is_not_returned_to(api):
    test = create_from_history(api, "2TTT 1NNN", count=3, target=0.25)
    assert [treat_cohort(test, "NNN") for _ in range(3)] == ["d1"] * 3
    assert test.get_arm_values("closed") == {"d1": None, "d2": "overdose", "d3": "overdose"}
    assert test.assert_rejected("reopen-arm", {"arm": "d3"} | REASON, 409) == ["/arm"]


def test_a_history_that_began_high_deescalates(api):
    test = create_from_history(api, "3NTT 3NTT 2TTT")
    assert [treat_cohort(test, "NNN") for _ in range(3)] == ["d1"] * 3


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [({}, "no_tolerated_dose"), ({"question": build_threshold()}, "inconclusive")],
)
def test_a_toxic_lowest_dose_stops_the_test(api, fields, verdict):
    test = create_from_history(api, "1TTT", **fields)
    assert get_decision_fields(test) == (verdict, None, "safety", "none")
    assert test.next()["arm"] is None


def test_closing_every_arm_is_reported_as_a_blocker(api):
    test = api.create_test(**build_trial(2))
    for arm in ("d1", "d2"):
        test.post("close-arm", {"arm": arm} | REASON)
    response = test.next()
    assert (response["arm"], test.get_blockers()) == (None, ["closed_arms"])
    test.post("reopen-arm", {"arm": "d2"} | REASON)
    assert test.next()["arm"] is None
    test.post("reopen-arm", {"arm": "d1"} | REASON)
    assert test.next()["arm"] == "d1"


def test_a_dose_that_closes_in_mid_cohort(api):
    test = create_from_history(api, "1NNN 2NTT 1NNN")
    assert [test.next(unit=unit)["arm"] for unit in ("ann", "bo")] == ["d2", "d2"]
    test.report({"unit": "ann", "value": 1})
    assert [test.next(unit=unit)["arm"] for unit in ("cy", "bo")] == [None, None]
    assert {"closed_dose", "cohort"} <= set(test.get_blockers())
    assert test.get_status()["trial"]["provisionally_closed"] == []
    # 3 of 5 alone would not close it.
    test.report({"unit": "bo", "value": 0})
    assert test.next(unit="cy")["arm"] == "d1"
    assert test.get_arm_values("closed")["d2"] == "overdose"


@pytest.mark.parametrize("max_observations", [36, None], ids=["whole", "cut by the maximum"])
@pytest.mark.parametrize("history", ["1NNN 2NTT 1NNN", "1NTT"])
@pytest.mark.parametrize("letters", ["TNN", "TTN"])
def test_the_order_of_a_cohorts_reports_does_not_matter(api, history, letters, max_observations):
    letters = letters if max_observations else letters[:2]
    max_observations = max_observations or 3 * len(history.split()) + 2

    def report_in_groups(groups):
        test = create_from_history(api, history, max_observations=max_observations)
        cohort = iter(test.assign(3))
        for group in groups:
            test.report([{"assignment": next(cohort)["id"], "value": x == "T"} for x in group])
        closed, decision = test.get_arm_values("closed"), test.get_status()["decision"]
        assert_verifies(test)
        return closed, decision and decision["verdict"], test.next()["arm"]

    together = report_in_groups([letters])
    assert ("overdose" in together[0].values()) == (letters.count("T") == 2)
    assert all(report_in_groups(order) == together for order in set(permutations(letters)))


def test_a_dose_stays_closed_if_its_cohort_is_not_completed(api):
    test = create_from_history(api, "1NTT")
    first, second, third = test.assign(3)
    test.report_value([first], 1)
    test.report_value([second], 0)
    assert (test.get_arm_values("closed")["d1"], test.get_status()["decision"]) == (
        "overdose",
        None,
    )
    assert "closed_dose" in test.get_blockers()
    test.cancel(third["id"])
    test.post("acknowledge")
    assert test.get_status()["decision"]["reason"] == "safety"


@pytest.mark.parametrize(("last", "closed"), [(0, None), (1, "overdose")])
def test_a_provisional_closure_is_shown_but_not_to_a_blinded_runner(api, last, closed):
    test = create_from_history(api, "1NNN 2NTT 1NNN", count=4, blinded=True)
    runner = api.use_new_key("ward", "runner").get_handle(test.id)
    test.post("close-arm", {"arm": "d4"} | REASON)
    first, *others = test.assign(3)
    test.report_value([first], 1)
    assert test.get_status()["trial"]["provisionally_closed"] == ["d2", "d3"]
    seen = runner.get_status()
    test.post("vouch")
    assert runner.get_status() == seen
    assert "provisional" not in str(seen)
    vouched, closures = list(format_status_lines(test.get_status()))[-2:]
    assert "vouched" in vouched
    assert closures.endswith("d2, d3")
    test.report_value(others, last)
    assert test.get_status()["trial"]["provisionally_closed"] == []
    assert test.get_arm_values("closed")["d2"] == closed


def test_intervals_stay_with_their_doses(api):
    test = create_from_history(api, "1" + "N" * 15 + " 4" + "NT" * 3)
    intervals = test.get_arm_values("interval")
    assert intervals["d2"] == intervals["d3"] == intervals["d5"] == [0, 1]
    assert intervals["d1"][1] < 0.5 < intervals["d4"][1]
    estimates = test.get_arm_values("estimated_toxicity")
    assert (estimates["d2"], estimates["d4"]) == (None, 0.5)
    assert test.get_status()["trial"]["certified"] == ["d1"]


def test_a_dropped_patient_counts_against_the_certificate(api):
    test = api.create_test(**build_trial(1))
    for _ in range(4):
        post_patient_action(test, test.assign(1)[0], "not-evaluable")
    for _ in range(5):
        treat_cohort(test, "NNN")
    assert test.get_status()["trial"]["certified"] == []


@pytest.mark.parametrize(
    ("question", "default"), [(build_threshold(), 0), (build_trial()["question"], "missing")]
)
def test_an_expired_window_settles_no_toxicity(api, clock, question, default):
    outcome = {"window_seconds": 60, "default": default}
    test = api.create_test(**build_trial(question=question, outcome=outcome))
    cohort = test.assign(5)
    clock.advance(100)
    assert (len(cohort), test.next()["arm"], test.get_blockers()) == (3, None, ["cohort"])
    test.report([{"assignment": item["id"], "value": 1, "toxicity": True} for item in cohort])
    assert get_decision_fields(test)[2] == "safety"


def test_toxicity_and_value_come_in_either_order(api):
    test = api.create_test(**build_trial(question=build_threshold()))
    first, *others = cohort = test.assign(3)
    assert get_counts(test.report({"assignment": first["id"], "toxicity": 0})) == (1, 0, 0)
    assert get_counts(test.report({"assignment": first["id"], "toxicity": 0})) == (0, 1, 0)
    test.report_value(cohort, 1)
    assert test.next()["arm"] is None
    test.report([{"assignment": item["id"], "toxicity": False} for item in others])
    assert test.next()["arm"] in ("d1", "d2")


def test_late_toxicities_flag_the_chosen_dose(api):
    test = create_from_history(api, "1NNN 2NNN", max_observations=6)
    late = [
        {"assignment": a["id"], "toxicity": True} for a in test.get("assignments")["assignments"]
    ]
    test.report(late[3:])
    status = test.get_status()
    assert get_decision_fields(test)[:2] == ("dose_selected", "d2")
    assert (status["trial"]["chosen_dose_closed"], status["decision_supported"]) == (True, False)
    assert test.get_arm_values("mean")["d2"] == 1


def test_only_a_correction_removes_a_toxicity(api):
    test = create_from_history(api, "1NNN 2TTT")
    *_, before_last, last = test.get("assignments")["assignments"]
    test.assert_rejected("void", {"assignments": [last["id"]]}, 409)
    test.assert_rejected("outcomes", {"assignment": last["id"], "toxicity": False}, 409)
    post_patient_action(test, before_last, "not-evaluable")
    assert test.get_arm_values("toxicities")["d2"] == 3
    post_patient_action(test, last, "correct-toxicity", toxicity=False)
    assert test.get_status()["trial"]["history"] == "1NNN 2TTN"
    assert (test.get_arm_values("closed")["d2"], test.get_arm_values("mean")["d2"]) == (None, 2 / 3)
    test.post("corrections", {"assignment": last["id"], "value": 1} | REASON)
    assert test.get_arm_values("closed")["d2"] == "overdose"
    assert_verifies(test, "imported", "toxicity_corrected", "corrected", "overdose")


def test_patients_off_the_dose_are_replaced(api):
    test = api.create_test(**build_trial())
    withdrawn, misdosed, kept = test.assign(3)
    post_patient_action(test, withdrawn, "not-evaluable")
    test.report_value([misdosed, kept], 0)
    post_patient_action(test, misdosed, "dose-given", arm="d3")
    assert treat_cohort(test, "NN") == "d1"
    assert test.get_status()["trial"]["history"] == "3N 1NNN"
    assert test.get_arm_values("observations") == test.get_arm_values("evaluated")
    assert test.get("assignments")["assignments"][1]["arm"] == "d3"
    assert test.next()["arm"] == "d2"
    assert_verifies(test, "dose_given", "not_evaluable")


def test_a_misdosed_patient_does_not_allow_escalation(api):
    test = api.create_test(
        **build_trial(question=build_threshold(), safety={"target": 0.3, "cohort_size": 2})
    )
    for arm in ("d2", "d3", "d4"):
        misdosed = test.assign(1)[0]
        post_patient_action(test, misdosed, "dose-given", arm=arm)
        test.report({"assignment": misdosed["id"], "value": 0, "toxicity": False})
    run_trial(test, lambda _, arm: arm == "d5", lambda *_: False)
    assigned = [entry["data"]["arm"] for entry in test.get_log("assigned")]
    assert list(dict.fromkeys(assigned)) == ["d1", "d2", "d3", "d4", "d5"]


@pytest.mark.parametrize(
    ("outcome", "value"),
    [
        ({"family": "bernoulli"}, lambda rng, mean: rng.random() < mean),
        ({"family": "poisson"}, lambda rng, mean: round(10 * mean)),
        ({"family": "exponential"}, lambda rng, mean: rng.expovariate(1 / mean)),
        ({"family": "bounded", "low": 0, "high": 1}, lambda rng, mean: mean),
    ],
)
def test_placebo_trials_decide_in_each_outcome_family(api, outcome, value):
    test = api.create_test(**build_placebo_trial(2, outcome=outcome, max_observations=200))
    run_trial(test, lambda rng, arm: value(rng, 0.95 if arm == "d2" else 0.05), lambda *_: False)
    assert get_decision_fields(test)[:2] == ("beats_control", "d2")


@pytest.mark.parametrize("history", ["1TTN 2NNN", "4N", "1N"])
def test_no_escalation_past_an_uncertified_dose(api, history):
    assert create_from_history(api, history).next()["arm"] == "d1"


def test_a_late_toxicity_below_ends_a_cohort(api):
    test = create_from_history(api, "1NNN 2NNN")
    test.report_value(test.assign(1), 0)
    earlier = test.get("assignments")["assignments"][3:5]
    test.report([{"assignment": item["id"], "toxicity": True} for item in earlier])
    assert test.next()["arm"] == "d2"


def test_no_unsafe_instruction_is_repeated(api):
    test = create_from_history(api, "1NTT")
    first = test.post("next", {"unit": "ann"}, key="once")
    misdosed = test.next(unit="bo")["assignment"]
    post_patient_action(test, {"id": misdosed}, "dose-given", arm="d5")
    assert (first["arm"], test.next(unit="bo")["arm"]) == ("d1", None)
    assert test.get("units/ann")["arm_closed"] is False
    test.report_value(test.assign(1), 1)
    assert test.get("units/ann")["arm_closed"] is True
    retry = test.post("next", {"unit": "ann"}, key="once")
    assert (retry["arm"], retry["status"], test.get_blockers()) == (
        None,
        "stopped",
        ["closed_dose"],
    )


def test_a_runner_cannot_move_a_toxicity_off_its_dose(api):
    test = create_from_history(api, "1NNN 2TTT")
    patient = test.get("assignments")["assignments"][-1]["id"]
    key = api.post("/v1/keys", {"name": "site", "role": "runner"}, expect=201)["secret"]
    as_runner = {"headers": {"Authorization": f"Bearer {key}"}}
    test.assert_rejected(
        f"assignments/{patient}/dose-given", {"arm": "d3"} | REASON, 409, **as_runner
    )
    test.assert_rejected(f"assignments/{patient}/not-evaluable", REASON, 409, **as_runner)


def test_a_history_sent_twice_counts_once(api):
    test = create_from_history(api, "1NNN")
    for _ in range(2):
        assert test.post("history", {"history": "1NNN2NTN"} | REASON)["observations"] == 6
    test.assert_rejected("history", {"history": "3NNN"} | REASON, 409)


@pytest.mark.parametrize("question", [build_threshold(at=0.7), {"type": "best_arm", "goal": "max"}])
def test_a_closed_arm_stays_in_the_question(api, question):
    test = api.create_test(**build_trial(2, max_observations=300, question=question))
    status = run_trial(test, lambda _, arm: 0, lambda _, arm: arm == "d2")
    assert get_decision_fields(test) == ("inconclusive", None, "closed_arms", "none")
    assert status["observations"] < 300


@pytest.mark.parametrize("kind", ["beats_control", "best_arm"])
def test_against_placebo_with_unknown_variance(api, kind):
    test = api.create_test(
        **build_placebo_trial(kind=kind, outcome={"family": "gaussian"}, max_observations=600)
    )
    run_trial(test, lambda rng, arm: rng.gauss(3 * (arm == "d3"), 1), lambda *_: False)
    assert get_decision_fields(test)[1:3] == ("d3", "evidence")
    assert test.next()["arm"] is None
    arms = [entry["data"]["arm"] for entry in test.get_log("assigned")]
    cohorts = [arms[start : start + 5] for start in range(0, len(arms), 5)]
    assert all(item.count("placebo") == 2 and len(set(item)) == 2 for item in cohorts)
    assert len({item.index("placebo") for item in cohorts}) > 1


def test_cleared_doses_have_no_guard_and_serve_no_control(api):
    test = api.create_test(**build_placebo_trial(safety={"cleared": True}))
    first, *others = test.assign(30)
    assert len({item["arm"] for item in others}) == 4
    test.assert_rejected("outcomes", {"assignment": first["id"], "value": 1, "toxicity": True})
    test.post("stop")
    assert test.next()["arm"] is None


@pytest.mark.parametrize(
    ("changes", "pointer"),
    [
        ({"arms": build_doses(3)[::-1]}, "/arms/1/dose"),
        ({"arms": [*build_doses(2), {"id": "again", "dose": 20}]}, "/arms/2/dose"),
        ({"arms": [*build_doses(2), "bare"]}, "/arms/2/dose"),
        ({"safety": None}, "/safety"),
        ({"safety": None, "question": build_threshold()}, "/safety"),
        ({"safety": {}, "question": build_threshold()}, "/safety/target"),
        ({"safety": {"cleared": True}}, "/safety/cleared"),
        ({"safety": {"cleared": False}, "question": build_threshold()}, "/safety/cleared"),
        ({"safety": {"target": 0.2}}, "/safety/target"),
        ({"safety": {"controls": 1}}, "/safety/controls"),
        ({"stopping": {}}, "/stopping/max_observations"),
        ({"stopping": {"max_observations": 5001}}, "/stopping/max_observations"),
        ({"assigned_by": "caller"}, "/assigned_by"),
        ({"outcome": {"window_seconds": 60, "default": 0}}, "/outcome/default"),
        ({"outcome": {"family": "gaussian"}}, "/outcome/family"),
    ],
)
def test_invalid_designs(api, changes, pointer):
    fields = {name: value for name, value in (build_trial() | changes).items() if value is not None}
    assert get_error_pointers(api.post("/v1/tests", build_design(**fields), expect=422)) == [
        pointer
    ]


def test_invalid_requests(api):
    test = api.create_test(**build_trial(max_observations=6))
    problem = test.post("history", {"history": "1NNN 2NXN"} | REASON, expect=422)
    assert "position 8" in problem["errors"][0]["detail"]
    assert test.assert_rejected("history", {"history": "1NNN 2NNNN"} | REASON) == ["/history"]
    patient = test.next()["assignment"]
    test.assert_rejected("history", {"history": "1NNN"} | REASON, 409)
    assert test.assert_rejected("close-arm", {"arm": "d9"} | REASON) == ["/arm"]
    assert test.assert_rejected("close-arm", {"arm": "d1", "reason": " "}) == ["/reason"]
    assert test.assert_rejected(f"assignments/{patient}/not-evaluable", {}) == ["/reason"]
    test.assert_rejected("assignments/nobody/not-evaluable", REASON, 404)
    test.assert_rejected(
        f"assignments/{patient}/correct-toxicity", {"toxicity": True} | REASON, 409
    )
    assert test.assert_rejected("outcomes", {"arm": "d1", "value": 0}) == ["/arm"]
    assert test.assert_rejected("outcomes", {"assignment": patient}) == ["/value"]
    for fields in ({"toxicity": "no"}, {"toxicity": 2}, {"toxicity": True, "value": 0}):
        assert test.assert_rejected("outcomes", {"assignment": patient} | fields) == ["/toxicity"]
    api.create_test().assert_rejected("close-arm", {"arm": "a"} | REASON, 409)
