"""Values as responses and log entries spell them."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from math import isfinite
from typing import Any

type Json = dict[str, Any]

# Log hashes cover this exact text.
encode_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


@lru_cache(64)  # a transaction's entries share their time
def format_timestamp(seconds: float) -> str:
    text = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def parse_timestamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def format_number(value: float) -> str:
    """For a sentence: 12 significant digits hide floating-point rounding."""
    return f"{value:.12g}"


def nullify_infinite(values: Iterable[float]) -> list[float | None]:
    """JSON has no infinity or NaN."""
    return [value if isfinite(value) else None for value in values]
