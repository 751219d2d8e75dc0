"""The repository's rows, overlaid with one transaction's changes."""

import heapq
from collections.abc import Collection, Iterator, Set
from operator import attrgetter

from murphy.engine.repository import Allocation, Assignment, Repository

_POSITION = attrgetter("position")


class IdentityMap:
    """Holds one copy of each assignment, so that a transaction reads in bulk and writes once."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.by_position: dict[int, Assignment] = {}
        self.by_unit: dict[str, Assignment] = {}
        self.changed: dict[int, Assignment] = {}
        self._allocations: dict[int, Allocation] = {}
        self.changed_allocations: dict[int, Allocation] = {}

    def _register(self, assignment: Assignment) -> Assignment:
        loaded = self.by_position.setdefault(assignment.position, assignment)
        if loaded.unit is not None:
            self.by_unit[loaded.unit] = loaded
        return loaded

    def load_assignments(self, positions: Collection[int], units: Collection[str]) -> None:
        for assignment in (
            *self.repository.find_by_positions(positions),
            *self.repository.find_by_units(units),
        ):
            self._register(assignment)

    def save_assignment(self, assignment: Assignment) -> None:
        position = assignment.position
        self.changed[position] = self.by_position.get(position) or self._register(assignment)

    def find_allocations(self, versions: Set[int]) -> dict[int, Allocation]:
        """Those that exist."""
        loaded = self._allocations
        for allocation in self.repository.find_allocations(versions - loaded.keys()):
            loaded[allocation.version] = allocation
        return {version: loaded[version] for version in versions if version in loaded}

    def save_allocation(self, allocation: Allocation) -> None:
        self._allocations[allocation.version] = allocation
        self.changed_allocations[allocation.version] = allocation

    def _iterate_loaded(self, position: int) -> Iterator[Assignment]:
        """Up to the first position that would need a query."""
        while (assignment := self.by_position.get(position)) is not None:
            yield assignment
            position += 1

    def list_open(self, position: int, limit: int, arm: int | None = None) -> list[Assignment]:
        """The first `limit` open assignments from a position on."""

        def is_match(assignment: Assignment) -> bool:
            return assignment.state == "open" and arm in (None, assignment.arm)

        found = []
        for assignment in self._iterate_loaded(position):
            position += 1
            if is_match(assignment):
                found.append(assignment)
            if len(found) == limit:
                return found
        changed = [e for e in self.changed.values() if e.position >= position and is_match(e)]
        page_size = limit - len(found)
        while len(found) < limit:
            page = self.repository.list_open(position, page_size, arm)
            found += [self._register(each) for each in page if each.position not in self.changed]
            if len(page) < page_size:
                break
            position, page_size = page[-1].position + 1, 4 * page_size
        return sorted(found + changed, key=_POSITION)[:limit]

    def iterate_between(self, after: int, before: int) -> Iterator[Assignment]:
        """In order. There may be millions, so they are not kept."""
        for assignment in self._iterate_loaded(after + 1):
            if assignment.position >= before:
                return
            yield assignment
            after += 1
        changed = [each for each in self.changed.values() if after < each.position < before]
        stored = (
            e
            for e in self.repository.iterate_between(after, before)
            if e.position not in self.changed
        )
        yield from heapq.merge(sorted(changed, key=_POSITION), stored, key=_POSITION)
