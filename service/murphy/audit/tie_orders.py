"""The orders in which version 1's `aggregate` rule may have sorted tied arms.

It calls NumPy's unstable `argsort`, whose algorithm depends on the CPU. These functions reproduce
each algorithm on any CPU.
"""

from collections.abc import Callable

import numpy as np

from murphy.json_values import Json
from murphy.procedures.interfaces import Procedure
from murphy.stats.arrays import Floats, Ints
from murphy.stats.published_rules import AggregateV1

type Argsort = Callable[[Floats], Ints]


def argsort_without_simd(keys: Floats) -> Ints:
    """NumPy has no vectorised sort for long doubles."""
    return np.argsort(keys.astype(np.longdouble))


def argsort_with_simd(keys: Floats) -> Ints:
    """The bitonic network that NumPy uses with AVX2, for up to 256 keys."""
    indices = np.arange(key_count := keys.shape[-1])
    order = np.broadcast_to(indices, keys.shape).copy()
    for level in range((key_count - 1).bit_length()):
        for mask in ((2 << level) - 1, *(1 << bit for bit in reversed(range(level)))):
            low = indices[(indices < indices ^ mask) & (indices ^ mask < key_count)]
            high, current = low ^ mask, np.take_along_axis(keys, order, axis=-1)
            pairs = order[..., low], order[..., high]
            is_inverted = current[..., low] > current[..., high]
            order[..., low], order[..., high] = np.where(is_inverted, pairs[::-1], pairs)
    return order


def list_tie_orders(created: Json) -> list[Argsort]:
    """From the data of a log's first entry. This CPU's order is first."""
    if created["rule_version"] == 1 and created["design"]["stopping"]["rule"] == "aggregate":
        return [np.argsort, argsort_without_simd, argsort_with_simd]
    return [np.argsort]


def set_tie_order(procedure: Procedure, argsort: Argsort) -> None:
    if isinstance(test := getattr(procedure.rule, "test", None), AggregateV1):
        test.argsort = argsort
