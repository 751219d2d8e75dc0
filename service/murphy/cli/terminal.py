"""Terminal output, with control characters in user-supplied text escaped."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

# Control characters, line separators, bidirectional formatting characters and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Wide enough that no row wraps when the output is piped.
_PIPE_WIDTH = 10**6


def escape_controls(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def print_lines(*lines: str) -> None:
    click.echo("\n".join(map(escape_controls, lines)))


def print_json(value: Any, indent: int | None = 2) -> None:
    click.echo(json.dumps(value, indent=indent))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(escape_controls(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)
