"""The log as CSV or JSON Lines, a page at a time."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from murphy.json_values import Json, encode_json
from murphy.store.export import Export

_ENTRY_COLUMNS = ("seq", "at", "by", "kind")
_DATA_COLUMNS = ("assignment", "unit", "arm", "allocation", "id", "value", "count", "sum", "mode")
_CHAIN_COLUMNS = ("transaction", "request", "hash")
HEADER = (*_ENTRY_COLUMNS, *_DATA_COLUMNS, "details", *_CHAIN_COLUMNS)

# Escapes formulas, and also a leading apostrophe, so that removing one always restores the text.
_NEEDS_APOSTROPHE = re.compile(r"['\t\r\n]|\s*[-=+@－＝＋＠]")


def _format_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _NEEDS_APOSTROPHE.match(value) else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return encode_json(value) if isinstance(value, dict | list) else value


def _build_row(entry: Json) -> list[Any]:
    data = dict(entry["data"])
    values = [*map(entry.get, _ENTRY_COLUMNS), *(data.pop(name, None) for name in _DATA_COLUMNS)]
    details = encode_json(data) if data else None
    return [*map(_format_cell, values), details, *map(entry.get, _CHAIN_COLUMNS)]


def _encode_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode(errors="backslashreplace")


def stream_csv(export: Export) -> Iterator[bytes]:
    # Without the byte-order mark, Excel does not read UTF-8.
    yield f"{','.join(HEADER)}\r\n".encode("utf-8-sig")
    for page in export.iterate_pages(json.loads):
        yield _encode_csv(map(_build_row, page))


def stream_json_lines(export: Export, with_seed: bool) -> Iterator[bytes]:
    yield f"{encode_json(export.build_header(with_seed))}\n".encode()
    for page in export.iterate_pages(msgspec.Raw):
        yield msgspec.json.Encoder().encode_lines(page)
