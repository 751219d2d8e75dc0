"""A snapshot of a test's whole log."""

from collections.abc import Iterator

from murphy.audit.state_summary import summarize_state
from murphy.errors import NotFoundError
from murphy.json_values import Json
from murphy.store.design_cache import find_design_row, find_test
from murphy.store.reader import Decode
from murphy.store.store import Store

PAGE_SIZE = 2000


class Export:
    """The log only grows, so its length fixes a snapshot. No connection is held between pages."""

    def __init__(self, store: Store, test_id: str) -> None:
        self._store = store
        with store.database.open_connection() as connection:
            self._design = find_design_row(connection, find_test(connection, test_id))
            # Repeat until the labels and the state are from the same commit.
            while True:
                self._test = find_test(connection, test_id)
                previous, self._design = self._design, find_design_row(connection, self._test)
                if previous == self._design:
                    break
            self._live = store.design_cache.load_test(connection, self._test)
        self._length = self._live.state.log_length

    def build_header(self, with_seed: bool) -> Json:
        """What a replay needs in addition to the entries."""
        return {
            "kind": "export",
            "test": self._test.id,
            "entries": self._length,
            "log_hash": self._test.log_hash,
            "design": self._design.design,
            "rule_version": self._design.rule_version,
            # Text, since most JSON parsers round 128 bits.
            **({"seed": self._design.seed} if with_seed else {}),
            "token": self._test.token,
            "state": summarize_state(self._live),
        }

    def iterate_pages(self, decode: Decode) -> Iterator[list[Json]]:
        """Raises if the test is deleted meanwhile, so a partial export never looks complete."""
        for cursor in range(0, self._length, PAGE_SIZE):
            size = min(PAGE_SIZE, self._length - cursor)
            page = self._store.reader.list_log_entries(self._test.id, size, cursor, decode)
            with self._store.database.open_connection() as connection:
                if find_test(connection, self._test.id).pk != self._test.pk:
                    raise NotFoundError("The test was deleted during its export.")
            yield page["entries"]
