"""What the readers refuse, and the wording that their errors and notes share."""

from collections.abc import Sequence

from finmine._core.errors import InputError
from finmine._core.words import counted

# Past these sizes, input is refused before it can exhaust the machine.
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_PIPED_BYTES = 512 * 2**20
MAX_LINE_LENGTH = 16 * 2**20
MAX_COLUMNS = 50_000
MAX_TABLE_CELLS = 200_000_000
MAX_SHEET_CELLS = 30_000_000
MAX_TICKERS = 200_000
MAX_PANEL_CELLS = 100_000_000
MAX_SPARSE_PANEL_CELLS = 25_000_000  # for a panel in which under 1% of the cells have a price
YEARS = (1700, 2200)


def refuse_over(limit: int, size: int, place: str, what: str, way_out: str) -> None:
    """Refuse a size that is past its limit.

    >>> refuse_over(3, 4, "a.csv", "columns", "Keep fewer.")
    Traceback (most recent call last):
    finmine._core.errors.InputError: a.csv is over the limit of 3 columns. Keep fewer.
    """
    if size > limit:
        raise InputError(f"{place} is over the limit of {limit:,} {what}. {way_out}")


def check_bytes(place: str, size: int) -> None:
    refuse_over(MAX_UNPACKED_BYTES, size, place, "bytes, unpacked", "Split it, or keep fewer rows.")


def check_shape(place: str, rows: int, columns: int) -> None:
    refuse_over(MAX_COLUMNS, columns, place, "columns", "Keep fewer, or put them in rows.")
    refuse_over(MAX_TABLE_CELLS, rows * columns, place, "cells", "Split it, or keep fewer columns.")


def named_together(names: Sequence[str]) -> str:
    more = len(set(names)) - 1
    return names[0] + (f" and {counted(more, 'more file')}" if more else "")


def excerpt(cell: object) -> str:
    """A cell's text, short enough for a message."""
    text = " ".join(str(cell).split())
    return f'"{text[:60]}…"' if len(text) > 60 else f'"{text}"'


def naming(role: str) -> str:
    """The setting that names the column for a role."""
    return f'`columns={{"{role}": "NAME"}}`'


def no_rows(place: str) -> InputError:
    return InputError(f"{place} has no rows of data.")


def unread_note(place: str, column: str, count: int, example: str, kind: str) -> str:
    cells, was = counted(count, "cell"), "was" if count == 1 else "were"
    return (
        f"{place}: {cells} could not be read as {kind} and {was} left blank, "
        f'such as {excerpt(example)} under "{column}".'
    )
