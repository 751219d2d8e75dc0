"""Reads, which wait for no lock and change nothing."""

import json
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache, cached

from murphy.engine.assignments import describe_assignment
from murphy.engine.policies.allocation import describe_allocation
from murphy.engine.policies.cohort.patient_registry import PatientRegistry
from murphy.engine.state import LiveTest
from murphy.engine.status import build_status
from murphy.engine.upgrade import needs_recheck, preview_upgrade
from murphy.errors import NotFoundError
from murphy.json_values import Json, format_timestamp
from murphy.store.database import Database
from murphy.store.design_cache import DesignCache, find_design_row, find_test
from murphy.store.pagination import build_page
from murphy.store.repository import ASSIGNMENTS, SqlRepository
from murphy.store.sample import sample_log
from murphy.store.serialization import TestRow, deserialize_assignment
from murphy.store.tables import IS_OPEN, assignments, designs, log, tests

type Decode = Callable[[str], Any]

_LIST_COLUMNS = ("id", "status", "archived", "progress", "decision", "open_assignments")
# Not a join, which when planned for few tests reads every design for each test.
_SUMMARY = sa.select(designs.c.summary).where(designs.c.test == tests.c.pk).label("summary")
_ENTRIES = sa.select(
    *log.c["seq", "at", "key_name", "kind"],
    sa.cast(log.c.data, sa.Text),
    *log.c["first_seq", "request", "hash"],
)
_LATEST_ENTRY_COUNT = 12
# A transaction that holds a test's lock expires its windows too.
_DUE_AND_UNLOCKED = (
    sa.select(tests.c.pk)
    .where(tests.c.id == sa.bindparam("id"), tests.c.due_at <= sa.bindparam("now"))
    .with_for_update(read=True, skip_locked=True)
)


def _has_status(status: str) -> sa.ColumnElement[bool]:
    # A literal in the SQL, so that a rare status gets its own query plan.
    return tests.c.status == sa.literal(status, literal_execute=True)


def _format_test(row: Any) -> Json:
    return {name: getattr(row, name) for name in (*_LIST_COLUMNS, "summary")} | {
        "observations": int(row.observations),
        "created_at": format_timestamp(row.created_at),
    }


def _format_entry(row: Any, decode: Decode = json.loads) -> Json:
    seq, at, by, kind, data, transaction, request, digest = row
    entry = {"seq": seq, "at": format_timestamp(at), "by": by, "kind": kind, "data": decode(data)}
    return entry | {"transaction": transaction, "request": request, "hash": digest}


@cached(LRUCache(256), lambda _, test, __: (test.token, test.log_hash), Lock())
def _preview_upgrade(connection: sa.Connection, test: TestRow, live: LiveTest) -> LiveTest:
    """It reads every row of the test."""
    return preview_upgrade(live, SqlRepository(connection, test.pk, {}))


class Reader:
    def __init__(self, database: Database, design_cache: DesignCache) -> None:
        self._database = database
        self._design_cache = design_cache

    def get_status(self, test_id: str) -> Json:
        with self._database.open_connection() as connection:
            test = find_test(connection, test_id)
            live = self._design_cache.load_test(connection, test)
            document = find_design_row(connection, test).design
            shown = _preview_upgrade(connection, test, live) if needs_recheck(live) else live
        status = build_status(shown, document) | {"rule_version": live.definition.version}
        return {"id": test_id, **status, "created_at": format_timestamp(test.created_at)}

    def get_allocation(self, test_id: str) -> Json:
        with self._database.open_connection() as connection:
            live = self._design_cache.load_test(connection, find_test(connection, test_id))
        return describe_allocation(live)

    def list_tests(
        self,
        limit: int,
        archived: bool,
        cursor: int | None = None,
        status: str | None = None,
        only: Sequence[str] | None = None,
    ) -> Json:
        """Newest first."""
        query = (
            sa.select(*tests.c["pk", "observations", "created_at", *_LIST_COLUMNS], _SUMMARY)
            .where(tests.c.archived == archived)
            .order_by(tests.c.pk.desc())
        )
        if cursor is not None:
            query = query.where(tests.c.pk < cursor)
        if archived:
            # Only stopped tests are archived, and the status has an index.
            query = query.where(_has_status("stopped"))
        if status is not None:
            query = query.where(_has_status(status))
        if only is not None:
            query = query.where(tests.c.id.in_(only))
        with self._database.open_connection() as connection:
            rows = connection.execute(query.limit(limit + 1)).all()
        return build_page("tests", rows, limit, _format_test)

    def list_log_entries(
        self, test_id: str, limit: int, cursor: int = 0, decode: Decode = json.loads
    ) -> Json:
        """`decode` gets each entry's data as the text that was hashed."""
        query = _ENTRIES.order_by(log.c.seq).limit(limit + 1)
        with self._database.open_connection() as connection:
            query = query.where(log.c.test == find_test(connection, test_id).pk, log.c.seq > cursor)
            rows = connection.execute(query).all()
        return build_page("entries", rows, limit, lambda row: _format_entry(row, decode))

    def get_log_sample(self, test_id: str) -> Json:
        query = _ENTRIES.order_by(log.c.seq.desc()).limit(_LATEST_ENTRY_COUNT)
        with self._database.open_connection() as connection:
            test = find_test(connection, test_id).pk
            latest = connection.execute(query.where(log.c.test == test)).all()
            if not latest:
                raise NotFoundError("This test has just been deleted.")
            sample = sample_log(connection, test, latest[0].seq)
        return sample | {"latest": list(map(_format_entry, latest))}

    def list_assignments(self, test_id: str, limit: int, only_open: bool, cursor: int = 0) -> Json:
        condition = sa.text(IS_OPEN) if only_open else assignments.c.state != "group"
        query = ASSIGNMENTS.where(condition, assignments.c.position > cursor).order_by("position")
        with self._database.open_connection() as connection:
            test = find_test(connection, test_id)
            live = self._design_cache.load_test(connection, test)
            if live.policy.width > 1:
                # Only the first of an assignment's positions.
                query = query.where(assignments.c.arm == 0)
            rows = connection.execute(query.limit(limit + 1), {"test": test.pk}).all()
        return build_page(
            "assignments",
            rows,
            limit,
            lambda row: describe_assignment(live, deserialize_assignment(row)),
        )

    def get_unit(self, test_id: str, unit: str) -> Json:
        with self._database.open_connection() as connection:
            test = find_test(connection, test_id)
            for assignment in SqlRepository(connection, test.pk, {}).find_by_units([unit]):
                live = self._design_cache.load_test(connection, test)
                response = describe_assignment(live, assignment)
                if live.design.is_guarded:
                    closed_arms = PatientRegistry(live).get_closed_arms()
                    response["arm_closed"] = assignment.arm in closed_arms
                return response
        raise NotFoundError("This unit has no assignment in this test.")

    def list_due_expiries(self, now: float, limit: int) -> Sequence[str]:
        """The tests with a window or a minimum duration that has elapsed."""
        return self._list_due_tests(tests.c.due_at, now, limit)

    def is_due_and_unlocked(self, test_id: str, now: float) -> bool:
        with self._database.open_connection() as connection:
            return connection.scalar(_DUE_AND_UNLOCKED, {"id": test_id, "now": now}) is not None

    def list_due_reviews(self, now: float, limit: int) -> Sequence[str]:
        return self._list_due_tests(tests.c.review_at, now, limit)

    def _list_due_tests(self, due_at: sa.Column[float], now: float, limit: int) -> Sequence[str]:
        query = sa.select(tests.c.id).where(due_at <= now).order_by(due_at)
        with self._database.open_connection() as connection:
            return connection.scalars(query.limit(limit)).all()
