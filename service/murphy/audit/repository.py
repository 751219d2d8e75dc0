"""The engine's `Repository`, in memory."""

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from itertools import islice
from operator import attrgetter

from murphy.engine.repository import Allocation, Assignment, Changes, Entry, Receipt
from murphy.json_values import Json


class MemoryRepository:
    """Keeps only the newest transaction's entries, and those of totals."""

    def __init__(self) -> None:
        self.appended: list[Entry] = []
        self._by_position: dict[int, Assignment] = {}
        self._by_unit: dict[str, Assignment] = {}
        # Positions are taken in order, but totals leave wide gaps between them.
        self._positions: list[int] = []
        self._open: OrderedDict[int, Assignment] = OrderedDict()
        self._allocations: dict[int, Allocation] = {}
        self._receipts: dict[str, Receipt] = {}
        self._totals: list[Json] = []

    def find_by_positions(self, positions: Collection[int]) -> Iterable[Assignment]:
        return [self._by_position[each] for each in positions if each in self._by_position]

    def find_by_units(self, units: Collection[str]) -> Iterable[Assignment]:
        return [self._by_unit[each] for each in units if each in self._by_unit]

    def list_open(self, position: int, limit: int, arm: int | None) -> list[Assignment]:
        found = (each for each in self._open.values() if each.position >= position)
        return list(islice((each for each in found if arm in (None, each.arm)), limit))

    def iterate_between(self, after: int, before: int) -> Iterator[Assignment]:
        start, end = (bisect_left(self._positions, each) for each in (after + 1, before))
        return (self._by_position[each] for each in self._positions[start:end])

    def find_allocations(self, versions: Collection[int]) -> Iterable[Allocation]:
        return [self._allocations[each] for each in versions if each in self._allocations]

    def find_receipts(self, keys: Collection[str]) -> dict[str, Receipt]:
        return {key: self._receipts[key] for key in keys if key in self._receipts}

    def iterate_totals(self) -> Iterable[Json]:
        return self._totals

    def save_changes(self, changes: Changes) -> None:
        self.appended = changes.entries
        self._totals += [
            e.data for e in changes.entries if e.kind == "outcome" and "added" in e.data
        ]
        self._receipts.update(changes.receipts)
        # Their arrays may be the procedure's own.
        self._allocations |= {each.version: deepcopy(each) for each in changes.allocations}
        for assignment in sorted(changes.assignments, key=attrgetter("position")):
            position = assignment.position
            if position not in self._by_position:
                self._positions.append(position)
            self._by_position[position] = assignment
            if assignment.state == "open":
                self._open[position] = assignment
            else:
                self._open.pop(position, None)
            if assignment.unit is not None:
                self._by_unit[assignment.unit] = assignment
