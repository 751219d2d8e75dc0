"""No verdict rests on outcomes that were lost with a restore."""

from contextlib import ExitStack, closing

import pytest

from murphy.engine.policies import restore
from murphy.store import backups
from murphy.store.database import open_database
from murphy.store.store import Store
from tests.audit.support import assert_verifies, on_sqlite
from tests.support.client import DAY, ENDLESS, Api, get_counts

pytestmark = on_sqlite
WINDOW = {"window_seconds": 100, "default": 0}


@pytest.fixture
def restore_test(location, tmp_path, clock):
    """Back up now, and restore after `delay` seconds."""
    with ExitStack() as stack:

        def back_up_and_restore(test, delay=500):
            target = str(tmp_path / "restored.db")
            backups.create_backup(location, tmp_path / "backup")
            clock.now += delay
            backups.restore_backup(tmp_path / "backup", target, clock)
            clock.stores.append(stack.enter_context(closing(Store(open_database(target), clock))))
            return Api.from_store(clock.stores[-1]).get_handle(test.id)

        yield back_up_and_restore


@pytest.mark.parametrize("delay", [0, 100.5, 5000])
def test_resent_outcomes_count_after_an_acknowledgement(api, clock, restore_test, delay):
    test = api.create_test(arms=["a"], outcome=WINDOW)
    assigned, at = test.assign(200), clock.format_now()
    test = restore_test(test, delay)
    newer = test.assign(1)
    clock.advance(3600)
    assert get_counts(test.report_value(newer, 1)) == (0, 0, 1)
    test.report([{"assignment": each["id"], "value": 1, "at": at} for each in assigned[:160]])
    assert test.get_status()["decision"] is None
    assert "restore" in test.get_blockers()
    test.post("acknowledge")
    clock.advance(10)
    assert test.get_status()["decision"]["verdict"] == "above"
    assert test.get_arm_values("mean") == {"a": pytest.approx(160 / 201)}
    assert_verifies(test, "restored", "acknowledged")


@pytest.mark.parametrize("batch_size", [7, 1000])
@pytest.mark.parametrize("question", [{"type": "best_arm"}, None])
def test_without_one_the_whole_period_is_voided(
    api, clock, restore_test, monkeypatch, batch_size, question
):
    monkeypatch.setattr(restore, "_MAX_VOIDED", batch_size)
    test = api.create_test(
        outcome=WINDOW, **ENDLESS, **({"question": question} if question else {})
    )
    test.report_value(test.assign(10)[:5], 1)
    clock.advance(200)
    assigned = test.assign(40)
    test.report_value(assigned[:8], 1)
    test = restore_test(test)
    test.report_value(test.assign(4)[:2], 1)
    clock.advance(DAY + 10)
    status = test.get_status()
    assert (status["observations"], status["voided"], status["open_assignments"]) == (14, 40, 0)
    assert sum(arm["observations"] * (arm["mean"] or 0) for arm in status["arms"]) == 7
    assert test.get_blockers() == ["min_observations"]
    assert get_counts(test.report_value(assigned[-1:], 1)) == (0, 0, 1)
    assert_verifies(test, "excluded")


@pytest.mark.parametrize(("value", "is_held"), [(0, True), (1, False)])
def test_only_a_reported_default_can_have_lost_a_revision(api, restore_test, value, is_held):
    test = api.create_test(outcome=WINDOW)
    test.next(unit="u")
    test.report({"unit": "u", "value": value})
    test = restore_test(test)
    assert ("restore" in test.get_blockers()) == is_held
    assert test.report({"unit": "u", "value": 1})["accepted"] == is_held
    assert_verifies(test, "restored")


def test_a_dose_trial_keeps_its_patients(api, clock, restore_test):
    test = api.create_test(
        arms=[{"id": "low", "dose": 10}],
        outcome=WINDOW,
        safety={"target": 0.3},
        stopping={"max_observations": 30},
    )
    test.assign(3)
    test = restore_test(test)
    clock.advance(3 * DAY)
    assert (test.get_status()["open_assignments"], "restore" in test.get_blockers()) == (3, True)
    assert_verifies(test, "windows_held")
