"""Flags that several commands share. Each is a keyword of the same name in `studies`.

A flag has no default here: left out, it is not passed, and the keyword's own default holds.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Any], Any]

FILE = click.Path(path_type=Path, allow_dash=True)


def together(*decorators: Decorator) -> Decorator:
    """One decorator that adds several flags, in the order given."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


class _Window(click.ParamType[int | float | str]):
    name = "window"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> int | float | str:
        text = str(value).strip().lower()
        try:
            if text == "none":
                return 1.0  # the whole length
            if text.endswith("%"):
                return float(text[:-1]) / 100
            return int(text) if text.isdigit() else float(text)
        except ValueError:
            self.fail(f"{value!r} is not steps (25), a share (0.1 or 10%) or none.", param, ctx)


def _roles(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str] | None:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not ROLE=NAME, such as close=Last.")
    return dict(pair.split("=", 1) for pair in pairs) or None


window = click.option(
    "--window", type=_Window(), metavar="W", help="DTW's band: steps (25), a share (10%) or none."
)

power = click.option("--p", type=float, metavar="P", help="The power of minkowski.  [default: 2]")

labels_column = click.option(
    "--target", metavar="COLUMN", help="The column of labels in a file of series, or none."
)

reading = together(
    click.option("--encoding", metavar="NAME", help="The files' encoding, if it is misdetected."),
    click.option("--separator", metavar="CHAR", help="What separates the columns, such as ';'."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="How to read a date such as 03/04/2021.",
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook to read."),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=NAME",
        callback=_roles,
        help="Say which column has a role, such as close=Last. May be repeated.",
    ),
)

price_files = click.argument("prices", nargs=-1, required=True, type=FILE)

period_and_repairs = together(
    click.option("--start", metavar="DATE", help="The first day to use, such as 2021-01-31."),
    click.option("--end", metavar="DATE", help="The last day to use."),
    click.option(
        "--actions", type=FILE, metavar="FILE", help="Known splits. Columns: ticker, date, ratio."
    ),
    click.option(
        "--max-missing",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="The share of days that a stock may lack and still count in full.  [default: 0.04]",
    ),
    click.option(
        "--repair/--no-repair", default=None, help="Mend splits and bad prices.  [default: repair]"
    ),
)

cleaning = together(
    click.option(
        "--sectors", type=FILE, metavar="FILE", help="Known sectors. Columns: ticker, sector."
    ),
    period_and_repairs,
)

running = together(
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="Where to write.  [default: finmine-out/COMMAND]",
    ),
    click.option("--xlsx", is_flag=True, help="Also write the tables as one workbook."),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        metavar="N",
        help="Fixes every random choice.  [default: 0]",
    ),
    click.option("--jobs", type=int, metavar="N", help="How many threads.  [default: every core]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("--quiet", is_flag=True, help="Print nothing but errors."),
)
