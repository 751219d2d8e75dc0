"""Authentication and named keys."""

import io
import json
import logging
import re
import time

import pytest
import sqlalchemy as sa

from murphy.api.app import create_app
from murphy.api.authentication import Authenticator, load_or_create_key
from murphy.api.operation import Services
from murphy.store import keys
from murphy.store.tables import metadata
from tests.support.client import BACKGROUND, KEY, Api, get_error_pointers, run_in_parallel
from tests.support.contract import DOCUMENT


def test_every_operation_but_health_needs_the_key(api):
    test = api.create_test(id="t")
    before = test.get_status()
    for template, methods in DOCUMENT["paths"].items():
        for method in methods:
            for header in ("", "Bearer", f"Bearer {KEY}x", f"Basic {KEY}", "Bearer é"):
                api.request(
                    method.upper(),
                    re.sub(r"{\w+}", "t", template),
                    headers={"Authorization": header},
                    expect=200 if template.startswith("/health") else 401,
                )
    assert test.get_status() == before


def test_servers_that_start_together_share_one_private_key_file(tmp_path):
    path = tmp_path / "murphy.key"
    (key,) = set(run_in_parallel(load_or_create_key, [path] * 8))
    assert len(key) >= 32
    assert path.stat().st_mode & 0o777 == 0o600
    assert list(tmp_path.iterdir()) == [path]


def create_key(api, name="site", role="runner", expect=201, **fields):
    return api.post("/v1/keys", {"name": name, "role": role, **fields}, expect=expect)


def test_a_secret_is_shown_once_and_kept_nowhere(api, store, caplog):
    caplog.set_level(logging.DEBUG)
    test = api.create_test()
    created = create_key(api, tests=[test.id])
    secret = created.pop("secret")
    api.use_key(secret).get_handle(test.id).post("next", key="retry")
    api.use_key(secret).get("/v1/keys", expect=403)
    assert api.get_all_pages("/v1/keys", "keys") == [created]
    assert [entry["by"] for entry in test.get_log("assigned")] == ["site"]
    with store.database.open_connection() as connection:
        stored = repr([connection.execute(item.select()).all() for item in metadata.sorted_tables])
        digest = connection.scalar(sa.text("SELECT hash FROM keys"))
    assert "site" in stored
    for text in (stored, caplog.text):
        assert secret[-20:] not in text
        assert KEY not in text
    for wrong in (digest, f"murphy_{digest}", secret[:-1], f"{secret}é"):
        api.use_key(wrong).get(test.path, expect=401)


def test_revoking_reaches_another_worker_at_once_and_keeps_the_name(api, open_store, clock):
    test = api.create_test()
    other_worker = (
        Api.from_store(open_store()).use_key(create_key(api)["secret"]).get_handle(test.id)
    )
    other_admin = api.use_new_key("deputy", "admin")
    other_worker.next()
    revoked = other_admin.post("/v1/keys/site/revoke")
    other_worker.post("next", expect=401)
    assert revoked["revoked_by"] == "deputy"
    clock.advance(60)
    assert (
        api.post("/v1/keys/site/revoke")
        == revoked
        == other_admin.get_all_pages("/v1/keys", "keys", 1)[0]
    )
    assert get_error_pointers(create_key(api, expect=409)) == ["/name"]
    api.post("/v1/keys/admin/revoke", expect=404)


def test_a_key_revoked_while_its_body_arrives_changes_nothing(api, store):
    test, secret = api.create_test(), create_key(api)["secret"]

    class SlowBody(io.BytesIO):
        def readinto(self, buffer):
            api.post("/v1/keys/site/revoke")
            time.sleep(0.11)
            return super().readinto(buffer)

    client = create_app(Services(store, Authenticator(KEY), BACKGROUND)).test_client()
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json"}
    response = client.post(f"{test.path}/next", input_stream=SlowBody(b"{}"), headers=headers)
    assert response.status_code == 401
    assert test.get_log("assigned") == []


def test_invalid_keys_are_rejected(api):
    api.create_test(id="t")
    for name in ("admin", "murphy", "Admin", "аdmin", "admin\n", "a b", "", "x" * 65):
        assert get_error_pointers(create_key(api, name, expect=422)) == ["/name"]
    assert get_error_pointers(create_key(api, role="root", expect=422)) == ["/role"]
    assert get_error_pointers(create_key(api, tests=[], expect=422)) == ["/tests"]
    assert get_error_pointers(create_key(api, tests=["t", "absent"], expect=404)) == ["/tests/1"]
    assert api.get_all_pages("/v1/keys", "keys") == []
    assert create_key(api, "admin-2", tests=["t", "t"])["tests"] == ["t"]


def test_only_one_concurrent_creation_gets_a_key_name(api):
    responses = run_in_parallel(lambda _: create_key(api, expect=(201, 409)), range(6))
    assert sum("secret" in response for response in responses) == 1


def list_flag_keys(api, **context):
    response = api.post("/ofrep/v1/evaluate/flags", {"context": {"targetingKey": "u", **context}})
    return [flag["key"] for flag in response["flags"]]


def test_a_limited_key_lists_its_tests_and_does_not_follow_an_id(api):
    ids = ["mine", "other", "also-mine"]
    for test_id in ids:
        api.create_test(id=test_id).next(unit="u")
    site = api.use_new_key("site", "runner", tests=["mine", "also-mine"])
    assert [item["id"] for item in site.get_all_pages("/v1/tests", "tests", 1)] == [
        "also-mine",
        "mine",
    ]
    assert list_flag_keys(site) == list_flag_keys(site, flags=ids) == ["mine", "also-mine"]
    # The response does not reveal whether a test outside the key's grant exists.
    for hidden_id in ("other", "absent"):
        assert list_flag_keys(site, flags=[hidden_id]) == ["mine", "also-mine"]
        assert list_flag_keys(site, flags=[hidden_id, "mine"]) == ["mine"]
    assert site.get("/v1/tests/other", expect=403) == site.get("/v1/tests/absent", expect=403)

    for test_id in ("mine", "also-mine"):
        api.request("DELETE", f"/v1/tests/{test_id}", expect=204)
        api.create_test(id=test_id).next(unit="u")
        site.get_handle(test_id).post("next", expect=403)
    assert (
        site.get_all_pages("/v1/tests", "tests")
        == list_flag_keys(site)
        == list_flag_keys(site, flags=ids)
        == []
    )
    assert api.get("/v1/keys")["keys"][0]["tests"] == []


@pytest.mark.parametrize("role", ["admin", "analyst"])
def test_only_an_admin_exports_the_seed(api, role):
    test = api.create_test(seed=987654321012)
    reader = api.use_new_key("reader", role, tests=[test.id]).get_handle(test.id)
    export = reader.get("export?format=jsonl")
    assert ("987654321012" in export) == (role == "admin")
    others = [reader.get_status(), reader.get_log(), reader.get("export?format=csv")]
    assert "987654321012" not in json.dumps(others)


def test_a_named_key_costs_one_query_while_it_is_cached(api, store, monkeypatch):
    monkeypatch.setattr(keys, "CACHE_TTL_SECONDS", 600)
    test = api.create_test()
    limited = api.use_new_key("site", "runner", tests=[test.id]).get_handle(test.id)
    test.next()
    test.next()
    statements = []
    sa.event.listen(
        store.database.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    test.next()
    baseline_count = len(statements)
    limited.next()
    limited.next()
    assert len(statements) == 3 * baseline_count + 1


def test_cached_access_has_expired_on_all_workers_after_revocation(api, open_store, monkeypatch):
    monkeypatch.setattr(keys, "CACHE_TTL_SECONDS", 0.5)
    api.create_test(id="t")
    limited, unlimited = (
        Api.from_store(open_store()).use_new_key(name, "runner", **scope).get_handle("t")
        for name, scope in {"limited": {"tests": ["t"]}, "unlimited": {}}.items()
    )
    unlimited.next()
    api.post("/v1/keys/unlimited/revoke")
    unlimited.post("next", expect=401)
    limited.next()
    api.request("DELETE", "/v1/tests/t", expect=204)
    api.create_test(id="t")
    limited.post("next", expect=403)
