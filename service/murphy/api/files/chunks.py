"""Spools a file's outcomes to disk, and splits them into chunks that act as one request."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import IO, NamedTuple

from murphy.api import limits
from murphy.api.files.errors import locate_error
from murphy.api.files.outcomes import Row
from murphy.json_values import Json

CHUNK_SIZE = limits.BATCH

type Group = tuple[str, int | None]


class Chunk(NamedTuple):
    rows: list[Row]
    # Zero totals, so that this chunk also covers every arm. They count as duplicates.
    padding: list[Row]


def _split_rows(rows: Iterable[Row]) -> Iterator[list[Row]]:
    return map(list, batched(rows, CHUNK_SIZE, strict=False))


def _get_group(outcome: Json) -> Group:
    return outcome["arm"], outcome.get("allocation")


class ChunkSpool:
    """The engine applies outcomes by assignment or unit first, then all those by arm together.

    The chunks keep that order. If the rows by arm need several, the first has all totals and some
    values of every arm and allocation, so it is valid as a request. The others add to its groups.
    """

    def __init__(self, rows: Iterable[Row], spool: IO[bytes], assigned_by: str) -> None:
        self._assigned_by = assigned_by
        self._spool = spool
        self._batch_count = 0
        self._groups: Counter[Group] = Counter()
        self._totals_count = 0
        self._is_cumulative = False
        for batch in _split_rows(rows):
            self._count_rows(batch)
            pickle.dump(batch, spool)
            self._batch_count += 1

    def _count_rows(self, batch: list[Row]) -> None:
        arm_row_count = self._groups.total()
        for line, outcome in batch:
            if "arm" in outcome:
                arm_row_count += 1
                self._groups[_get_group(outcome)] += 1
                self._totals_count += "count" in outcome
                self._is_cumulative |= outcome.get("mode") == "cumulative"
                # Cumulative totals depend on the order of rows, which the chunks do not keep.
                if (arm_row_count if self._is_cumulative else self._totals_count) > CHUNK_SIZE:
                    message = (
                        f"Keep a file within {CHUNK_SIZE:,} totals and, if any is cumulative, "
                        f"within {CHUNK_SIZE:,} rows by arm."
                    )
                    raise locate_error(line, "arm", message)
                if len(self._groups) > limits.BATCH:
                    message = f"Keep a file within {limits.BATCH:,} pairs of arm and allocation."
                    raise locate_error(line, "arm", message)

    def _read_rows(self) -> Iterator[Row]:
        self._spool.seek(0)
        for _ in range(self._batch_count):
            yield from pickle.load(self._spool)

    def _read_arm_rows(self, in_first_chunk: bool) -> Iterator[Row]:
        # At least two: a single outcome settles an open assignment, whereas several are pooled.
        is_split = self._groups.total() > CHUNK_SIZE
        group_quota = max(2, CHUNK_SIZE // len(self._groups)) if is_split else CHUNK_SIZE
        row_counts: Counter[Group] = Counter()
        for row in self._read_rows():
            if "arm" in row[1]:
                group = _get_group(row[1])
                row_counts[group] += 1
                if (row_counts[group] <= group_quota or "count" in row[1]) == in_first_chunk:
                    yield row

    def _build_padding(self, rows: list[Row]) -> list[Row]:
        versions = {outcome.get("allocation") for _, outcome in rows} - {None}
        zero_totals = {"count": 0, "sum": 0.0, "mode": "increment"}
        return [
            (rows[0][0], {"arm": arm, "allocation": version, **zero_totals})
            for arm, version in self._groups
            if version in versions
        ]

    def __iter__(self) -> Iterator[Chunk]:
        if self._batch_count <= 1:
            yield Chunk(list(self._read_rows()), [])
            return
        if self._assigned_by == "caller" and not self._totals_count:
            # Such values settle no assignment, and their order may be that of time.
            yield from (Chunk(rows, []) for rows in _split_rows(self._read_rows()))
            return
        for rows in _split_rows(row for row in self._read_rows() if "arm" not in row[1]):
            yield Chunk(rows, [])
        if self._groups:
            yield Chunk(list(self._read_arm_rows(in_first_chunk=True)), [])
            for rows in _split_rows(self._read_arm_rows(in_first_chunk=False)):
                yield Chunk(rows, self._build_padding(rows))
