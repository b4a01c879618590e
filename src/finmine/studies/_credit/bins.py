"""The settings for bins as an estimator's keywords, checked once against the whole table."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from finmine._core.errors import InputError
from finmine._tabular.columns import Columns
from finmine._tabular.names import find_column, quoted
from finmine.binning import (
    Constraints,
    Special,
    categorical_among,
    constraints_for,
    unknown_categories,
)
from finmine.io import FilePath, read_constraints
from finmine.studies._credit.loans import as_list


def bin_settings(
    frame: pl.DataFrame,
    *,
    special: Special | str | Sequence[str] | None = (),
    bins: FilePath | Constraints | None = None,
    missing: str = "bin",
) -> dict[str, Any]:
    """`special`, `constraints` and `missing`, for a `WOEBinner` or a `Scorecard` of the frame.

    A special code is for every numeric column, unless it comes as "COLUMN=CODE,CODE".

    >>> frame = pl.DataFrame({"age": [1], "late": [1]})
    >>> bin_settings(frame, special=["-1", "LATE=96,98"])["special"]
    {'age': [-1.0], 'late': [-1.0, 96.0, 98.0]}
    """
    given = bins if bins is None or isinstance(bins, Mapping) else read_constraints(bins)
    constraints = {
        find_column(name, frame.columns, "bins"): settings
        for name, settings in (given or {}).items()
    }
    grouped = categorical_among(None, constraints)
    numeric = [name for name in frame.select(pl.selectors.numeric()).columns if name not in grouped]
    codes = _special_codes(special, frame.columns, numeric)
    if named := [name for name in frame.columns if name in constraints or name in codes]:
        columns = Columns.learn(frame[named], grouped)
        constraints_for(columns, constraints, codes)
        for column in columns:
            groups = constraints.get(column.name, {}).get("groups", ())
            if unknown := unknown_categories(column, groups):
                raise InputError(
                    f'`bins`: column "{column.name}" has no category {quoted(unknown)}. '
                    f"It holds {quoted(column.labels, 20)}."
                )
    return {"special": codes or None, "constraints": constraints or None, "missing": missing}


def _special_codes(
    special: Any, columns: Sequence[str], numeric: Sequence[str]
) -> dict[str, list[float]]:
    if isinstance(special, Mapping):
        entries = list(special.items())
    else:
        entries = []
        for entry in as_list(special):
            name, _, codes = str(entry).rpartition("=")
            entries.append((name, codes))
    by_column: dict[str, list[float]] = {}
    for name, codes in entries:
        try:
            listed = codes if isinstance(codes, list | tuple) else str(codes).split(",")
            numbers = [float(code) for code in listed]
        except ValueError:
            raise InputError(
                f"`special`: {codes!r} is not a number. Give CODE, or COLUMN=CODE,CODE."
            ) from None
        for column in [find_column(name, columns, "special")] if name else numeric:
            by_column.setdefault(column, []).extend(numbers)
    return by_column
