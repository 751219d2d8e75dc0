"""Append-only sufficient statistics, which cache results for the cells that have not changed."""

from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from murphy.stats.arrays import Floats, Ints
from murphy.stats.sufficient_stats import SufficientStats

# Below this many cells, finding the changes costs more than it saves.
_MIN_CACHED_CELLS = 64
# A search over levels must not fill the memory.
_MAX_CACHE_ENTRIES = 8


class IncrementalStats(SufficientStats):
    """Of shape (runs, arms). A cell with the same count must hold the same outcomes."""

    @cached_property
    def _cache(self) -> dict[Hashable, tuple[Floats, Floats]]:
        return {}

    def map_cells_cached(
        self, key: Hashable, function: Callable[[SufficientStats], Floats]
    ) -> Floats:
        """`function(self)`, where each cell's result depends on that cell and `key` alone."""
        if key not in self._cache:
            if self.n.size < _MIN_CACHED_CELLS or len(self._cache) == _MAX_CACHE_ENTRIES:
                return function(self)
            self._cache[key] = np.full(self.n.shape, -1.0), np.empty(self.n.shape)
        counts, results = self._cache[key]
        changed = np.flatnonzero(counts != self.n)
        cells = SufficientStats(*(field.take(changed) for field in self))
        counts.put(changed, cells.n)
        results.put(changed, function(cells))
        return results.copy()

    def select_runs(self, runs: Ints) -> IncrementalStats:
        selected = IncrementalStats(*self.select_at(runs))
        selected._cache = {
            key: (n[runs], results[runs]) for key, (n, results) in self._cache.items()
        }
        return selected
