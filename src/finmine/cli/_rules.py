"""The command that learns rules from series."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run


def _count(flag: str, meaning: str) -> options.Decorator:
    return click.option(flag, type=click.IntRange(min=1), metavar="N", help=meaning)


@click.command()
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@click.option("--test", type=options.FILE, metavar="FILE", help="New series to predict and score.")
@options.labels_column
@click.option(
    "--labels",
    type=options.FILE,
    metavar="FILE",
    help="A label for each ticker or row number: a sectors file, or a clusters.csv.",
)
@click.option(
    "--row-labels",
    metavar="ROWS=LABEL,…",
    help="Label series by their rows, such as 1-100=normal,101-200=cyclic.",
)
@click.option("--classes", metavar="A,B", help="Keep only these classes.")
@click.option(
    "--attributes",
    type=click.Choice(["envelopes", "essential"]),
    help="What rules test: the envelopes in the data's units, or a few attributes that a net finds "
    "in them.  [default: envelopes]",
)
@click.option(
    "--envelope",
    type=click.Choice(["upper", "lower", "both"]),
    help="Test the blocks' highs, their lows, or both.  [default: both]",
)
@_count("--m", "Steps in a block.  [default: several scales; for essential, cross-validated]")
@_count("--q", "How many essential attributes.  [default: cross-validated]")
@click.option(
    "--conditions",
    type=click.Choice(["interval", "equality"]),
    help="The form of a condition.  [default: interval; for essential, equality]",
)
@click.option(
    "--consistent/--tolerant",
    default=None,
    help="A consistent rule covers no series of another class.  [default: tolerant; for essential, "
    "consistent]",
)
@_count("--max-rules", "The most rules, if tolerant.  [default: 12, or 1.5 for each class]")
@_count("--splits", "Score on this many random splits, and not on five folds.")
@click.option(
    "--train-size",
    type=float,
    metavar="N",
    help="Series of each class that a split learns from, or their share.  [default: 0.5]",
)
@_count("--test-size", "Series of each class that a split is scored on.  [default: the rest]")
@options.window
@options.period_and_repairs
@options.reading
@options.running
def rules(**flags: Any) -> None:
    """Learn a few readable rules that tell classes of series apart.

    DATA holds labelled series, one in each row, or prices whose stocks --labels classifies.
    """
    run("rules", **flags)
