"""`murphy keys`: a server's named keys."""

from collections.abc import Sequence

import click

from murphy.cli.remote import pass_client
from murphy.cli.terminal import escape_controls, print_json, print_lines, print_table
lazy from murphy.client import Client, Unanswered
lazy from murphy.client.answers import Key, Role

group = click.Group("keys", help="Create, list, revoke and confirm a server's keys.")


@group.command("create")
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(["admin", "analyst", "runner"]))
@click.option("--test", "tests", multiple=True, metavar="ID", help="Limit it to this test. Repeat.")
@pass_client
def create_key(client: Client, name: str, role: Role, tests: Sequence[str], as_json: bool) -> None:
    """Create a key, and print its secret."""
    try:
        key = client.create_key(name, role, tests=tests or None)
    except Unanswered as error:
        advice = "If `murphy keys list` shows the key, its secret is lost: revoke it."
        raise click.ClickException(f"{escape_controls(str(error))}\n{advice}") from None
    if as_json:
        print_json(key)
    else:
        message = f"Created the {role} key {escape_controls(name)}. Its secret is shown once:"
        click.echo(message, err=True)
        print_lines(key["secret"])


def _format_key_row(key: Key) -> list[str]:
    tests = "(all)" if key["tests"] is None else ", ".join(key["tests"]) or "(none)"
    state = [key["revoked_at"] or "-", key["suspension"] or "-"]
    return [key["name"], key["role"], tests, key["owner"], key["created_at"], *state]


@group.command("list")
@pass_client
def list_keys(client: Client, as_json: bool) -> None:
    """List keys, revoked ones too, oldest first."""
    keys = list(client.keys())
    if as_json:
        print_json(keys)
    elif keys:
        headings = ["Name", "Role", "Tests", "Owner", "Created", "Revoked", "Suspension"]
        print_table(headings, map(_format_key_row, keys))
    else:
        print_lines("No named keys.")


@group.command("revoke")
@click.argument("name")
@pass_client
def revoke_key(client: Client, name: str, as_json: bool) -> None:
    """Revoke a key permanently, and suspend the keys and webhooks that it owns."""
    key = client.revoke_key(name)
    if as_json:
        print_json(key)
    else:
        print_lines(f"Revoked {key['name']} at {key['revoked_at']}.")


@group.command("confirm")
@click.argument("names", nargs=-1, required=True)
@pass_client
def confirm_keys(client: Client, names: Sequence[str], as_json: bool) -> None:
    """End the suspension of keys, and become their owner."""
    keys = [client.confirm_key(name) for name in names]
    if as_json:
        print_json(keys)
    else:
        print_lines(*(f"Confirmed {key['name']}." for key in keys))
