"""Withdrawn patients count as dosed, and only an admin ends a trial that they would end."""

import pytest

from tests.api.test_doses import REASON, build_trial, get_decision_fields, post_patient_action
from tests.audit.support import assert_verifies, on_sqlite
from tests.golden.adapter import pin_rule_version
from tests.support.client import Api, build_threshold

pytestmark = on_sqlite


@pytest.fixture
def runner(api):
    return api.use_new_key("site", "runner")


@pytest.mark.parametrize("action", ["cancel", "not-evaluable"])
def test_replacements_stop_at_the_maximum_and_an_admin_ends_the_trial(api, runner, action):
    test = api.create_test(**build_trial(max_observations=6))
    site = runner.get_handle(test.id)
    site.report_value(site.assign(2), 0)
    for _ in range(10):
        for patient in site.assign(1):
            post_patient_action(site, patient, action)
    assert len(test.get_log("assigned")) == 6
    assert test.get_status()["status"] == "running"
    assert "withdrawals" in test.get_blockers()
    site.post("acknowledge", expect=403)
    test.post("acknowledge")
    assert get_decision_fields(test)[:3] == ("dose_selected", "d1", "max_observations")
    assert_verifies(test, "warning", "acknowledged")


def test_voiding_frees_the_slot_of_an_undosed_patient_only(api):
    test = api.create_test(**build_trial(max_observations=3))
    undosed, *dosed = test.assign(3)
    test.report_value(dosed, 0)
    test.cancel(undosed["id"])
    test.post("void", {"assignments": [undosed["id"], dosed[0]["id"]]})
    assert (test.get_blockers(), test.get_status()["warnings"]) == ([], [])
    assert len(test.assign(3)) == 1
    assert_verifies(test, "voided")


def test_a_patient_voided_before_an_upgrade_stays_uncounted(api, open_store):
    with pin_rule_version(1):
        test = api.create_test(**build_trial(max_observations=3))
        voided, cancelled = test.assign(2)
        test.post("void", {"assignments": [voided["id"]]})
        test.cancel(cancelled["id"])
    test = Api.from_store(open_store()).get_handle(test.id)
    assert len(test.assign(3)) == 2
    assert_verifies(test, "rule_upgraded")


def test_a_runner_cannot_cancel_a_patient_without_toxicity(api, runner):
    test = api.create_test(
        **build_trial(question=build_threshold(), safety={"target": 0.3, "cohort_size": 6})
    )
    cohort = test.assign(6)
    test.report([{"assignment": p["id"], "toxicity": i < 3} for i, p in enumerate(cohort)])
    for patient in cohort[3:]:
        runner.get_handle(test.id).cancel(patient["id"], expect=409)
    assert test.get_arm_values("closed")["d1"] is None


@pytest.mark.parametrize(
    ("action", "body"), [("cancel", {}), ("not-evaluable", {}), ("dose-given", {"arm": "d2"})]
)
def test_a_withdrawal_closes_the_lowest_dose_without_ending_the_trial(api, runner, action, body):
    test = api.create_test(**build_trial(safety={"target": 0.3, "cohort_size": 6}))
    site, cohort = runner.get_handle(test.id), test.assign(6)
    site.report_value(cohort[:3], 1)
    post_patient_action(site, cohort[3], action, **body)
    assert (test.get_status()["status"], site.assign(1)) == ("running", [])
    assert "withdrawals" in test.get_blockers()
    test.post("acknowledge", REASON)
    assert get_decision_fields(test)[:3] == ("no_tolerated_dose", None, "safety")
    assert_verifies(test, "warning")
