"""Sizes past which input is refused before it can exhaust the machine."""

from finmine._core.errors import InputError

UNPACKED_BYTES = 2 * 2**30
PIPED_BYTES = 512 * 2**20
LINE_LENGTH = 16 * 2**20
COLUMNS = 50_000
TABLE_CELLS = 200_000_000
SHEET_CELLS = 30_000_000
TICKERS = 200_000
PANEL_CELLS = 100_000_000
SPARSE_PANEL_CELLS = 10_000_000  # for a panel in which under 1% of the cells have a price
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
    refuse_over(UNPACKED_BYTES, size, place, "bytes, unpacked", "Split it, or keep fewer rows.")


def check_shape(place: str, rows: int, columns: int) -> None:
    refuse_over(COLUMNS, columns, place, "columns", "Keep fewer, or put them in rows.")
    refuse_over(TABLE_CELLS, rows * columns, place, "cells", "Split it, or keep fewer columns.")
