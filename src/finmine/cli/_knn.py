"""The command that predicts from nearest neighbours."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run


def _k(_: click.Context, __: click.Parameter, text: str | None) -> int | str | None:
    return int(text) if text is not None and text.isdecimal() else text


def _columns(flag: str, meaning: str) -> options.Decorator:
    help_ = f"{meaning} May be repeated."
    return click.option(flag, multiple=True, metavar="A,B", help=help_)


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@click.option("--target", metavar="COLUMN", help="The column to predict. Series may do without.")
@click.option("--test", type=options.FILE, metavar="FILE", help="New data to predict and score.")
@click.option(
    "--metric",
    metavar="M",
    help="The distance: euclidean, manhattan, mahalanobis, cosine, correlation, dtw and more.  "
    "[default: euclidean, or for series the best of that and dtw]",
)
@click.option(
    "--k", metavar="N", callback=_k, help="How many neighbours.  [default: the best of 1 to 50]"
)
@options.window
@click.option(
    "--weights",
    type=click.Choice(["uniform", "distance", "exponential"]),
    help="A neighbour at distance d counts 1, 1/d or exp(-d).  [default: uniform]",
)
@options.power
@click.option(
    "--scale",
    type=click.Choice(["standard", "range", "rank", "z_normalize", "none"]),
    help="How to scale columns (rank tames outliers) or, by z_normalize, each series.  "
    "[default: standard for a table; for series, whichever does better]",
)
@click.option(
    "--task",
    type=click.Choice(["classify", "regress"]),
    help="Whether the target is classes or amounts.  [default: from the data]",
)
@click.option(
    "--form",
    type=click.Choice(["table", "series"]),
    help="Whether a row is separate measures or steps in time.  [default: from the data]",
)
@_columns("--exclude", "Columns to leave out.")
@_columns("--include", "Columns to keep, though they would be left out.")
@_columns("--categorical", "Columns of numbers that are really codes.")
@options.reading
@options.running
def knn(**flags: Any) -> None:
    """Predict a class or a number from the nearest rows or series.

    DATA is a table, or labelled series with one in each row.
    """
    run("knn", **flags)
