"""Validation errors and their paths. The command line uses this, so it imports no server code."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import Any

import marshmallow
from marshmallow.exceptions import SCHEMA

from murphy.errors import Path, ValidationError

MAX_ERRORS = 20


def format_pointer(path: Path) -> str:
    return "".join("/" + str(key).replace("~", "~0").replace("/", "~1") for key in path)


def suggest_name(name: str, known: Collection[str]) -> str:
    matches = get_close_matches(name, known, 1)
    return f"Did you mean {matches[0]}?" if matches else f"Use {', '.join(known)}."


def flatten_messages(messages: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Yield each of marshmallow's nested error messages with its path."""
    if isinstance(messages, Mapping):
        for key, nested_messages in messages.items():
            yield from flatten_messages(nested_messages, path if key == SCHEMA else (*path, key))
    elif isinstance(messages, list):
        for nested_messages in messages:
            yield from flatten_messages(nested_messages, path)
    else:
        yield path, messages


def convert_schema_error(error: marshmallow.ValidationError) -> ValidationError:
    converted = ValidationError("The body is not valid.")
    converted.field_errors = list(islice(flatten_messages(error.messages), MAX_ERRORS))
    return converted
