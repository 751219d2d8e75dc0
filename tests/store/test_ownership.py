"""Keys and webhooks are suspended by their owner's revocation, and by a restore."""

import pytest

from murphy.errors import ConflictError
from murphy.store.backups import create_backup, move_database, restore_backup
from tests.support.client import run_in_parallel

WEBHOOK = {"url": "https://hooks.example/"}


def get_suspensions(api, route):
    return [item["suspension"] for item in api.get_all_pages(f"/v1/{route}", route)]


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_restored_keys_work_only_once_confirmed(
    api, location, kind, create_database, serve, tmp_path
):
    secrets = {
        name: api.post("/v1/keys", {"name": name, "role": "admin"}, expect=201)["secret"]
        for name in ("valid", "revoked-after", "revoked-before")
    }
    api.post("/v1/webhooks", WEBHOOK, expect=201)
    api.post("/v1/keys/revoked-before/revoke")
    create_backup(location, tmp_path / "backup")
    api.post("/v1/keys/revoked-after/revoke")
    restore_backup(tmp_path / "backup", target := create_database(kind))
    restored = serve(target)
    assert get_suspensions(restored, "keys") == ["restored", "restored", None]
    assert get_suspensions(restored, "webhooks") == ["restored"]
    for name, secret in secrets.items():
        restored.use_key(secret).post(f"/v1/keys/{name}/confirm", expect=401)
    restored.post("/v1/keys/valid/confirm")
    restored.post("/v1/keys/revoked-before/confirm", expect=409)
    for name, secret in secrets.items():
        restored.use_key(secret).get("/v1/tests", expect=200 if name == "valid" else 401)


def test_a_move_suspends_nothing(api, location, create_database, serve):
    api.use_new_key("alice", "admin").post("/v1/webhooks", WEBHOOK, expect=201)
    move_database(location, target := create_database("sqlite"))
    moved = serve(target)
    assert get_suspensions(moved, "keys") == get_suspensions(moved, "webhooks") == [None]


def test_revocation_suspends_what_a_key_owns_transitively(api):
    alice = api.use_new_key("alice", "admin")
    child, confirmed = alice.use_new_key("child", "admin"), alice.use_new_key("confirmed", "admin")
    grandchild = child.use_new_key("grandchild", "runner")
    for owner in (alice, child, confirmed, api):
        owner.post("/v1/webhooks", WEBHOOK, expect=201)
    api.post("/v1/keys/confirmed/confirm")
    grandchild.get("/v1/tests")
    api.post("/v1/keys/alice/revoke")
    assert get_suspensions(api, "webhooks") == ["owner_revoked", "owner_revoked", None, None]
    for caller, status in [(child, 401), (grandchild, 401), (confirmed, 200)]:
        caller.get("/v1/tests", expect=status)
    assert confirmed.post("/v1/keys/grandchild/confirm")["owner"] == "confirmed"
    api.post("/v1/keys/alice/revoke")
    assert get_suspensions(api, "keys") == [None, "owner_revoked", None, None]


def test_a_key_can_replace_its_creator_but_not_become_its_own_owner(api):
    new = api.use_new_key("old", "admin").use_new_key("new", "admin")
    child = new.use_new_key("child", "admin")
    for caller in (new, child):
        caller.post("/v1/keys/new/confirm", expect=409)
    new.post("/v1/keys/old/revoke")
    assert get_suspensions(api, "keys") == [None, None, None]
    api.post("/v1/keys/old/revoke")
    assert get_suspensions(api, "keys") == [None, "owner_revoked", "owner_revoked"]


def test_a_request_concurrent_with_its_keys_revocation_leaves_nothing_active(api, store):
    alice = api.use_new_key("alice", "admin")

    def create_or_revoke(index):
        if index == 4:
            api.post("/v1/keys/alice/revoke")
        else:
            alice.post("/v1/webhooks", WEBHOOK, expect=(201, 401, 409))

    run_in_parallel(create_or_revoke, range(8))
    assert None not in get_suspensions(api, "webhooks")
    with pytest.raises(ConflictError, match="revoked"):
        store.webhooks.create_webhook("late", WEBHOOK["url"], None, by="alice")
    with pytest.raises(ConflictError, match="revoked"):
        store.keys.create_key("late", "admin", None, by="alice")
