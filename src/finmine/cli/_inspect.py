"""The command that shows how files are read."""

import json
from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import given, reporting_errors
from finmine.cli._terminal import printable


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every ticker and column.")
@options.labels_column
@options.reading
def inspect(as_json: bool, **flags: Any) -> None:
    """Show how files are read: layout, columns, tickers, dates, gaps and skipped lines.

    FILES are files, folders, or - for standard input.
    """
    from finmine import studies

    with reporting_errors():
        found = studies.inspect(**given(flags))
        click.echo(json.dumps(found.summary, indent=2) if as_json else printable(str(found)))
