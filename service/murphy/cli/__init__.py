"""The `murphy` command. Subcommands are imported lazily, so that `--help` starts quickly."""

import json
from pathlib import Path
from typing import Any, BinaryIO

import click

from murphy.cli import backups, keys, tests, webhooks
from murphy.cli.options import add_env_option
lazy from murphy.api.openapi import render_openapi_yaml
lazy from murphy.cli.analyze import analyze_file, format_analysis
lazy from murphy.cli.demo import run_demo
lazy from murphy.cli.serve import run_server
lazy from murphy.cli.simulate import print_simulation, simulate_file
lazy from murphy.cli.verify import verify_file
lazy from murphy.webhooks.destinations import Destinations

_DATABASE_COMMANDS = (backups.backup, backups.restore, backups.move, backups.compact)


@click.group(commands=[*_DATABASE_COMMANDS, keys.group, tests.group, webhooks.group])
@click.version_option(package_name="murphy-service")
def main() -> None:
    """Live sequential tests over HTTP."""


@main.command("serve")
@add_env_option("--host", default="127.0.0.1", help="The address to listen on.")
@add_env_option("--port", default=8000, type=click.IntRange(0, 65535), help="0 picks a free port.")
@add_env_option("--database", default="murphy.db", help="A SQLite file, or a postgresql:// URL.")
@add_env_option("--workers", default=2, type=click.IntRange(1), help="Number of worker processes.")
@add_env_option(
    "--key-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where the admin key is kept if MURPHY_ADMIN_KEY is not set. "
    "[default: murphy.key, beside the SQLite file or in this directory]",
)
@add_env_option(
    "--webhook-delivery",
    default="public",
    type=click.Choice(["public", "allowed", "off"]),
    help="Deliver to public addresses and allowed hosts, to allowed hosts only, or not at all.",
)
@add_env_option(
    "--webhook-allow-host",
    multiple=True,
    metavar="HOST[:PORT]",
    help="A host that webhooks may reach even at a private address. Repeat it for more.",
)
@add_env_option(
    "--log-level",
    default="info",
    type=click.Choice(["info", "warning", "error"]),
    help="Only info has a line for each request.",
)
def serve_api(
    database: str, webhook_delivery: str, webhook_allow_host: tuple[str, ...], **options: Any
) -> None:
    """Migrate the database and serve the API."""
    try:
        allowed = Destinations(webhook_allow_host, only_allowed=webhook_delivery == "allowed")
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--webhook-allow-host") from None
    destinations = None if webhook_delivery == "off" else allowed
    run_server(location=database, destinations=destinations, **options)


@main.command("demo")
@add_env_option("--seed", type=click.IntRange(0, 2**63 - 1), help="Repeat a run. [default: random]")
def start_demo(seed: int | None) -> None:
    """Run a whole test on a migraine trial's response rates."""
    run_demo(seed)


@main.command("analyze")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@add_env_option("--epsilon", type=float, help="The excess cost to plan samples for.")
@add_env_option("--delta", type=float, help="A guarantee's error probability. [default: 0.05]")
@add_env_option("--time-limit", type=float, help="Seconds to search for. [default: 10]")
@click.option("--json", "format", flag_value="json", help="Print the API response.")
@click.option("--mermaid", "format", flag_value="mermaid", help="Print the strategy flowchart.")
def analyze_search(file: Path, format: str | None, **options: float | None) -> None:
    """Find the cheapest strategy for the search structure in a JSON or YAML file."""
    report = analyze_file(file, options | {"mermaid": True} if format == "mermaid" else options)
    if format != "mermaid":
        click.echo(json.dumps(report, indent=2) if format else format_analysis(report))
    elif report.get("mermaid"):
        click.echo(report["mermaid"])
    else:
        raise click.ClickException(
            "There is no strategy small enough to draw. Try without --mermaid."
        )


@main.command("simulate")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--runs", type=int, help="How many tests to simulate. [default: 1000]")
@click.option("--seed", type=int, help="Another seed gives other runs.")
@click.option("--budget", type=int, help="Report the probability of a verdict by this size.")
@click.option("--time-limit", type=float, help="Seconds until runs are truncated. [default: 20]")
@click.option("--json", "as_json", is_flag=True, help="Print the API response.")
def simulate_test(file: Path, as_json: bool, **options: float | None) -> None:
    """Simulate the test in a JSON or YAML file, to see what it will cost."""
    report = simulate_file(file, options)
    if as_json:
        click.echo(json.dumps(report, indent=2))
    else:
        print_simulation(report)


@main.command("verify")
@click.argument("export", type=click.File("rb"))
@click.option("--log-hash", metavar="HASH", help="A log_hash kept elsewhere: the log must have it.")
def verify_export(export: BinaryIO, log_hash: str | None) -> None:
    """Check a JSON Lines export's hash chain, and replay its draws, tallies and decision."""
    click.echo(verify_file(export, log_hash))


@main.command("openapi")
def print_openapi() -> None:
    """Print the OpenAPI document."""
    click.echo(render_openapi_yaml(), nl=False)
