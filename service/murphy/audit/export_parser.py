"""Reading an export line by line, and checking its chain on the way."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from murphy.audit.errors import DiscrepancyError
from murphy.engine.hash_chain import compute_entry_hash
from murphy.engine.repository import Entry
from murphy.json_values import Json, encode_json, format_timestamp, parse_timestamp

_HEADER: Json = {
    "test": str,
    "entries": int,
    "log_hash": str,
    "design": dict,
    "rule_version": int,
    "token": str,
    "state": dict,
}
_ENTRY: Json = {
    "seq": int,
    "at": str,
    "by": str,
    "kind": str,
    "data": dict,
    "transaction": int,
    "request": int | None,
    "hash": str,
}


def _build_object(pairs: list[tuple[str, Any]]) -> Json:
    """With a repeated name, a reader could see one value while the hash covers another."""
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("A name is repeated.")
    return found


_decode = json.JSONDecoder(object_pairs_hook=_build_object).decode


def _parse_line(line: bytes, shape: Json) -> Json | None:
    try:
        found = _decode(line.decode())
        return found if all(isinstance(found[name], shape[name]) for name in shape) else None
    except ValueError, LookupError, TypeError, RecursionError:
        return None


def _is_finite(header: Json) -> bool:
    """Python reads NaN and 1e999, which no export holds. In an entry, they break the hash."""
    try:
        return bool(encode_json(header))
    except ValueError, RecursionError:
        return False


def parse_header(line: bytes) -> Json:
    header = _parse_line(line, _HEADER)
    if header is None or header["entries"] < 1 or not _is_finite(header):
        raise DiscrepancyError(
            "The first line is not the header of an export. Export with format=jsonl."
        )
    return header


def _parse_entry(line: bytes, seq: int, previous: str) -> tuple[Entry, str]:
    found = _parse_line(line, _ENTRY)
    if found is None or len(found) != len(_ENTRY):
        raise DiscrepancyError(f"Line {seq + 1} is not a log entry.", seq)
    if found["seq"] != seq:
        raise DiscrepancyError(f"It is missing or out of order: entry {found['seq']} is here.", seq)
    try:
        at = round(parse_timestamp(found["at"]), 3)
        entry = Entry._make(found[name] for name in Entry._fields)._replace(at=at)
        expected = compute_entry_hash(previous, entry, encode_json(entry.data))
        if (found["at"], found["hash"]) == (format_timestamp(at), expected):
            return entry, expected
    except ValueError, OverflowError:
        pass  # No entry is written with such a time, number or text.
    raise DiscrepancyError("Its hash does not match its content and the entries before it.", seq)


def parse_entries(lines: Iterable[bytes], header: Json) -> Iterator[tuple[Entry, str]]:
    """Each entry with its hash. Raises unless they are the whole log that the header describes."""
    seq, previous = 0, ""
    for seq, line in enumerate(lines, 1):
        if seq > header["entries"]:
            raise DiscrepancyError(f"The header counts only {header['entries']} entries.", seq)
        entry, previous = _parse_entry(line, seq, previous)
        yield entry, previous
    if seq < header["entries"]:
        raise DiscrepancyError(
            f"It is missing: the header counts {header['entries']} entries.", seq + 1
        )
