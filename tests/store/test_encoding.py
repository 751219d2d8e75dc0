"""PostgreSQL's server and client encodings."""

import secrets
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from murphy.store import database
from murphy.store.backups import create_backup, move_database, restore_backup
from murphy.store.migrate import DatabaseUnusableError, open_migrated_database
from murphy.store.store import Store
from tests.support.client import Api
from tests.support.storage import on_postgresql


@pytest.fixture(params=["LATIN1", "SQL_ASCII"])
def non_utf8_location(request, postgres):
    name = f"murphy_test_{secrets.token_hex(6)}"
    options = f"ENCODING '{request.param}' LOCALE 'C' TEMPLATE template0"
    postgres.execute(sa.text(f"CREATE DATABASE {name} {options}"))
    yield postgres.engine.url.set(database=name).render_as_string(hide_password=False)
    postgres.execute(sa.text(f"DROP DATABASE {name} WITH (FORCE)"))


def open_api(stack, location):
    return Api.from_store(stack.enter_context(closing(Store(open_migrated_database(location)))))


def test_another_encoding_is_rejected_by_startup_restore_and_move(non_utf8_location, tmp_path):
    source, backup = str(tmp_path / "murphy.db"), tmp_path / "backup"
    open_migrated_database(source)
    create_backup(source, backup)
    for function, *arguments in [
        (open_migrated_database,),
        (restore_backup, backup),
        (move_database, source),
    ]:
        with pytest.raises(DatabaseUnusableError, match="needs UTF8"):
            function(*arguments, non_utf8_location)


@pytest.mark.parametrize("non_utf8_location", ["LATIN1"], indirect=True)
def test_existing_data_moves_out_of_another_encoding(non_utf8_location, location, monkeypatch):
    with monkeypatch.context() as patch, ExitStack() as stack:
        patch.setattr(database, "_check_encoding", lambda _: None)  # as in release 0.1.0
        assigned = open_api(stack, non_utf8_location).create_test(id="t").next(unit="Zoë")
    move_database(non_utf8_location, location)
    with ExitStack() as stack:
        test = open_api(stack, location).get_handle("t")
        assert test.next(unit="Zoë")["assignment"] == assigned["assignment"]


@on_postgresql
def test_the_client_encoding_of_the_environment_is_ignored(location, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    with ExitStack() as stack:
        test = open_api(stack, location).create_test()
        assert test.next(unit="東京")["assignment"] == test.get("units/東京")["id"]
