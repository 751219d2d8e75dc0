"""Array types and arithmetic in logs."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type Array = NDArray[Any]

# The direction of a claim about a mean: -1 is "below the level", +1 is "above".
type Side = Literal[-1, 1]
BELOW: Side = -1
ABOVE: Side = 1
SIDES = (BELOW, ABOVE)
# One side, or several that broadcast against the arms.
type Sides = Side | Floats

TINY = 1e-300
# Up to this size, one `logaddexp.reduce` is faster than six vectorised calls.
_MAX_REDUCE_TERMS = 400


def flip_side(side: Side) -> Side:
    return BELOW if side == ABOVE else ABOVE


def log_sum_exp(terms: Floats) -> Floats:
    """Sum finite terms over the first axis. SciPy's version costs ten times more on few arms."""
    if terms.size <= _MAX_REDUCE_TERMS:
        return np.logaddexp.reduce(terms, axis=0)  # type: ignore[return-value]
    largest = terms.max(axis=0)
    shifted = terms - largest
    # These add nothing, and `exp` is several times slower when it underflows.
    np.maximum(shifted, -700.0, out=shifted)
    return largest + np.log(np.exp(shifted, out=shifted).sum(axis=0))


def max_over_time(by_time: Floats) -> Floats:
    """The maximum over the first axis (time), which usually has one entry."""
    return by_time[0] if len(by_time) == 1 else by_time.max(axis=0)


def log_expm1(x: Floats) -> Floats:
    """ln(eˣ − 1) for x ≥ 0."""
    return x + np.log(np.maximum(-np.expm1(-x), TINY))
