"""Random numbers that depend only on a seed, a run and a position.

A generator with state cannot serve several worker processes, or an arbitrary subset of many runs
in one call. These are SplitMix64 outputs at addressed counters.
"""

from functools import lru_cache
from hashlib import sha256
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from murphy.stats.arrays import Floats, Ints

type Words = NDArray[np.uint64]

# Arrays with no axis: NumPy converts a scalar anew in every call.
_GOLDEN_GAMMA, _FIRST_FACTOR, _SECOND_FACTOR, _12, _27, _30, _31 = (
    np.array(each, np.uint64)
    for each in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 12, 27, 30, 31)
)
# A few numbers cost as much as a thousand, so small requests are cut from a page of positions.
_PAGE_SIZE = 32
_MAX_PAGE_CELLS = 2048


def _mix_bits(x: Words) -> Words:
    x ^= x >> _30
    x *= _FIRST_FACTOR
    x ^= x >> _27
    x *= _SECOND_FACTOR
    x ^= x >> _31
    return x


def _generate_uniforms(keys: Words, positions: range, width: int) -> Floats:
    steps = np.arange(positions.start, positions.stop, dtype=np.uint64) * _GOLDEN_GAMMA
    starts = _mix_bits(keys[:, :1] + steps) ^ keys[:, 1:]
    words = _mix_bits(starts[..., np.newaxis] + np.arange(width, dtype=np.uint64) * _GOLDEN_GAMMA)
    words >>= _12
    numbers: Floats = np.add(words.view(np.int64), 0.5)
    numbers *= 2.0**-52
    return numbers


@lru_cache(maxsize=128)
def _generate_page(keys: bytes, page: int, width: int) -> Floats:
    positions = range(page * _PAGE_SIZE, (page + 1) * _PAGE_SIZE)
    return _generate_uniforms(np.frombuffer(keys, np.uint64).reshape(-1, 2), positions, width)


class Streams(NamedTuple):
    """One stream for each run. A live test is run 0."""

    keys: Words  # (runs, 2)

    @classmethod
    def from_seed(cls, seed: int | str, runs: int = 1) -> Self:
        key = np.frombuffer(sha256(str(seed).encode()).digest(), "<u8", count=2)
        return cls(_mix_bits(key + np.arange(runs, dtype=np.uint64)[:, np.newaxis] * _GOLDEN_GAMMA))

    def select_at(self, runs: Ints) -> Streams:
        return Streams(self.keys[runs])

    def draw_uniforms(self, positions: range, width: int) -> Floats:
        """Numbers strictly between 0 and 1, of shape (runs, positions, width)."""
        page, start = divmod(positions.start, _PAGE_SIZE)
        end = start + len(positions)
        if end <= _PAGE_SIZE and len(self.keys) * _PAGE_SIZE * width <= _MAX_PAGE_CELLS:
            return _generate_page(self.keys.tobytes(), page, width)[:, start:end].copy()
        return _generate_uniforms(self.keys, positions, width)
