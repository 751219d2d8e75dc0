"""A verification's error, and locating where two records differ."""

from math import isclose
from typing import Any

from murphy.json_values import encode_json

# Another machine's mathematical functions may round differently.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-9, 1e-12
_MAX_SHOWN_LENGTH = 120


class DiscrepancyError(Exception):
    def __init__(self, detail: str, seq: int | None = None) -> None:
        super().__init__(detail if seq is None else f"Entry {seq}: {detail}")
        self.seq = seq


def _format_value(value: Any) -> str:
    text = "absent" if value is ... else encode_json(value)
    return text if len(text) <= _MAX_SHOWN_LENGTH else f"{text[:_MAX_SHOWN_LENGTH]}..."


def find_difference(recorded: Any, replayed: Any, path: str = "") -> str | None:
    """The first path at which two JSON values differ. Only floats have a tolerance."""
    if recorded == replayed:
        return None
    if isinstance(recorded, dict) and isinstance(replayed, dict):
        names = replayed | recorded
        parts = [(name, recorded.get(name, ...), replayed.get(name, ...)) for name in names]
    elif (
        isinstance(recorded, list)
        and isinstance(replayed, list | tuple)
        and len(recorded) == len(replayed)
    ):
        parts = list(zip(range(len(recorded)), recorded, replayed, strict=True))
    elif (
        isinstance(recorded, float)
        and isinstance(replayed, float)
        and isclose(recorded, replayed, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)
    ):
        return None
    else:
        return "{} is {}, but the replay gives {}.".format(
            *map(_format_value, (path, recorded, replayed))
        )
    found = (find_difference(one, other, f"{path}/{name}") for name, one, other in parts)
    return next(filter(None, found), None)
