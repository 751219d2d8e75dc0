"""Temporary databases, and the recorded files that fill them."""

import json
import lzma
import os
import shutil
import tarfile
from contextlib import closing
from functools import cache
from pathlib import Path
from uuid import uuid4

import psycopg
import sqlalchemy as sa

from tests.golden.player import Player, restore_backup, run_command

DATA_DIRECTORY = Path(__file__).with_name("data")
RELEASES = sorted(path.name for path in DATA_DIRECTORY.iterdir())


def read_data(release, name):
    return lzma.decompress((DATA_DIRECTORY / release / name).read_bytes())


@cache
def load_cases(release, source):
    """The steps of each case that starts from the database `source`, by case name."""
    return json.loads(read_data(release, f"cases-{source}.json.xz"))


@cache
def load_exports(release, suffix):
    """The exports by test id. `suffix` is "jsonl", "unseeded.jsonl" or "csv"."""
    with tarfile.open(DATA_DIRECTORY / release / "exports.tar.xz") as archive:
        return {
            member.name.removesuffix(f".{suffix}"): archive.extractfile(member).read().decode()
            for member in archive
            if member.name.partition(".")[2] == suffix
        }


class Databases:
    """Creates SQLite files in `directory`, or PostgreSQL databases if `backend` says so."""

    def __init__(self, backend, directory):
        self.backend = backend
        self._directory = directory
        self._templates = {}

    def _execute_on_server(self, statement):
        with psycopg.connect(os.environ["MURPHY_TEST_POSTGRES"], autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self, template=None):
        """Returns the location of an empty database, or of a copy of the one at `template`."""
        name = f"murphy_test_{uuid4().hex[:12]}"
        if self.backend == "sqlite":
            path = self._directory / f"{name}.db"
            return str(shutil.copy(template, path) if template else path)
        clause = f" TEMPLATE {sa.make_url(template).database}" if template else ""
        self._execute_on_server(f"CREATE DATABASE {name}{clause}")
        url = sa.make_url(os.environ["MURPHY_TEST_POSTGRES"]).set(database=name)
        return url.render_as_string(hide_password=False)

    def drop_database(self, location):
        if self.backend == "sqlite":
            Path(location).unlink(missing_ok=True)
        else:
            self._execute_on_server(f"DROP DATABASE {sa.make_url(location).database} WITH (FORCE)")

    def copy_source(self, release, source):
        if (release, source) not in self._templates:
            location = self._templates[release, source] = self.create_database()
            self._load_source(release, source, location)
            Player(location, source).close()  # migrates once for all the copies
        return self.create_database(self._templates[release, source])

    def _load_source(self, release, source, location):
        def extract_file(name):
            path = self._directory / Path(name).stem
            path.write_bytes(read_data(release, name))
            return path

        if source == "backup":
            restore_backup(extract_file("murphy.backup.xz"), location)
            with closing(Player(location, source)) as player:
                player.end_suspensions()
        elif source == "stored" and self.backend == "postgresql":
            with psycopg.connect(location) as connection:
                connection.execute(read_data(release, "postgresql.sql.xz"))
        elif source != "empty":  # "stored" on SQLite, or "moved"
            path = extract_file("sqlite.db.xz")
            if self.backend == "sqlite":
                path.rename(location)
            else:
                # The rows arrive in their old schema, so PostgreSQL's migrations run on them too.
                run_command("move", location, "--database", path)

    def close(self):
        for location in self._templates.values():
            self.drop_database(location)
