"""`murphy tests`: a server's tests."""

import time
from itertools import islice
from pathlib import Path
from typing import Literal

import click

from murphy.cli.remote import pass_client
from murphy.cli.status import format_status_lines, print_items, print_test
from murphy.cli.terminal import escape_controls, print_json, print_lines
lazy from murphy.client import Client
lazy from murphy.client.answers import Status

group = click.Group("tests", help="List, show, watch and export a server's tests.")


@group.command("list")
@click.option("--status", type=click.Choice(["running", "paused", "stopped"]))
@click.option("--archived", is_flag=True, help="List the archived tests instead of the others.")
@click.option("--limit", type=click.IntRange(1, 10**9), help="List this many. [default: all]")
@pass_client
def list_tests(
    client: Client, status: Status | None, archived: bool, limit: int | None, as_json: bool
) -> None:
    """List tests, newest first."""
    tests = list(islice(client.tests(status=status, archived=archived), limit))
    if as_json:
        print_json(tests)
    elif tests:
        print_items("Test", tests)
    else:
        print_lines("No tests.")


@group.command("show")
@click.argument("test_id", metavar="ID")
@pass_client
def show_test(client: Client, test_id: str, as_json: bool) -> None:
    """Show a test's question, evidence and verdict."""
    (print_json if as_json else print_test)(client.test(test_id))


@group.command("watch")
@click.argument("test_id", metavar="ID")
@click.option(
    "--interval",
    default=2.0,
    show_default=True,
    type=click.FloatRange(0.05, 86400),
    help="Seconds between polls.",
)
@pass_client
def watch_test(client: Client, test_id: str, interval: float, as_json: bool) -> None:
    """Print a test's status whenever it changes, until it stops."""
    previous: object = None
    while True:
        test = client.test(test_id)
        lines = list(format_status_lines(test))
        current = test if as_json else lines
        if current != previous:
            if as_json:
                print_json(test, indent=None)
            else:
                print_lines(*lines)
        if test["status"] == "stopped":
            return
        previous = current
        time.sleep(interval)


@group.command("export")
@click.argument("test_id", metavar="ID")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--format",
    type=click.Choice(["csv", "jsonl"]),
    help="[default: jsonl if FILE ends in .jsonl, else csv]",
)
@pass_client
def export_log(
    client: Client, test_id: str, file: Path, format: Literal["csv", "jsonl"] | None, as_json: bool
) -> None:
    """Save a test's log in FILE, atomically."""
    if str(file) == "-":
        raise click.UsageError("FILE cannot be '-': an export to a pipe would not be atomic.")
    try:
        client.export(test_id, file, format)
    except OSError as error:
        message = escape_controls(f"Cannot write {file}: {error.strerror}.")
        raise click.ClickException(message) from None
    size = file.stat().st_size
    if as_json:
        print_json({"test": test_id, "file": str(file), "bytes": size})
    else:
        print_lines(f"Saved {size:,} bytes in {file}.")
