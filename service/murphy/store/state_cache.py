"""The rows that this worker last committed. An entry is valid while its `log_hash` is current."""

from threading import Lock
from types import SimpleNamespace
from typing import NamedTuple

from cachetools import LRUCache

from murphy.store.saving import SavedRows
from murphy.store.serialization import RowValues, TestRow, is_open_assignment

_CACHE_BYTES = 8_000_000
_MAX_ASSIGNMENTS = 64


class CachedState(NamedTuple):
    test: TestRow
    assignments: dict[int, RowValues]  # the newest open ones, by position
    # Whether this worker made the last two changes, and so will likely make the next.
    is_sole_writer: bool


def _estimate_bytes(cached: CachedState) -> int:
    test = cached.test
    return 2000 + len(test.arrays) + len(test.counters) + 600 * len(cached.assignments)


class StateCache:
    def __init__(self) -> None:
        self._cache: LRUCache[str, CachedState] = LRUCache(_CACHE_BYTES, _estimate_bytes)
        self._mutex = Lock()

    def get_entry(self, test_id: str) -> CachedState | None:
        with self._mutex:
            return self._cache.get(test_id)

    def get_valid_entry(self, test: TestRow) -> CachedState | None:
        cached = self.get_entry(test.id)
        is_same = cached and (cached.test.pk, cached.test.log_hash) == (test.pk, test.log_hash)
        return cached if is_same else None

    def record_commit(self, test: TestRow, saved: SavedRows) -> None:
        """`saved` has been committed on top of `test`."""
        previous = self.get_valid_entry(test)
        rows = dict(previous.assignments) if previous else {}
        rows.update((row[0], row) for row in saved.assignments)
        still_open = [position for position, row in rows.items() if is_open_assignment(row)]
        newest = {position: rows[position] for position in still_open[-_MAX_ASSIGNMENTS:]}
        row = SimpleNamespace(pk=test.pk, id=test.id, token=test.token, **saved.state)
        cached = CachedState(row, newest, is_sole_writer=previous is not None)
        with self._mutex:
            self._cache.pop(test.id, None)
            if _estimate_bytes(cached) <= _CACHE_BYTES // 4:
                self._cache[test.id] = cached
