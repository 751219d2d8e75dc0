"""`murphy backup`, `restore` and `move`, and the databases that every command rejects."""

import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count, product
from threading import Event

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from murphy.cli import main
from murphy.store import backups, migrate, table_copy
from murphy.store.database import open_database
from murphy.store.migrate import DatabaseUnusableError, open_migrated_database
from murphy.store.tables import tests
from tests.audit.support import assert_verifies, export_records, on_sqlite
from tests.store.sample_tests import DESIGNS, build_fixture, collect_responses, continue_tests
from tests.support.client import build_design, build_totals
from tests.support.receiver import wait_until
from tests.support.storage import on_postgresql

KINDS = ["sqlite", "postgresql"]
FUTURE_MIGRATION = """
from alembic import op
revision, down_revision = "9999", "{}"
def upgrade():
    op.execute("ALTER TABLE designs ADD COLUMN later TEXT")
    op.execute("UPDATE designs SET later = 'migrated'")
"""


def run_cli(command, argument, database, error_text=None):
    result = CliRunner().invoke(
        main, [command, str(argument), "--database", str(database)], catch_exceptions=False
    )
    assert result.exit_code == (1 if error_text else 0), result.output
    assert (error_text or "") in result.output


def execute_statement(location, statement):
    with closing(open_database(location)) as database, database.begin_write() as connection:
        result = connection.execute(statement)
        return result.all() if result.returns_rows else None


@pytest.fixture(scope="module")
def sample_tests(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample_tests") / "murphy.db"
    return path, build_fixture(path)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "nightly #1.backup"


@pytest.fixture
def backup(api, location, file):
    api.create_test(id="t").assign(3)
    run_cli("backup", file, location)
    return file


@pytest.fixture
def upgrade_release(tmp_path, monkeypatch):
    """Simulates a later release, with one more migration."""

    def install_migration():
        directory = shutil.copytree(migrate.MIGRATIONS, tmp_path / "migrations")
        newest = max(path.name[:4] for path in directory.glob("versions/*.py"))
        (directory / "versions/9999_later.py").write_text(FUTURE_MIGRATION.format(newest))
        monkeypatch.setattr(migrate, "MIGRATIONS", directory)

    return install_migration


@pytest.mark.parametrize(("origin", "kind"), list(product(KINDS, KINDS)))
def test_a_backup_during_writes_restores_a_consistent_snapshot(
    origin, kind, sample_tests, file, tmp_path, create_database, serve, clock, monkeypatch
):
    (path, expected), source, target = sample_tests, create_database(origin), create_database(kind)
    clock.now = expected["now"]
    run_cli("move", source, shutil.copy(path, tmp_path / "start.db"))
    live, insert = serve(source), table_copy._insert_rows
    exports = {name: export_records(live.get_handle(name)) for name in DESIGNS}

    def write_then_insert(*arguments):
        live.get_handle("caller-best").report(build_totals("a", 1, 1))
        live.get_handle("bernoulli").next()
        insert(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(table_copy, "_insert_rows", write_then_insert)
        run_cli("backup", file, source)
    assert export_records(live.get_handle("bernoulli")) != exports["bernoulli"]
    assert file.stat().st_mode & 0o777 == 0o600
    backups.restore_backup(file, target, clock)

    api = serve(target)
    for name in ("the-analyst", "the-runner"):
        api.post(f"/v1/keys/{name}/confirm")
    actual = collect_responses(api, expected["kept"])
    for name, (_, *entries) in exports.items():
        log, before = export_records(api.get_handle(name))[1:], expected["answers"]["tests"][name]
        assert log[: len(entries)] == entries
        if before["status"] != "stopped":
            assert log[len(entries)]["kind"] == "restored"
            assert actual["tests"][name]["status"] == (
                "paused" if "trial" in before else before["status"]
            )
            actual["tests"][name] |= {each: before[each] for each in ("status", "log_hash")}
    assert actual == expected["answers"]
    assert continue_tests(api) == expected["carried_on"]
    for name in ("poisson", "bucketed", "searches", "guarded-beats"):
        assert_verifies(api.get_handle(name), "restored")
    api.create_test()
    assert execute_statement(target, sa.select(sa.func.max(tests.c.pk))) == [(len(DESIGNS) + 2,)]


@on_sqlite
def test_ids_and_versions_issued_after_a_backup_are_rejected(
    api, location, file, create_database, serve, clock
):
    test = api.create_test(question={"type": "best_arm", "goal": "max"})
    kept, lost = test.next()["assignment"], []
    backups.create_backup(location, file)
    # The same backup twice, and then a backup of the restored database.
    for backup in (file, file, file.with_name("again")):
        if not backup.exists():
            backups.create_backup(location, backup)
        version = test.get("allocation")["version"]
        test.report([build_totals(arm, 500, 250, allocation=version) for arm in "ab"])
        lost.append((test.next()["assignment"], test.get("allocation")["version"]))
        backups.restore_backup(backup, location := create_database("sqlite"), clock)
        test = serve(location).get_handle(test.id)
        version = test.get("allocation")["version"]
        test.report([build_totals(arm, 500, 250, allocation=version) for arm in "ab"])
        assert test.report_value(test.assign(1), 1)["accepted"] == 1
        for assignment, version in lost:
            test.assert_rejected("outcomes", {"assignment": assignment, "value": 1})
            test.assert_rejected(
                "outcomes", [build_totals(arm, 5, 1, allocation=version) for arm in "ab"]
            )
        assert test.report({"assignment": kept, "value": 1})["late"] == 0
        assert_verifies(test, "restored")


def test_a_move_under_load_loses_no_acknowledged_write(
    location, server, live_api, create_database, serve
):
    target = create_database("sqlite" if "://" in location else "postgresql")
    test, acknowledged, done = (
        live_api.create_test(stopping={"min_observations": 10**9}),
        [],
        Event(),
    )

    def report_until_done(name):
        with server.create_client() as client:
            for step in count():
                outcome = {"arm": "a", "value": 1, "id": f"{name}-{step}"}
                was_done = done.is_set()
                if client.post(f"{test.path}/outcomes", json=outcome).is_success:
                    acknowledged.append(outcome["id"])
                if was_done:
                    return

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(report_until_done, name) for name in range(4)]
        try:
            wait_until(lambda: len(acknowledged) > 20)
            run_cli("move", target, location)
        finally:
            done.set()
    assert [each.result() for each in callers] == [None] * 4
    moved = serve(target).get_handle(test.id)
    assert sorted(entry["data"]["id"] for entry in moved.get_log("outcome")) == sorted(acknowledged)
    assert_verifies(moved)
    with pytest.raises(DatabaseUnusableError, match="retired"):
        open_migrated_database(location)
    for path in ("/health", test.path):
        live_api.get(path, expect=503)


@pytest.mark.parametrize("kind", KINDS)
def test_a_failure_leaves_no_files_and_an_intact_source(
    kind, api, location, backup, create_database, tmp_path, monkeypatch
):
    def raise_disk_full(*_):
        raise OSError("No space left on device")

    target = create_database(kind)
    with monkeypatch.context() as patch:
        patch.setattr(table_copy, "_set_sequence_value", raise_disk_full)
        run_cli("backup", tmp_path / "second", location, error_text="No space")
        run_cli("restore", backup, target, error_text="No space")
        run_cli("move", target, location, error_text="No space")
    assert [each for each in tmp_path.iterdir() if "murphy.db" not in each.name] == [backup]
    assert api.get_handle("t").next()["assignment"]
    run_cli("restore", backup, target)


def test_existing_files_and_databases_are_not_overwritten(api, location, backup):
    api.create_test(id="since")
    saved, conflict_text = backup.read_bytes(), "has tables" if "://" in location else "exists"
    run_cli("backup", backup, location, error_text="exists")
    run_cli("restore", backup, location, error_text=conflict_text)
    run_cli("move", location, location, error_text=conflict_text)
    with pytest.raises(DatabaseUnusableError, match="is a backup"):
        open_migrated_database(str(backup))
    assert backup.read_bytes() == saved
    assert api.get_handle("since").next()["assignment"]


@on_sqlite
def test_a_concurrently_created_file_is_not_overwritten(api, location, file, monkeypatch):
    monkeypatch.setattr(backups, "write_checksum", lambda _: file.write_text("another's"))
    run_cli("backup", file, location, error_text="exists")
    assert file.read_text() == "another's"


@on_sqlite
def test_invalid_paths_are_rejected(location, backup, tmp_path):
    (tmp_path / "crashed.db-wal").touch()
    (tmp_path / "empty.db").touch()
    before = sorted(os.listdir(tmp_path))
    run_cli("backup", tmp_path / "new", tmp_path / "mistyped.db", error_text="no database")
    run_cli("backup", tmp_path / "new", tmp_path / "empty.db", error_text="not a database of")
    run_cli("backup", tmp_path / "absent/new", location, error_text="no directory")
    run_cli("backup", f"{location}-journal", location, error_text="reserves names")
    run_cli("restore", backup, tmp_path / "crashed.db", error_text="crashed.db-wal exists")
    run_cli("restore", tmp_path / "empty.db", tmp_path / "new", error_text="not made by")
    assert sorted(os.listdir(tmp_path)) == before


@on_sqlite
def test_a_corrupted_backup_is_rejected(backup, tmp_path):
    content, target = backup.read_bytes(), tmp_path / "new.db"
    assert b"bernoulli" in content
    for damaged in (content[:-4096], content[:80], content.replace(b"bernoulli", b"bernoullj", 1)):
        backup.write_bytes(damaged)
        run_cli("restore", backup, target, error_text="checksum")
    assert not target.exists()


@on_sqlite
@pytest.mark.parametrize("kind", KINDS)
def test_an_older_backup_is_migrated_on_restore(kind, backup, create_database, upgrade_release):
    saved, target = backup.read_bytes(), create_database(kind)
    upgrade_release()
    run_cli("restore", backup, target)
    assert execute_statement(target, sa.text("SELECT later FROM designs")) == [("migrated",)]
    assert backup.read_bytes() == saved


def test_an_older_node_stops_writing_at_a_migration(api, location, upgrade_release, monkeypatch):
    test = api.create_test()
    for _ in range(3):
        test.next()
    upgrade_release()
    open_migrated_database(location)
    monkeypatch.undo()
    assert "newer release" in test.post("next", expect=503)["detail"]
    api.request("DELETE", test.path, expect=503)
    api.post("/v1/tests", build_design(), expect=503)
    assert execute_statement(location, sa.text("SELECT open_assignments FROM tests")) == [(3,)]


@on_postgresql
def test_a_write_blocked_by_a_migration_is_not_saved(
    api, store, location, upgrade_release, monkeypatch
):
    test = api.create_test()
    for _ in range(3):
        test.next()
    upgrade_release()
    with ThreadPoolExecutor() as pool:
        with store.database.begin_migration() as connection:
            migrate.upgrade_schema(connection)
            monkeypatch.undo()
            request = pool.submit(test.post, "next", expect=503)
            waiting = sa.text("SELECT 1 FROM pg_locks WHERE NOT granted")
            wait_until(lambda: request.done() or connection.scalar(waiting))
        assert "newer release" in request.result()["detail"]


@on_postgresql
def test_a_migration_waits_for_a_backup(api, store, location, upgrade_release, caplog):
    api.create_test()
    upgrade_release()
    with ThreadPoolExecutor() as pool:
        with store.database.begin_write() as backing_up:
            backing_up.exec_driver_sql("SELECT FROM designs")
            start = pool.submit(open_migrated_database, location)
            wait_until(lambda: "waiting for a backup" in caplog.text)
            backing_up.exec_driver_sql("UPDATE tests SET progress = 0")
        start.result()
    assert execute_statement(location, sa.text("SELECT later FROM designs")) == [("migrated",)]


def test_a_newer_schema_is_rejected(location, file, tmp_path, upgrade_release, monkeypatch):
    upgrade_release()
    open_migrated_database(location)
    run_cli("backup", file, location)
    monkeypatch.undo()
    with pytest.raises(DatabaseUnusableError, match=r"newer release.*9999"):
        open_migrated_database(location)
    new = tmp_path / "new.db"
    for command in [("backup", new, location), ("move", new, location), ("restore", file, new)]:
        run_cli(*command, error_text="newer release")
    assert not new.exists()
    assert execute_statement(location, sa.text("SELECT * FROM alembic_version")) == [("9999",)]


def test_another_programs_database_is_reported_as_such(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")
    with pytest.raises(DatabaseUnusableError, match="another program"):
        open_migrated_database(str(path))
