"""What the database's files and backups hold: no webhook secret, and no deleted data."""

import lzma
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from click.testing import CliRunner
from standardwebhooks.webhooks import Webhook

from murphy.cli import main
from murphy.cli.local_server import run_local_server
from murphy.store import erasure
from murphy.store.backups import create_backup, restore_backup
from murphy.store.database import SqliteDatabase, open_database
from murphy.store.tables import erasures
from tests.server.support import build_serve_command
from tests.support.client import ENDLESS, Api
from tests.support.receiver import run_receiver, wait_until

RELEASE_DIRECTORY = Path(__file__).parents[1] / "golden/data/0.1.0"
MARKER = "confidential"
# Tables, TOAST tables and indexes.
READ_RELATION_FILES = """
SELECT pg_read_binary_file(pg_relation_filepath(oid), 0, pg_relation_size(oid), true)
FROM pg_class WHERE oid >= 16384
"""


@pytest.fixture
def receiver():
    with run_receiver() as server:
        yield server


@contextmanager
def run_server(location, key="first", receiver=None):
    command = build_serve_command(store__erasure__DELAY_SECONDS=0)
    hosts = [receiver.host] if receiver else []
    with (
        run_local_server(location, key=key, command=command, webhook_hosts=hosts) as server,
        server.create_client() as client,
    ):
        yield Api.from_http_client(client)


def read_files(location):
    """Not for an open SQLite database of this process: closing a file drops its POSIX locks."""
    with closing(open_database(location)) as database:
        if isinstance(database, SqliteDatabase):
            paths = database.path.parent.glob(f"{database.path.name}*")
            return b"".join(path.read_bytes() for path in paths if path.suffix != ".db-shm")
        with database.open_connection() as connection:
            connection.exec_driver_sql("CHECKPOINT")
            return b"".join(filter(None, connection.scalars(sa.text(READ_RELATION_FILES))))


def execute_sql(location, statement):
    with closing(open_database(location)) as database, database.begin_write() as connection:
        result = connection.exec_driver_sql(statement)
        return result.scalars().all() if result.returns_rows else None


def wait_for_erasure(location):
    wait_until(lambda: not execute_sql(location, "SELECT pk FROM erasures"))


def create_interleaved_tests(api):
    """Returns a test whose rows hold `MARKER`, and share pages with those of two others."""
    names = ("before", MARKER, "after")
    tests = [api.create_test(id=name, **ENDLESS) for name in names]
    for batch in range(10):
        for test in tests:
            units = [f"{test.id}-{index}-{batch}" for index in range(50)]
            test.post("assignments", {"units": units}, key=units[0])
            test.report([{"unit": unit, "value": 1} for unit in units])
    return tests[1]


def list_webhooks(api):
    return api.get_all_pages("/v1/webhooks", "webhooks")


def test_a_deleted_test_and_webhook_are_erased_from_the_files(location):
    with run_server(location) as api:
        test = create_interleaved_tests(api)
        webhook = api.post("/v1/webhooks", {"url": f"https://hooks.example/{MARKER}"}, expect=201)
        log = api.get_handle("after").get_log()
        assert MARKER.encode() in read_files(location)
        api.request("DELETE", test.path, expect=204)
        wait_for_erasure(location)
        assert f"{MARKER}-".encode() not in read_files(location)
        api.request("DELETE", f"/v1/webhooks/{webhook['id']}", expect=204)
        wait_for_erasure(location)
        assert MARKER.encode() not in read_files(location)
        assert api.get_handle("after").get_log() == log


def test_an_erasure_is_retried_after_a_long_read(api, store, location, clock):
    def run_erasures(delay):
        clock.now += delay
        erasure.run_due_erasures(store.database, clock.now)
        with store.database.open_connection() as connection:
            return len(connection.execute(erasures.select()).all())

    test = api.create_test(id=MARKER)
    with closing(open_database(location)) as other, other.open_connection() as reader:
        is_postgresql = "://" in location
        reader.exec_driver_sql(
            "BEGIN ISOLATION LEVEL REPEATABLE READ" if is_postgresql else "BEGIN"
        )
        reader.exec_driver_sql("SELECT * FROM alembic_version").all()
        api.request("DELETE", test.path, expect=204)
        assert run_erasures(erasure.DELAY_SECONDS) == 1
    assert run_erasures(erasure.RETRY_SECONDS) == 0
    assert MARKER.encode() not in read_files(location)


def test_a_large_database_is_rewritten_only_by_compact(api, store, location):
    test = create_interleaved_tests(api)
    api.request("DELETE", test.path, expect=204)
    assert erasure.erase_deleted_rows(store.database, max_rewrite_bytes=0)
    store.close()
    if "://" not in location:
        assert read_files(location).count(MARKER.encode()) < 100  # of over 2,000
    result = CliRunner().invoke(main, ["compact", "--database", location])
    assert result.exit_code == 0, result.output
    assert MARKER.encode() not in read_files(location)


def test_secrets_are_encrypted_and_survive_replacing_the_admin_key(
    location, receiver, tmp_path, monkeypatch
):
    with run_server(location) as api:
        secret = api.post("/v1/webhooks", {"url": receiver.url}, expect=201)["secret"]
        api.create_test().post("stop")
        create_backup(location, tmp_path / "backup")
    for content in (read_files(location), (tmp_path / "backup").read_bytes()):
        assert receiver.url.encode() in content
        assert secret.removeprefix("whsec_").encode() not in content
    with run_server(location, "second", receiver) as api:
        (webhook,) = list_webhooks(api)
        assert (webhook["suspension"], webhook["pending"]) == ("secret_unreadable", 1)
    with monkeypatch.context() as patch:
        patch.setenv("MURPHY_PREVIOUS_ADMIN_KEY", "first")
        with run_server(location, "second") as api:
            api.use_key("first").get("/v1/tests", expect=401)
    with run_server(location, "second", receiver):
        wait_until(lambda: receiver.received)
    assert Webhook(secret).verify(*receiver.received[0])


def test_a_restore_without_the_admin_key_loses_no_message(
    api, location, receiver, create_database, tmp_path
):
    path = "/v1/webhooks/" + api.post("/v1/webhooks", {"url": receiver.url}, expect=201)["id"]
    api.create_test().post("stop")
    create_backup(location, tmp_path / "backup")
    restore_backup(tmp_path / "backup", target := create_database("sqlite"))
    # The fixture's clock may be ahead of the server's.
    execute_sql(target, "UPDATE webhook_messages SET due_at = 1")
    with run_server(target, "another", receiver) as restored:
        assert "rotate-secret" in restored.post(f"{path}/adopt", expect=409)["detail"]
        rotated = restored.post(f"{path}/rotate-secret", expect=201)
        assert (rotated["suspension"], rotated["pending"]) == ("restored", 1)
        restored.post(f"{path}/adopt")
        wait_until(lambda: receiver.received)
    assert Webhook(rotated["secret"]).verify(*receiver.received[0])


def load_release_database(location):
    if "://" in location:
        url = sa.make_url(location).set(drivername="postgresql", query={})
        with psycopg.connect(url.render_as_string(hide_password=False)) as connection:
            connection.execute(
                lzma.decompress((RELEASE_DIRECTORY / "postgresql.sql.xz").read_bytes())
            )
    else:
        Path(location).write_bytes(
            lzma.decompress((RELEASE_DIRECTORY / "sqlite.db.xz").read_bytes())
        )


def test_the_upgrade_encrypts_secrets_and_erases_their_plaintext(location, receiver):
    load_release_database(location)
    execute_sql(location, f"UPDATE webhooks SET url = '{receiver.url}'")
    execute_sql(location, "UPDATE webhook_messages SET due_at = 1")
    secret, _ = execute_sql(location, "SELECT secret FROM webhooks ORDER BY pk")
    assert secret.encode() in read_files(location)
    with run_server(location, receiver=receiver) as api:
        wait_until(lambda: list_webhooks(api)[0]["delivered"] == 32)
        wait_for_erasure(location)
        assert b"whsec_" not in read_files(location)
        # Either the server's key or this one created the webhooks.
        api.post("/v1/keys/the-runner/revoke")
        assert {each["suspension"] for each in list_webhooks(api)} == {None}
        api.post("/v1/keys/the-admin/revoke")
        assert {each["suspension"] for each in list_webhooks(api)} == {"owner_revoked"}
    assert all(Webhook(secret).verify(*request) for request in receiver.received)


def test_the_upgrade_suspends_webhooks_that_a_revoked_key_may_have_created(location, serve):
    load_release_database(location)
    execute_sql(location, "UPDATE keys SET revoked_at = created_at + 1 WHERE name = 'the-admin'")
    assert [each["suspension"] for each in list_webhooks(serve(location))] == [
        "owner_revoked",
        None,
    ]
