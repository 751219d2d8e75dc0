"""Time Murphy, and print Markdown tables. Needs Linux, wrk and the `bench` extra.

PARTS are run in the order given, by default all. `soak` needs no quiet machine.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.speed import features, peers, requests, size, soak
from benchmarks.speed.backends import Backend, Postgres, Sqlite
from benchmarks.speed.catalogue import ALL
from benchmarks.speed.settings import Settings

PARTS = {
    "peers": peers.run_benchmark,
    "requests": requests.run_benchmark,
    "features": features.run_benchmark,
    "size": size.run_benchmark,
    "soak": soak.run_benchmark,
}
_COUNT, _AMOUNT = click.IntRange(1), click.FloatRange(0, min_open=True)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--postgres", metavar="URL", help="A server on which to create and drop databases.")
@click.option("--sqlite/--no-sqlite", default=True, help="Its files go in TMPDIR: make it a disk.")
@click.option("--rounds", default=3, type=_COUNT, help="Each figure is the median of this many.")
@click.option("--seconds", default=1.0, type=_AMOUNT, help="The length of a load.")
@click.option("--scale", default=1.0, type=_AMOUNT, help="features: multiplies every size.")
@click.option("--match", default="", help="features: only those whose name has this pattern.")
@click.option(
    "--through",
    multiple=True,
    default=ALL,
    type=click.Choice(ALL),
    help="features: only these interfaces.",
)
@click.option("--tests", default=10_000, type=_COUNT, help="size, soak: live tests.")
@click.option("--outcomes", default=10_000_000, type=_COUNT, help="size: stored outcomes.")
@click.option(
    "--copies",
    default=9,
    type=click.IntRange(0),
    help="size: the outcomes are in one test, loaded over HTTP, and this many copies of its rows.",
)
@click.option("--requests", default=1_000_000, type=_COUNT, help="soak: requests.")
def main(parts: tuple[str, ...], postgres: str | None, sqlite: bool, **options: Any) -> None:
    if not (sqlite or postgres):
        raise click.UsageError("With --no-sqlite, give --postgres.")
    with TemporaryDirectory() as directory:
        backends: list[Backend] = [Sqlite(Path(directory))] if sqlite else []
        backends += [Postgres(postgres)] if postgres else []
        for part in parts or PARTS:
            start = time.monotonic()
            PARTS[part](backends, Settings(**options))
            click.echo(f"{part} took {time.monotonic() - start:.0f} s.", err=True)


if __name__ == "__main__":
    main()
