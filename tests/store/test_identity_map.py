"""Reads within a transaction see its uncommitted changes."""

from copy import deepcopy
from dataclasses import astuple, replace

from hypothesis import given, settings
from hypothesis import strategies as st

from murphy.audit.repository import MemoryRepository
from murphy.engine.identity_map import IdentityMap
from murphy.engine.repository import Assignment, Changes

POSITIONS = st.integers(1, 14)
ROWS = st.dictionaries(
    POSITIONS, st.tuples(st.integers(0, 1), st.sampled_from(["open", "settled"])), max_size=14
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(ROWS, ROWS, st.sets(POSITIONS), POSITIONS, POSITIONS, st.sampled_from([None, 0, 1]))
def test_uncommitted_changes_shadow_the_stored_rows(stored, changes, fetched, start, limit, arm):
    def build_assignments(rows):
        return {at: Assignment(at, row[0], 0.0, state=row[1]) for at, row in sorted(rows.items())}

    def to_tuples(assignments):
        return [astuple(each) for each in assignments]

    repository = MemoryRepository()
    repository.save_changes(Changes([], build_assignments(stored).values(), [], {}))
    identity_map = IdentityMap(deepcopy(repository))
    identity_map.load_assignments(fetched - changes.keys(), ())
    for assignment in build_assignments(changes).values():
        identity_map.save_assignment(replace(assignment))

    rows = [each for each in build_assignments(stored | changes).values() if each.position >= start]
    still_open = [each for each in rows if each.state == "open" and arm in (None, each.arm)]
    assert to_tuples(identity_map.list_open(start, limit, arm)) == to_tuples(still_open[:limit])
    in_range = [each for each in rows if each.position < start + limit]
    assert to_tuples(identity_map.iterate_between(start - 1, start + limit)) == to_tuples(in_range)
