"""Tests seen as feature flags: the arm to show a unit."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from murphy.engine.assignments import get_fallback_arm
from murphy.engine.commands import ReportAndAssign
from murphy.engine.definition import Definition
from murphy.errors import ConflictError, NotFoundError
from murphy.store.database import Database
from murphy.store.design_cache import DesignCache
from murphy.store.serialization import TestRow, deserialize_state
from murphy.store.tables import assignments, tests
from murphy.store.writer import Writer

MAX_FLAGS = 500


class FlagEvaluation(NamedTuple):
    test_id: str
    status: str
    arm: str
    payload: Any
    assignment: str | None


def _select_with_assignment(unit: str) -> sa.Select[Any]:
    matches_unit = (assignments.c.test == tests.c.pk) & (assignments.c.unit == unit)
    query = sa.select(tests, *assignments.c["position", "arm"])
    return query.outerjoin_from(tests, assignments, matches_unit)


def _evaluate_from_row(definition: Definition, test: TestRow) -> FlagEvaluation | None:
    """What `next` would return for the unit, without enrolling it."""
    assigned = definition.serves_known_units(test.status) and test.position is not None
    arm = (
        definition.arms[test.arm]
        if assigned
        else get_fallback_arm(deserialize_state(definition, test))
    )
    if arm is None:
        return None
    assignment = definition.format_assignment_id(test.position) if assigned else None
    return FlagEvaluation(test.id, test.status, arm, definition.get_payload(arm), assignment)


def _is_flag(definition: Definition) -> bool:
    # A flag is served from a read, which would bypass a dose trial's safety rules.
    is_plain = (
        not definition.design.safety and definition.policies.assignment.get_arm_id(0) is not None
    )
    return is_plain and definition.design.assigned_by != "caller"


class Flags:
    def __init__(self, database: Database, design_cache: DesignCache, writer: Writer) -> None:
        self._database = database
        self._design_cache = design_cache
        self._writer = writer

    def evaluate_flag(self, test_id: str, unit: str, by: str) -> FlagEvaluation:
        """Enrols a new unit of a running test, which is the only case that writes."""
        query = _select_with_assignment(unit).where(tests.c.id == test_id)
        with self._database.open_connection() as connection:
            test = connection.execute(query).first()
            definition = test and self._design_cache.get_definition(connection, test)
        if not test or not definition:
            raise NotFoundError("There is no test with this id.")
        if not _is_flag(definition):
            raise ConflictError(
                "This test is no flag: it has searches or doses, or its caller assigns."
            )
        if test.status != "running" or test.position is not None:
            flag = _evaluate_from_row(definition, test)
        else:
            response = self._writer.submit_command(test_id, ReportAndAssign(units=[unit], by=by))
            (assignment,) = response["assignments"] or [{}]
            arm = assignment.get("arm", response.get("arm"))
            flag = arm and FlagEvaluation(
                test_id, response["status"], arm, response["payload"], assignment.get("id")
            )
        if not flag:
            raise ConflictError(
                "This test is paused, full or stopped, and has no winner or control."
            )
        return flag

    def has_any_test(self, test_ids: Collection[str]) -> bool:
        query = sa.select(tests.c.pk).where(tests.c.id.in_(test_ids)).limit(1)
        with self._database.open_connection() as connection:
            return connection.scalar(query) is not None

    def look_up_flags(self, unit: str, test_ids: Collection[str] | None) -> list[FlagEvaluation]:
        """In the given tests, or all that are not archived. Changes nothing."""
        condition = ~tests.c.archived if test_ids is None else tests.c.id.in_(test_ids)
        candidates = sa.select(tests.c.pk).where(condition)
        with self._database.open_connection() as connection:
            pks = connection.scalars(candidates.limit(MAX_FLAGS + 1)).all()
            if len(pks) > MAX_FLAGS:
                raise ConflictError(
                    f"Over {MAX_FLAGS} tests are not archived. Name some in the context's `flags`."
                )
            flags = []
            query = _select_with_assignment(unit).where(tests.c.pk.in_(pks)).order_by(tests.c.pk)
            for test in connection.execute(query).all():
                try:
                    definition = self._design_cache.get_definition(connection, test)
                except NotFoundError, ConflictError:
                    continue  # deleted meanwhile, or created by a newer release
                if _is_flag(definition) and (flag := _evaluate_from_row(definition, test)):
                    flags.append(flag)
        return flags
