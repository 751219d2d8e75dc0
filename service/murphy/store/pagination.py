"""Cursor pagination."""

from collections.abc import Callable, Sequence
from typing import Any

from murphy.json_values import Json


def build_page(name: str, rows: Sequence[Any], limit: int, to_json: Callable[[Any], Json]) -> Json:
    """`rows` has up to `limit` + 1 rows, each with its cursor as the first value."""
    cursor = rows[limit - 1][0] if len(rows) > limit else None
    return {name: [to_json(row) for row in rows[:limit]], "next_cursor": cursor}
