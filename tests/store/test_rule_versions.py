"""What the store promises to any procedure, and to designs from other releases."""

import numpy as np
import pytest

from murphy.design import Design, list_differences
from murphy.errors import ConflictError
from murphy.procedures.interfaces import Procedure, Sampler
from murphy.procedures.registry import PROCEDURES, load_design
from murphy.procedures.threshold import ThresholdHypotheses, ThresholdQuestion, ThresholdRule
from tests.support.client import Api, build_design
from tests.support.storage import load_state

LATER_VERSION = 1000
UNUSUAL_ARRAYS = {
    "sizes": np.zeros((1, 0), np.int64),
    "transposed": np.arange(6, dtype=np.float32).reshape(3, 2, 1).T,
    "observed": np.array([[np.inf, -np.inf, np.nan, 5e-324]]),
}


class LastArmSampler(Sampler):
    def draw_arms(self, state, observed, streams, positions):
        return np.full((1, len(positions)), observed.open.shape[-1] - 1)


class RecordingRule(ThresholdRule):
    def create_state(self, runs):
        return super().create_state(runs) | UNUSUAL_ARRAYS

    def evaluate_evidence(self, state, observed):
        size = observed.seen.n.sum(axis=-1).astype(np.int64)
        state["sizes"] = np.column_stack([state["sizes"], size])
        return super().evaluate_evidence(state, observed)


def build_later_procedure(design, version):
    hypotheses = ThresholdHypotheses(design, version, design.question.parse_root())
    return Procedure(LastArmSampler(), RecordingRule(hypotheses))


@pytest.fixture
def upgrade_release(monkeypatch):
    key = ThresholdQuestion, LATER_VERSION
    return lambda: monkeypatch.setitem(PROCEDURES, key, build_later_procedure)


def test_a_test_keeps_its_rule_version_through_an_upgrade(api, open_store, upgrade_release):
    old = api.create_test(id="old", seed=1)
    version, draws = old.get_status()["rule_version"], api.create_test(seed=1).assign(20)
    upgrade_release()
    upgraded = Api.from_store(open_store())
    assert upgraded.post("/v1/tests", build_design(id="old"))["rule_version"] == version
    assert [each["arm"] for each in upgraded.get_handle("old").assign(20)] == [
        d["arm"] for d in draws
    ]
    new = upgraded.create_test(seed=1)
    assert new.get_status()["rule_version"] == LATER_VERSION
    assert {each["arm"] for each in new.assign(20)} == {"b"}


def test_an_older_server_rejects_a_newer_test(api, open_store, upgrade_release, monkeypatch):
    upgrade_release()
    test = api.create_test()
    monkeypatch.undo()
    older = Api.from_store(open_store()).get_handle(test.id)
    for problem in (older.post("next", expect=409), older.api.get(test.path, expect=409)):
        assert "Upgrade" in problem["detail"]


def test_procedure_state_of_any_shape_survives_storage(api, store, upgrade_release):
    upgrade_release()
    test = api.create_test()
    for count in (1, 2):
        test.report_value(test.assign(count), count % 2)
    test.cancel(test.next()["assignment"])
    state = load_state(store, test.id).procedure
    for name, array in (UNUSUAL_ARRAYS | {"sizes": np.array([[1, 3, 3]])}).items():
        np.testing.assert_array_equal(state[name], array, strict=True)


def test_a_field_at_its_default_does_not_change_a_design(api):
    api.create_test(id="same")
    explicit = build_design(id="same", stopping={"min_observations": 0, "min_seconds": 0})
    assert api.post("/v1/tests", explicit, expect=200)["stopping"] == {"rule": "mixture"}
    api.post("/v1/tests", build_design(id="same", stopping={"min_observations": 1}), expect=409)


@pytest.mark.parametrize("field", sorted({*Design.__struct_fields__} - {"question", "arms"}))
def test_a_design_stored_before_a_field_existed_equals_one_with_its_default(api, field):
    stored = api.create_test().get_log("created")[0]["data"]["design"] | {"sampling": {}}
    earlier = {name: value for name, value in stored.items() if name != field}
    assert list_differences(load_design(earlier), load_design(stored)) == []


def test_a_design_with_an_unknown_field_is_not_misread(api):
    stored = api.create_test().get_log("created")[0]["data"]["design"]
    with pytest.raises(ConflictError, match="newer release"):
        load_design(stored | {"stopping": {"ends_at": "2030-01-01"}})
