"""The URL and key options, and the error handling, of the commands that call a server."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from murphy.cli.options import add_env_option
from murphy.cli.terminal import escape_controls
lazy from murphy.client import Client, MurphyError


def _read_key(key_file: Path) -> str:
    if click.get_current_context().get_parameter_source("key_file") != ParameterSource.COMMANDLINE:
        for variable in ("MURPHY_KEY", "MURPHY_ADMIN_KEY"):
            if key := os.environ.get(variable, "").strip():
                return key
    try:
        return key_file.read_text(errors="replace")
    except OSError as error:
        raise ValueError(
            f"Cannot read a key from {key_file}: {error.strerror}. "
            "Set MURPHY_KEY, or give another --key-file."
        ) from None


def pass_client(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate `command` to receive a `Client` as its first argument, and the `as_json` option."""

    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @add_env_option("--url", default="http://127.0.0.1:8000", help="The server.")
    @add_env_option(
        "--key-file",
        default="murphy.key",
        type=click.Path(path_type=Path),
        help="Holds the key. Without this option, MURPHY_KEY and MURPHY_ADMIN_KEY come first.",
    )
    @wraps(command)
    def call_with_client(url: str, key_file: Path, **options: Any) -> None:
        try:
            with Client(url, _read_key(key_file)) as client:
                command(client, **options)
        except (MurphyError, ValueError) as error:
            raise click.ClickException(escape_controls(str(error))) from None

    return call_with_client
