"""Keeping ids and versions issued after a backup distinct from those issued after a restore."""

import secrets

import sqlalchemy as sa

from murphy import log_messages
from murphy.engine.commands import ChangeStatus, Command, Note
from murphy.engine.definition import append_token
from murphy.engine.policies.allocation import AllocationState
from murphy.store.database import Clock, Database
from murphy.store.design_cache import DesignCache, find_test
from murphy.store.tables import tests
from murphy.store.writer import Writer

# Far more versions than a test publishes. Random too, since one backup may be restored twice.
_SKIPPED_VERSIONS = range(10**4, 10**6)


def mark_tests_restored(database: Database, connection: sa.Connection, clock: Clock) -> None:
    """In the restore's own transaction. A stopped test issues no more ids."""
    design_cache = DesignCache()
    writer = Writer(database, design_cache, clock)
    not_stopped = sa.select(tests.c.id).where(tests.c.status != "stopped")
    for test_id in connection.scalars(not_stopped).all():
        test = find_test(connection, test_id)
        live, skipped = design_cache.load_test(connection, test), secrets.choice(_SKIPPED_VERSIONS)
        data = {"skipped_versions": skipped} if AllocationState in live.state.parts else {}
        commands: list[Command] = [Note(kind="restored", data=data)]
        if live.design.is_guarded:
            # The safety rules may have lost the toxicities that closed a dose.
            commands.append(ChangeStatus(action="pause", reason=log_messages.PAUSED_BY_RESTORE))
        writer.apply_and_save(connection, test, commands)
        token = append_token(test.token, live.state.last_position + 1)
        connection.execute(tests.update().where(tests.c.pk == test.pk).values(token=token))
