"""Every change to a test: lock it, run the engine, write in bulk, commit."""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from threading import Event

import sqlalchemy as sa

from murphy.design import list_differences
from murphy.engine.apply import Result, apply_commands
from murphy.engine.commands import Command, Note, ReportAndAssign
from murphy.engine.definition import Definition
from murphy.engine.repository import Changes
from murphy.engine.state import LiveTest
from murphy.errors import ConflictError, NotFoundError, RequestError
from murphy.json_values import Json
from murphy.procedures.registry import load_design
from murphy.store import saving
from murphy.store.database import Clock, Database
from murphy.store.design_cache import DesignCache, find_design_row, find_test
from murphy.store.erasure import request_erasure
from murphy.store.group_commit import CollectCommands, GroupCommit
from murphy.store.locks import TestLocks, suppress_lock_timeout
from murphy.store.outbox import EVENT_TYPES, enqueue_messages
from murphy.store.repeated_creation import check_read_only_repeat
from murphy.store.repository import SqlRepository
from murphy.store.saving import SavedRows, StaleStateError
from murphy.store.serialization import TestRow, serialize_state
from murphy.store.state_cache import StateCache
from murphy.store.tables import PER_TEST_TABLES, designs, tests

# A larger group shares the lock's cost, and wastes more if another worker has written meanwhile.
_MAX_OPTIMISTIC_SIZE = 6

type Commands = Sequence[Command]


class Writer:
    def __init__(self, database: Database, design_cache: DesignCache, clock: Clock) -> None:
        self._database = database
        self._design_cache = design_cache
        self._clock = clock
        self._state_cache = StateCache()
        self._locks = TestLocks(database)
        self.submit_command = GroupCommit(self._run_transaction).submit_command
        # Set once a transaction that left a review due has committed.
        self.review_due = Event()

    def _run_transaction(self, test_id: str, collect: CollectCommands) -> list[Result]:
        committed = None
        with suppress_lock_timeout():
            committed = self._try_optimistic_write(test_id, collect)
        if committed is None:
            with self._locks.lock_test(test_id) as (connection, test):
                committed = test, *self.apply_and_save(connection, test, collect())
        test, results, saved = committed
        self._state_cache.record_commit(test, saved)
        self._signal_due_review(saved)
        return results

    def _try_optimistic_write(
        self, test_id: str, collect: CollectCommands
    ) -> tuple[TestRow, list[Result], SavedRows] | None:
        """Start from the cached rows, without locking or reading the test. None means retry."""
        cached = self._state_cache.get_entry(test_id)
        if not (cached and cached.is_sole_writer):
            return None
        test, commands = cached.test, collect()
        if sum(command.size for command in commands) > _MAX_OPTIMISTIC_SIZE:
            return None
        # A receipt alone changes no hash, so only its primary key detects a concurrent write.
        conflicts = StaleStateError, sa.exc.IntegrityError
        with suppress(*conflicts), self._database.begin_optimistic_write() as connection:
            try:
                now = self._clock()
                live, results, changes = self._run_engine(connection, test, commands, now, True)
            except sa.exc.SQLAlchemyError:
                raise
            except Exception:
                # It may have read rows newer than its state. A real error recurs under the lock.
                return None
            if changes.allocations or any(each.kind in EVENT_TYPES for each in changes.entries):
                return None  # `save_changes` does not write these
            if not (changes.entries or changes.receipts):
                saving.check_unchanged(connection, test)
            return test, results, saving.save_changes(connection, test, live, changes)
        return None

    def _run_engine(
        self, connection: sa.Connection, test: TestRow, commands: Commands, now: float, last: bool
    ) -> tuple[LiveTest, list[Result], Changes]:
        live = self._design_cache.load_test(connection, test)
        cached = self._state_cache.get_valid_entry(test)
        repository = SqlRepository(connection, test.pk, cached.assignments if cached else {})
        upgrade_to = None if live.state.status == "stopped" else live.definition.fixed_version
        return live, *apply_commands(live, repository, commands, now, last, upgrade_to)

    def apply_and_save(
        self,
        connection: sa.Connection,
        test: TestRow,
        commands: Commands,
        now: float | None = None,
        last: bool = True,
    ) -> tuple[list[Result], SavedRows]:
        """Under the test's lock."""
        now = now or self._clock()
        live, results, changes = self._run_engine(connection, test, commands, now, last)
        saved = saving.save_changes(connection, test, live, changes)
        for allocation in changes.allocations:
            saving.save_allocation(connection, test, allocation)
        enqueue_messages(connection, test.pk, changes.entries)
        return results, saved

    def _signal_due_review(self, saved: SavedRows) -> None:
        review_at = saved.state["review_at"]
        if review_at is not None and review_at <= saved.state["updated_at"]:
            self.review_due.set()

    def submit_chunks(self, test_id: str, chunks: Iterable[ReportAndAssign]) -> Json:
        """Apply a report too large for memory in one transaction, evaluated only at its end."""
        counts = Counter(accepted=0, duplicates=0, late=0)
        with self._locks.lock_test(test_id) as (connection, _):
            # All chunks get one timestamp, however long this takes.
            now = self._clock()

            def apply_chunk(chunk: ReportAndAssign, last: bool) -> tuple[Json, SavedRows]:
                test = find_test(connection, test_id)
                (result,), saved = self.apply_and_save(connection, test, [chunk], now, last)
                if isinstance(result, RequestError):
                    raise result
                return result, saved

            for chunk in chunks:
                response, _ = apply_chunk(chunk, last=False)
                counts.update({name: response[name] for name in counts})
            response, saved = apply_chunk(ReportAndAssign(), last=True)
        self._signal_due_review(saved)
        return response | counts

    def create_test(
        self, test_id: str, design: Json, seed: int | None, by: str, may_update: bool = True
    ) -> bool:
        """Returns whether the test is new. Repeating a design only updates its labels."""
        secret = str(secrets.randbits(128) if seed is None else seed)
        definition = Definition(design, secret, secrets.token_hex(4))
        while True:
            with suppress(NotFoundError), self._locks.lock_test(test_id) as (connection, test):
                if not may_update:
                    check_read_only_repeat(find_design_row(connection, test).design, design, seed)
                self._handle_repeated_creation(connection, test, design, seed, by)
                return False
            try:
                with self._database.begin_write() as connection:
                    saved = self._insert_test(connection, test_id, definition, secret, by)
            except _ConcurrentCreationError:
                continue
            self._signal_due_review(saved)
            return True

    def _insert_test(
        self, connection: sa.Connection, test_id: str, definition: Definition, seed: str, by: str
    ) -> SavedRows:
        now = self._clock()
        row = {"id": test_id, "token": definition.token, "created_at": now}
        try:
            connection.execute(
                tests.insert(), row | serialize_state(LiveTest.create_empty(definition, now))
            )
        except sa.exc.IntegrityError:
            raise _ConcurrentCreationError from None
        test = find_test(connection, test_id)
        created = {"design": definition.document, "rule_version": definition.version}
        summary = definition.hypotheses.describe_question()
        row = {"test": test.pk, "seed": seed, "summary": summary, **created}
        connection.execute(designs.insert(), row)
        note = Note(by=by, kind="created", data=created)
        return self.apply_and_save(connection, test, [note])[1]

    def _handle_repeated_creation(
        self, connection: sa.Connection, test: TestRow, design: Json, seed: int | None, by: str
    ) -> None:
        stored = find_design_row(connection, test)
        differing = list_differences(load_design(stored.design), load_design(design))
        if seed is not None and str(seed) != stored.seed:
            differing.append("seed")
        if differing:
            raise ConflictError(
                f"A test with this id exists, and differs in {' and '.join(differing)}. "
                "A design cannot change: use a new id.",
                [differing[0]],
            )
        sent = {arm["id"]: arm for arm in design["arms"]}
        arms = [
            arm | {"label": new["label"]} if "label" in (new := sent[arm["id"]]) else arm
            for arm in stored.design["arms"]
        ]
        labels = {
            new["id"]: new["label"]
            for old, new in zip(stored.design["arms"], arms, strict=True)
            if old != new
        }
        if labels:
            update = designs.update().where(designs.c.test == test.pk)
            connection.execute(update, {"design": stored.design | {"arms": arms}})
            note = Note(by=by, kind="relabelled", data={"labels": labels})
            self.apply_and_save(connection, test, [note])

    def delete_test(self, test_id: str) -> None:
        with self._locks.lock_test(test_id) as (connection, test):
            saving.check_unchanged(connection, test)
            connection.execute(tests.delete().where(tests.c.pk == test.pk))
            for table in PER_TEST_TABLES:
                connection.execute(table.delete().where(table.c.test == test.pk))
            request_erasure(connection, self._clock())


class _ConcurrentCreationError(Exception):
    """Another transaction took the id between the lookup and the insert."""
