"""`murphy webhooks`: a server's webhooks."""

from collections.abc import Sequence

import click

from murphy.cli.remote import pass_client
from murphy.cli.terminal import print_json, print_lines, print_table
lazy from murphy.client import Client

group = click.Group("webhooks", help="List and adopt a server's webhooks, and rotate secrets.")

_COLUMNS = ("id", "url", "test", "owner", "suspension", "pending", "failed")


@group.command("list")
@pass_client
def list_webhooks(client: Client, as_json: bool) -> None:
    """List webhooks, oldest first."""
    webhooks = list(client.webhooks())
    if as_json:
        print_json(webhooks)
    elif webhooks:
        rows = (
            ["-" if webhook[name] is None else str(webhook[name]) for name in _COLUMNS]
            for webhook in webhooks
        )
        print_table([name.capitalize() for name in _COLUMNS], rows)
    else:
        print_lines("No webhooks.")


@group.command("adopt")
@click.argument("ids", nargs=-1, required=True)
@pass_client
def adopt_webhooks(client: Client, ids: Sequence[str], as_json: bool) -> None:
    """End the suspension of webhooks, become their owner, and resend their failed messages."""
    webhooks = [client.adopt_webhook(webhook_id) for webhook_id in ids]
    if as_json:
        print_json(webhooks)
    else:
        print_lines(*(f"Adopted {each['id']}, which sends to {each['url']}." for each in webhooks))


@group.command("rotate-secret")
@click.argument("webhook_id", metavar="ID")
@pass_client
def rotate_secret(client: Client, webhook_id: str, as_json: bool) -> None:
    """Replace a webhook's secret, and print the new one."""
    webhook = client.rotate_webhook_secret(webhook_id)
    if as_json:
        print_json(webhook)
    else:
        print_lines(webhook["secret"])
