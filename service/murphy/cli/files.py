"""Reads requests from JSON or YAML files, and reports their validation errors."""

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import click
import marshmallow
lazy from ruamel.yaml import YAML
lazy from ruamel.yaml.error import MarkedYAMLError, YAMLFutureWarning, YAMLWarning
lazy from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from murphy.api import limits
from murphy.api.errors import convert_schema_error, format_pointer
from murphy.api.json_parser import parse_json
from murphy.errors import RequestError, ValidationError

_SIZE_ERROR = f"Keep the file within {limits.BODY_BYTES >> 20} MiB, with its aliases expanded."


def read_document(path: Path, options: Mapping[str, Any] = frozendict()) -> Any:
    """The `options` that are not None override the file's top-level fields."""
    if path.stat().st_size > limits.BODY_BYTES:
        raise ValidationError(f"Keep the file within {limits.BODY_BYTES >> 20} MiB.")
    content = path.read_bytes()
    if path.suffix.lower() != ".json":
        content = _convert_yaml_to_json(content)
    document = parse_json(content)
    overrides = {name: value for name, value in options.items() if value is not None}
    return document | overrides if isinstance(document, dict) else document


@contextmanager
def translate_file_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (marshmallow.ValidationError, RequestError) as error:
        request_error = error if isinstance(error, RequestError) else convert_schema_error(error)
        errors = request_error.field_errors or [((), request_error.detail)]
        lines = (
            f"{path}{': ' if keys else ''}{format_pointer(keys)}: {detail}"
            for keys, detail in errors
        )
        raise click.ClickException("\n".join(lines)) from None


def _check_expansion(root: Node) -> None:
    """Call this before constructing values: merges and error messages also expand aliases."""

    @cache
    def compute_min_size(node: Node) -> int:
        if isinstance(node, ScalarNode):
            # Reading YAML 1.1's numbers in base 60 takes quadratic time.
            if len(node.value) > limits.PAYLOAD_BYTES:
                line = node.start_mark.line + 1
                message = f"Line {line}: Keep a value within {limits.PAYLOAD_BYTES:,} bytes."
                raise ValidationError(message)
            return len(node.value) + 1
        children = chain.from_iterable(node.value) if isinstance(node, MappingNode) else node.value
        return sum(map(compute_min_size, children)) + 1

    if compute_min_size(root) > limits.BODY_BYTES:
        raise ValidationError(_SIZE_ERROR)


def _convert_yaml_to_json(content: bytes) -> bytes:
    """Parses YAML 1.2, where `no` is a string and 1e-3 a number."""
    yaml = YAML(typ="safe", pure=True)
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            warnings.simplefilter("ignore", YAMLFutureWarning)
            if root := yaml.compose(content):
                _check_expansion(root)
            text = json.dumps(root and yaml.constructor.construct_document(root), default=str)
    except ValidationError, MemoryError:
        raise
    except Exception as error:
        # For a bad tag or directive, ruamel raises KeyError, AssertionError and others.
        if isinstance(error, MarkedYAMLError) and error.problem_mark:
            detail = f"Line {error.problem_mark.line + 1}: {error.problem}."
            raise ValidationError(f"This is not valid YAML. {detail}") from None
        raise ValidationError(f"This is not valid YAML: {error}") from None
    if len(text) > limits.BODY_BYTES:
        raise ValidationError(_SIZE_ERROR)
    return text.encode()
