"""Parsing JSON within the limit on nesting depth."""

import json
from typing import Any

from murphy.api import limits
from murphy.errors import ValidationError

_NESTING_ERROR = f"Keep JSON within {limits.NESTING} levels of nesting."
_CONTAINERS = (dict, list)


def check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [item for item in level if type(item) in _CONTAINERS]
        if not containers:
            return
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise ValidationError(_NESTING_ERROR, [])


def parse_json(raw: bytes) -> Any:
    """An empty body is an empty object. NaN is accepted, so that a field reports its path."""
    if not raw.strip():
        return {}
    try:
        value = json.loads(raw)
    except RecursionError:
        raise ValidationError(_NESTING_ERROR, []) from None
    except ValueError as error:
        raise ValidationError(f"This is not valid JSON: {error}.", []) from None
    if raw.count(b"[") + raw.count(b"{") > limits.NESTING:
        check_nesting(value)
    return value
