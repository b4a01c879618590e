"""The command that applies a saved model."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run


@click.command()
@click.argument("model", type=options.FILE)
@click.argument("data", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--group", metavar="COLUMN", help="Compare borrowers' approvals and errors by this column."
)
@click.option("--actions", type=options.FILE, metavar="FILE", help="New stocks' known splits.")
@options.reading
@options.running
def predict(**flags: Any) -> None:
    """Place stocks, score borrowers, or classify rows or series.

    MODEL is the model.finmine that a study wrote. DATA are files of the kind that it was made from.
    """
    run("predict", **flags)
