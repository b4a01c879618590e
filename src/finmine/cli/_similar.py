"""The command that finds similar stocks."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._market import likeness
from finmine.cli._run import run


@click.command()
@options.price_files
@click.option(
    "--like",
    required=True,
    multiple=True,
    metavar="TICKER|FILE",
    help="The stock to match, or a file of its prices. May be repeated.",
)
@click.option("--top", type=click.IntRange(1), metavar="N", help="How many to list.  [default: 10]")
@likeness
@options.cleaning
@options.reading
@options.running
def similar(**flags: Any) -> None:
    """Find the stocks most like a ticker, or like a file of prices.

    PRICES are files, folders, or - for standard input.
    """
    run("similar", **flags)
