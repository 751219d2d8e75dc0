"""The Idempotency-Key header: its syntax, its scope, and keys that release 0.1.0 stored."""

from hashlib import sha256

import pytest
import sqlalchemy as sa

from murphy.api.files import chunks, upload
from murphy.store.tables import receipts
from tests.support.client import ENDLESS, Api, build_design, get_counts, run_in_parallel

CSV = {"Content-Type": "text/csv"}
FILE = b"arm,value\n" + b"a,1\nb,0\n" * 10
OUTCOME = {"arm": "a", "value": 1}
REQUESTS = {
    "json": ("outcomes", OUTCOME, None),
    "csv": ("outcomes", FILE, CSV),
    "next": ("next", {}, None),
    "assignments": ("assignments", {"count": 3}, None),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """FILE then has several receipts."""
    for module in (chunks, upload):
        monkeypatch.setattr(module, "CHUNK_SIZE", 6)


def convert_to_legacy_receipts(store, key_name, old="", new=""):
    """Rewrite the current receipts in the format of release 0.1.0, replacing `old` with `new`."""
    key = sa.func.replace(receipts.c.key, f"request * {old}", f"request {key_name} {new}")
    with store.database.begin_write() as connection:
        connection.execute(receipts.update().values(key=key))


@pytest.mark.parametrize("is_legacy", [False, True])
@pytest.mark.parametrize("kind", REQUESTS)
def test_a_retry_after_key_rotation_takes_effect_once(api, store, open_store, kind, is_legacy):
    route, body, headers = REQUESTS[kind]
    test = api.create_test(id="t", **ENDLESS)
    old = api.use_new_key("old", "runner").get_handle("t")
    first = old.post(route, body, key="k", headers=headers)
    log = test.get_log()
    if is_legacy:
        convert_to_legacy_receipts(store, "old")
    restarted = Api.from_store(open_store())
    new = restarted.use_new_key("new", "runner").get_handle("t")
    assert new.post(route, body, key="k", headers=headers) == first
    api.post("/v1/keys/old/revoke")
    for caller in (new, restarted.get_handle("t")):
        assert caller.post(route, body, key="k", headers=headers) == first
    new.report(OUTCOME | {"value": 0}, key="k", expect=422)
    assert test.get_log() == log


def test_concurrent_retries_by_different_keys_count_once(live_api):
    test = live_api.create_test(id="t", **ENDLESS)
    callers = [live_api.use_new_key(f"k{index}", "runner").get_handle("t") for index in range(4)]
    for index in range(5):
        responses = run_in_parallel(lambda c, key=str(index): c.report(OUTCOME, key=key), callers)
        assert {get_counts(response) for response in responses} == {(1, 0, 0)}
    assert test.get_status()["observations"] == 5


def test_legacy_receipts_of_two_api_keys_stay_distinct(api, store, open_store):
    test = api.create_test(id="t", **ENDLESS)
    bodies = {"north": OUTCOME, "south": OUTCOME | {"value": 0}}
    for name, body in bodies.items():
        test.report(body, key="monday")
        convert_to_legacy_receipts(store, name)
    for body in bodies.values():
        Api.from_store(open_store()).get_handle("t").report(body, key="monday")
    assert test.get_status()["observations"] == 2


@pytest.mark.parametrize("is_legacy", [False, True])
def test_a_blinded_runner_cannot_confirm_a_value_with_a_receipt(api, store, open_store, is_legacy):
    test = api.create_test(id="t", blinded=True, **ENDLESS)
    test.next(unit="u")
    test.report({"unit": "u", "value": 1}, key="k")
    if is_legacy:
        convert_to_legacy_receipts(store, "admin")
    runner = Api.from_store(open_store()).use_new_key("site", "runner").get_handle("t")
    first, second = (runner.report({"unit": "u", "value": v}, key="k", expect=422) for v in (0, 1))
    assert first == second


def test_a_blinded_runner_retries_only_its_own_requests(api):
    test = api.create_test(id="t", blinded=True, **ENDLESS)
    old, new = (api.use_new_key(name, "runner").get_handle("t") for name in ("old", "new"))
    assert old.post("next", key="k") == old.post("next", key="k")
    assert "was applied" in new.post("next", key="k", expect=422)["detail"]
    assert test.get_status()["open_assignments"] == 1


@pytest.mark.parametrize("is_legacy", [False, True])
def test_quoted_and_bare_keys_are_equal(api, store, open_store, is_legacy):
    bare, quoted = 'a "b" \\', '"a \\"b\\" \\\\"'
    test = api.create_test(id="t", **ENDLESS)
    test.report(OUTCOME, key=quoted)
    if is_legacy:
        convert_to_legacy_receipts(store, "admin", bare, quoted)
    for key in (bare, quoted):
        Api.from_store(open_store()).get_handle("t").report(OUTCOME, key=key)
    assert test.get_status()["observations"] == 1
    test.report(OUTCOME, key=f'"{"k" * 200}"')
    assert test.assert_rejected("outcomes", OUTCOME, key='""') == ["Idempotency-Key"]


def test_one_key_is_independent_on_two_tests(api):
    tests = [api.create_test(**ENDLESS) for _ in range(2)]
    for test in tests * 2:
        test.report(OUTCOME, key="monday")
    assert [test.get_status()["observations"] for test in tests] == [1, 1]


def test_a_creation_retried_after_key_rotation_creates_one_resource(api):
    old, new = (api.use_new_key(name, "admin") for name in ("old", "new"))
    test = old.post("/v1/tests", build_design(), key="k", expect=201)
    assert new.post("/v1/tests", build_design(), key='"k"')["id"] == test["id"]
    new.post("/v1/tests", build_design(delta=0.1), key="k", expect=422)
    body = {"url": "https://hooks.example/murphy"}
    first, second = (each.post("/v1/webhooks", body, key="k", expect=201) for each in (old, new))
    assert first["id"] == second["id"]


@pytest.mark.parametrize("key", ["k", '"k"'])
def test_a_retry_finds_the_id_that_release_0_1_0_generated(api, key):
    old = api.use_new_key("old", "admin")
    test = old.create_test(id=f"t-{sha256(f'old {key}'.encode()).hexdigest()[:20]}")
    for caller in (old, api):
        assert caller.post("/v1/tests", build_design(), key=key)["id"] == test.id
