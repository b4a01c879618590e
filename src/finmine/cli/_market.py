"""The commands that group stocks."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run

_k = click.option(
    "--k", type=click.IntRange(1), metavar="N", help="How many groups.  [default: from the data]"
)


@click.command()
@options.price_files
@_k
@options.cleaning
@options.reading
@options.running
def market(**flags: Any) -> None:
    """Group stocks in every view, and test the groups on later days.

    PRICES are files, folders, or - for standard input.
    """
    run("market", **flags)


@click.command()
@options.price_files
@click.option(
    "--by",
    type=click.Choice(["returns", "shape"]),
    help="Who moves together, or whose chart looks alike.  [default: returns]",
)
@_k
@options.window
@options.cleaning
@options.reading
@options.running
def cluster(**flags: Any) -> None:
    """Group stocks in one view.

    PRICES are files, folders, or - for standard input.
    """
    run("cluster", **flags)
