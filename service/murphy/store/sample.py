"""A sample of a log of any length, from a bounded number of primary key lookups."""

from collections.abc import Sequence
from operator import attrgetter
from random import Random
from typing import Any

import sqlalchemy as sa

from murphy.json_values import Json, format_timestamp
from murphy.store.lookup import KeyLookup, select_test_rows
from murphy.store.tables import log

SAMPLE_SIZE = 1000
# After a transaction's `judged` entry may come a decision, an allocation and an assignment.
_LOOK_BACK = 4
_ENTRIES = KeyLookup(select_test_rows(log), log.c.seq)


def _sample_positions(length: int, stride: int) -> list[int]:
    """One per stride, at a random offset: a fixed one would show one arm of a periodic log."""
    rng = Random(0)
    return [start + rng.randrange(stride) for start in range(1, length + 1, stride)]


def _format_traffic(row: Any) -> Json | None:
    """An outcome of an assignment was counted when it was assigned."""
    data = row.data
    if "arm" not in data or (row.kind == "outcome" and "assignment" in data):
        return None
    count = int(data["added"]["n"]) if "added" in data else 1
    return {"at": format_timestamp(row.at), "arm": data["arm"], "count": count}


def sample_log(connection: sa.Connection, test: int, length: int) -> Json:
    def fetch_entries(positions: Sequence[int], *kinds: str) -> Sequence[Any]:
        rows = _ENTRIES.fetch_rows(connection, test, [each for each in positions if each <= length])
        return sorted((row for row in rows if row.kind in kinds), key=attrgetter("seq"))

    # A power of two, so that the sample seldom changes as the log grows.
    stride = 1 << ((length - 1) // SAMPLE_SIZE).bit_length()
    rows = fetch_entries(_sample_positions(length, stride), "assigned", "outcome", "judged")
    # With large batches `judged` entries are rarely sampled, but each is near a batch's end.
    starts = {row.first_seq for row in rows} | {length + 1}
    near = {start - back for start in starts for back in range(1, _LOOK_BACK + 1)}
    near.update(row.seq for row in rows if row.kind == "judged")
    judged = fetch_entries(sorted(near), "judged")
    return {
        "stride": stride,
        "evidence": [{"at": format_timestamp(row.at), **row.data} for row in judged],
        "traffic": list(filter(None, map(_format_traffic, rows))),
    }
