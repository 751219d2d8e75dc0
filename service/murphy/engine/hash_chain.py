"""The hash that ties each log entry to all those before it."""

from hashlib import sha256

from murphy.engine.repository import Entry
from murphy.json_values import Json, encode_json


def encode_each(objects: list[Json]) -> list[str]:
    """As `encode_json` of each. One call for all is twice as fast."""
    insides = encode_json(objects)[2:-2].split("},{")
    # With more parts than objects, the text of one has the separator too.
    is_split_valid = len(insides) == len(objects)
    return (
        [f"{{{each}}}" for each in insides] if is_split_valid else list(map(encode_json, objects))
    )


def compute_entry_hash(previous: str, entry: Entry, data_text: str) -> str:
    """`previous` is "" for the first entry. `data_text` is `encode_json(entry.data)`."""
    seq, at, by, kind, _, transaction, request = entry
    lines = f"{previous}\n{seq}\n{at!r}\n{by}\n{kind}\n{transaction}\n{request}\n{data_text}"
    return sha256(lines.encode()).hexdigest()
