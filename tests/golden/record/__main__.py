"""Records a release: `python -m tests.golden.record OUTPUT_DIRECTORY`.

It needs `pg_dump`, and a PostgreSQL server's URL in MURPHY_TEST_POSTGRES.
"""

import copy
import io
import json
import logging
import lzma
import re
import subprocess
import sys
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.golden.adapter import get_package_directory
from tests.golden.databases import Databases
from tests.golden.player import restore_backup, run_command
from tests.golden.record import scripts
from tests.golden.record.designs import GROUPS
from tests.golden.record.recorder import Recorder, build_request
from tests.golden.record.walk import Walk

_WALKS_PER_DESIGN = 2


def write_compressed(path, content):
    path.write_bytes(lzma.compress(content))


def write_cases(output_directory, source, cases):
    content = json.dumps(cases, separators=(",", ":")).encode()
    write_compressed(output_directory / f"cases-{source}.json.xz", content)


@contextmanager
def record_case(cases, name, location, time=None):
    with closing(Recorder(location, name, time)) as recorder:
        yield recorder
    cases[name] = recorder.steps


def record_empty_cases(databases):
    cases, seed = {}, 0
    for group, designs in GROUPS.items():
        for name, design in designs.items():
            with record_case(cases, f"{group}-{name}", databases.create_database()) as recorder:
                keys = scripts.create_keys(recorder)
                for index in range(_WALKS_PER_DESIGN):
                    seed += 1
                    walk = Walk(recorder, f"walk-{index}", design, seed, keys)
                    walk.finish(10 if index else 45)
            seed += 1  # so that neighbouring designs differ in their scenarios
    for name, script in scripts.SCRIPTS.items():
        with record_case(cases, name, databases.create_database()) as recorder:
            script(recorder)
    return cases


def populate_database(databases, directory):
    """Returns the location, the time, the keys' secrets and the walks by group."""
    location, walks, seed = databases.create_database(), {}, 0
    with closing(Recorder(location, "populate")) as recorder:
        keys = scripts.create_keys(recorder)
        recorder.send_request("POST /v1/webhooks", {"url": "https://hooks.example/all"})
        for group, designs in GROUPS.items():
            for name, design in designs.items():
                seed += 1
                walk = Walk(recorder, f"{group}-{name}", design, seed, keys)
                walk.take_random_steps(8, moves_clock=False)
                walks.setdefault(group, []).append(walk)
            if len(walks) % 3 == 0:
                recorder.record_step({"type": "review"})
                recorder.advance_clock(40)
        for group, designs in GROUPS.items():
            seed += 1
            walk = Walk(recorder, f"{group}-decided", next(iter(designs.values())), seed, keys)
            walk.run_to_decision(8)
            walks[group].append(walk)
    # Restoring gives each running test a second token and a `restored` entry.
    backup_path = directory / databases.backend / "earlier.backup"
    backup_path.parent.mkdir()
    run_command("backup", backup_path, "--database", location)
    databases.drop_database(location)
    restore_backup(backup_path, location := databases.create_database())
    with closing(Recorder(location, "restored", recorder.player.now)) as recorder:
        all_walks = [walk for group in walks.values() for walk in group]
        for walk in all_walks:
            walk.recorder = recorder
            walk.run_step(walk.build_post("resume"))
        walks["states"] = scripts.create_stored_states(recorder, keys)
        for walk in all_walks:
            walk.take_random_steps(10, moves_clock=False)
            walk.run_step(walk.build_batch())
    return location, recorder.player.now, keys, walks


def export_tests(location, keys, walks):
    exports = {}
    with closing(Recorder(location, "exports")) as recorder:
        for walk in (walk for group in walks.values() for walk in group):
            for suffix, role in (
                ("jsonl", "admin"),
                ("unseeded.jsonl", "analyst"),
                ("csv", "admin"),
            ):
                request = f"GET {walk.path}/export?format={suffix.split('.')[-1]}"
                response = recorder.player.send_request(request, key=keys[role])
                exports[f"{walk.test_id}.{suffix}"] = response.data
    return exports


def write_exports(path, exports):
    with tarfile.open(path, "w:xz") as archive:
        for name, content in exports.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def dump_postgresql(location):
    """Plain SQL without psql's meta-commands, comments or version-specific settings."""
    options = ["--rows-per-insert=500", "--no-owner", "--no-privileges"]
    dump = subprocess.run(["pg_dump", *options, location], check=True, capture_output=True).stdout
    return re.sub(rb"(?m)^(\\|--|SET (?!client_encoding|standard_conforming)).*\n", b"", dump)


def record_continuations(databases, template, time, walks, is_restored):
    cases = {}
    for group, originals in walks.items():
        with record_case(cases, group, databases.create_database(template), time) as recorder:
            copies = [copy.deepcopy(walk, {id(walk.recorder): recorder}) for walk in originals]
            entry_counts = []
            # First all that needs the stored state before any window ends.
            for walk in copies:
                export = recorder.player.send_request(f"GET {walk.path}/export?format=jsonl")
                entry_counts.append(export.text.count("\n") - 1 - 2 * is_restored)
                walk.run_step(build_request("POST /v1/tests", walk.creation))
                for step in walk.retries[-3:]:
                    walk.run_step(step)
                if is_restored:
                    walk.run_step(walk.build_post("resume"))
                walk.take_random_steps(4, moves_clock=False)
            for walk, entry_count in zip(copies, entry_counts, strict=True):
                if is_restored:
                    walk.run_step(walk.build_report())
                    walk.run_step(walk.build_batch())
                    walk.run_step({"type": "audit", "test": walk.test_id, "skip": entry_count})
                else:
                    walk.finish(8, skipped_entry_count=entry_count)
    if not is_restored:
        with record_case(cases, "creations", databases.create_database(template), time) as recorder:
            for walk in (walk for group in walks.values() for walk in group):
                assert recorder.send_request("POST /v1/tests", walk.creation), walk.test_id
    with record_case(cases, "listings", databases.create_database(template), time) as recorder:
        scripts.read_listings(recorder, originals[0].keys)
    return cases


def record_release(output_directory, directory):
    sqlite, postgresql = Databases("sqlite", directory), Databases("postgresql", directory)
    write_cases(output_directory, "empty", record_empty_cases(sqlite))

    location, time, keys, walks = populate_database(sqlite, directory)
    exports = export_tests(location, keys, walks)
    write_exports(output_directory / "exports.tar.xz", exports)
    write_compressed(output_directory / "sqlite.db.xz", Path(location).read_bytes())
    cases = record_continuations(sqlite, location, time, walks, is_restored=False)
    write_cases(output_directory, "stored", cases)

    backup_path = directory / "murphy.backup"
    run_command("backup", backup_path, "--database", location)
    write_compressed(output_directory / "murphy.backup.xz", backup_path.read_bytes())
    restore_backup(backup_path, location := sqlite.create_database())
    cases = record_continuations(sqlite, location, time, walks, is_restored=True)
    write_cases(output_directory, "backup", cases)

    location, _, keys, walks = populate_database(postgresql, directory)
    try:
        assert export_tests(location, keys, walks) == exports, "The two backends' logs differ."
        write_compressed(output_directory / "postgresql.sql.xz", dump_postgresql(location))
    finally:
        postgresql.drop_database(location)


if __name__ == "__main__":
    print(f"Recording {get_package_directory()}")
    logging.disable()  # the injected review failures
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True)  # fails for a release that is already recorded
    with TemporaryDirectory() as directory:
        record_release(output_directory, Path(directory))
