"""The command that runs a study on generated data."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run


@click.command()
@click.argument("name", required=False, type=click.Choice(["market", "credit", "rules", "knn"]))
@options.running
def demo(**flags: Any) -> None:
    """Run a study on generated data. The default is market."""
    run("demo", **flags)
