"""A bank's table, made ready to learn from: its rows, their weights, and the honest columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine._tabular.frames import category_key
from finmine._tabular.names import find_column, find_columns
from finmine._tabular.numbers import parse_numbers
from finmine.credit import Exclusion, screen
from finmine.io import Table
from finmine.studies._credit.outcomes import OUTCOME, Outcomes

_PERIOD = r"(?i)^[12][0-9]{3}[-/ ]?([qh][1-4]|m?[01][0-9])$"
"""Text such as 2024-06 or 2024Q2, which sorts by time."""
_MONTHS = ("%b-%Y", "%b-%y", "%m-%Y")


@dataclass(frozen=True)
class Roles:
    """What the user said of the columns. Each entry of a list may hold names between commas."""

    weight: str | None = None
    time: str | None = None
    group: str | None = None
    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    categorical: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Book:
    """The rows with an outcome. `weights` have a mean of 1, and are None if all are equal.

    `excluded` gives the reason for every column that is not a predictor, and `screened` for those
    among them that nobody asked to leave out. Predictions will carry the `id_column`. `owners` is
    an id that several rows share, such as a borrower's.
    """

    predictors: pl.DataFrame
    is_bad: Flags
    weights: Floats | None
    time: pl.Series | None
    groups: pl.Series | None
    owners: pl.Series | None
    outcomes: Outcomes
    set_aside: Mapping[str, int]
    excluded: Mapping[str, str]
    screened: Mapping[str, Exclusion]
    weight_column: str | None
    id_column: str | None

    def take(self, rows: Ints) -> Self:
        """The book in another order."""
        return replace(
            self,
            predictors=self.predictors[rows],
            is_bad=self.is_bad[rows],
            weights=None if self.weights is None else self.weights[rows],
            time=None if self.time is None else self.time[rows],
            groups=None if self.groups is None else self.groups[rows],
            owners=None if self.owners is None else self.owners[rows],
        )


def prepare(table: Table, outcomes: Outcomes, roles: Roles, bad_rate: float | None) -> Book:
    """Set aside the rows that cannot be used, weigh the rest, and screen the columns."""
    frame = table.frame
    weight, time, group = (
        None if name is None else frame[find_column(name, frame.columns, flag)]
        for name, flag in (
            (roles.weight, "--weight"),
            (roles.time, "--time"),
            (roles.group, "--group"),
        )
    )
    for cells in (weight, time, group):
        if cells is not None and outcomes.used.get(cells.name) == OUTCOME:
            raise InputError(
                f'"{cells.name}" is the outcome. Give --weight, --time or --group another column.'
            )
    time = None if time is None else _checked_time(time)
    usable, set_aside = ~np.isnan(outcomes.values), dict(outcomes.set_aside)
    weights = np.ones(len(frame)) if weight is None else _weights(weight, usable, table.decimal)
    lacks_time = False if time is None else time.is_null().to_numpy()
    for reason, unusable in (("of weight 0", weights == 0), ("with no time", lacks_time)):
        set_aside[reason] = int(np.count_nonzero(usable & unusable))
        usable &= ~np.asarray(unusable)
    rows = np.flatnonzero(usable)
    if group is not None:
        # Rows that differ only in their group would otherwise fall into folds by their order.
        keys = pl.select(category_key(pl.lit(group[rows]))).to_series()
        rows = rows[keys.arg_sort().to_numpy()]
    is_bad = outcomes.values[rows] == 1
    if is_bad.all() or not is_bad.any():
        raise InputError(
            f"The {len(rows):,} usable rows have no {'good' if is_bad.any() else 'bad'} outcome. "
            f"{outcomes.meaning} A model needs both to learn from."
        )

    used = {"the weight of each row": weight, "the time of the split": time, "the group": group}
    exclude = find_columns(roles.exclude, frame.columns, "--exclude")
    asked = dict.fromkeys(exclude, "left out with --exclude")
    asked |= {cells.name: role for role, cells in used.items() if cells is not None}
    asked |= outcomes.used
    include = find_columns(roles.include, frame.columns, "--include")
    for name in sorted(asked.keys() & set(include)):
        raise InputError(f'--include: "{name}" is {asked[name]}. Drop one flag.')
    # An id is carried through even if it was excluded, so the excluded columns are screened too.
    unscreened = asked.keys() - set(exclude)
    candidates = [cells[rows] for cells in frame if cells.name not in unscreened]
    findings = screen(pl.DataFrame(candidates), is_bad, include=include) if candidates else {}
    ids = {name for name, found in findings.items() if found.kind == "id"}
    screened = {name: found for name, found in findings.items() if name not in asked}
    excluded = {name: found.reason for name, found in screened.items()}
    excluded |= asked
    predictors = pl.DataFrame([cells for cells in candidates if cells.name not in excluded])
    if not predictors.width:
        reasons = listed([f'"{name}" is {reason}' for name, reason in excluded.items()])
        raise InputError(
            f"No column is left to learn from: {reasons}. Bring one back with --include."
        )
    return Book(
        as_categories(predictors, find_columns(roles.categorical, frame.columns, "--categorical")),
        is_bad,
        _corrected(weights[rows], is_bad, bad_rate),
        None if time is None else time[rows],
        None if group is None else group[rows],
        _shared_id([cells for cells in candidates if cells.name in ids]),
        outcomes,
        {reason: count for reason, count in set_aside.items() if count},
        {name: excluded[name] for name in frame.columns if excluded.get(name, OUTCOME) != OUTCOME},
        screened,
        None if weight is None else weight.name,
        outcomes.id_column or next((name for name in frame.columns if name in ids), None),
    )


def as_categories(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The frame with those of its columns as text, which every model takes for categories."""
    codes = (cells for cells in frame if cells.name in names and cells.dtype != pl.String)
    return frame.with_columns(cells.cast(pl.String).str.strip_suffix(".0") for cells in codes)


def _shared_id(ids: Sequence[pl.Series]) -> pl.Series | None:
    """The id with the most repeats. One value in very many rows stands for "none" instead."""
    sizes = [(cells, cells.drop_nulls().unique_counts().to_numpy()) for cells in ids]
    repeats = [(cells, (n - 1).sum()) for cells, n in sizes if 1 < n.max() <= len(cells) / 20]
    return max(repeats, key=lambda found: found[1])[0] if repeats else None


def _weights(cells: pl.Series, usable: Flags, decimal: str) -> Floats:
    weights = parse_numbers(cells, decimal).to_numpy()
    if wrong := np.count_nonzero(usable & ~(weights >= 0)):
        raise InputError(
            f'--weight: "{cells.name}" is missing, negative or not a number in {wrong:,} of the '
            "rows. Give every row a weight from 0 up."
        )
    return weights


def _checked_time(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    first_days = "1-" + cells.str.replace("[/. ]", "-")
    for form in _MONTHS:
        months = first_days.str.to_date(f"%d-{form}", strict=False)
        if months.count() == cells.count() and (months.dt.year() > 1900).all():
            return months.alias(cells.name)
    if len(odd := cells.filter(~cells.str.contains(_PERIOD))):
        raise InputError(
            f'--time: "{odd.min()!s}" in column "{cells.name}" is not a time. Give dates such as '
            "2024-06-30, periods such as 2024-06, Jun-2024 or 2024Q2, or numbers."
        )
    return cells


def _corrected(weights: Floats, is_bad: Flags, bad_rate: float | None) -> Floats | None:
    """Weights under which the bads make up `bad_rate`. Sums are sorted, to ignore the row order."""
    goods, bads = (np.sort(weights[members]).sum() for members in (~is_bad, is_bad))
    if bad_rate is None:
        shares = weights / (goods + bads)
    elif 0 < bad_rate < 1:
        shares = weights * np.where(is_bad, bad_rate / bads, (1 - bad_rate) / goods)
    else:
        raise InputError(f"--bad-rate cannot be {bad_rate}. Give a share, such as 0.05 for 5%.")
    return None if shares.min() == shares.max() else shares * len(shares)
