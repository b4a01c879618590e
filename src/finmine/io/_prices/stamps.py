"""From the stamps that a file writes to the days, or the times, of its bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.arrays import Dates, Flags, Floats
from finmine._tabular.dates import (
    formatted_dates,
    from_taiwan_years,
    in_zone,
    moved,
    parse_times,
    read_dates,
    utc_offsets,
)
from finmine.io._options import Reading
from finmine.io._vendors import TAIWAN_NAMES, name_key

Codes: TypeAlias = NDArray[np.integer[Any]]

_DAY, _HOUR = 86_400, 3_600
# Midnight in Auckland is 11:00 UTC. A stamp with no zone may be a close, as Riyadh's at 15:20.
_EARLIEST_MIDNIGHT, _EARLIEST_UNZONED = 11 * _HOUR, 16 * _HOUR
_THURSDAY, _FRIDAY, _SATURDAY, _SUNDAY = range(4)  # 1970 began on a Thursday


@dataclass(frozen=True)
class Stamps:
    """The distinct `moments` of some rows on the file's own clock, and each row's place in them.

    `offsets` are in seconds ahead of UTC, and NaN where the file does not say.
    """

    moments: Dates
    offsets: Floats
    place: Codes


def read_stamps(
    written: pl.Series, place: Codes, names: Sequence[str], reading: Reading, where: str
) -> Stamps:
    """The stamps of a column of dates, under a header of these `names`."""
    if form := reading.get("date_format"):
        written = written if written.dtype.is_temporal() else formatted_dates(written, form)
    elif not reading.get("date_order") and TAIWAN_NAMES.intersection(map(name_key, names)):
        written = from_taiwan_years(written) if written.dtype == pl.String else written
    moments, offsets = read_dates(written, reading.get("date_order"), where), utc_offsets(written)
    if (zone := reading.get("timezone")) and not _are_days(moments):
        moments, offsets = in_zone(moments, offsets, zone)
    return Stamps(moments, offsets, place)


def with_times(stamps: Stamps, written: pl.Series, place: Codes) -> Stamps:
    """The same days, at the times that another column has."""
    seconds = parse_times(written).fill_null(0).to_numpy()
    if not seconds.any():
        return stamps
    days = stamps.moments.astype("datetime64[D]")
    moments = days[stamps.place] + seconds.astype("timedelta64[s]")[place]
    distinct, place = np.unique(moments, return_inverse=True)
    return Stamps(distinct, np.full(len(distinct), np.nan), place)


def bar_dates(stamps: Stamps, stock: Codes, reading: Reading) -> tuple[Dates, Codes, Flags, str]:
    """The dates of the bars, each row's place among them, the rows to keep, and any note.

    Times are kept only if there are several bars in a day. A live quote after the last daily bar
    does not count, and takes that bar's place.
    """
    keep = np.ones(len(stock), dtype=np.bool_)
    if _are_days(stamps.moments):
        return stamps.moments.astype("datetime64[D]"), stamps.place, keep, ""
    seconds = stamps.moments.astype(np.int64)[stamps.place]
    rows = pl.DataFrame({"stock": stock, "day": seconds // _DAY, "time": seconds % _DAY})
    if _is_intraday(rows):
        moments, note = _without_repeated_hour(stamps)
        return moments, stamps.place, keep, note
    offsets = stamps.offsets
    earliest = np.where(np.isnan(offsets), _EARLIEST_UNZONED, np.inf)
    if not reading.get("timezone"):
        earliest[offsets == 0] = _EARLIEST_MIDNIGHT
    is_eve = _are_eves(rows, earliest[stamps.place])
    rows = rows.with_columns(day=pl.col("day") + pl.Series(is_eve), moment=seconds)
    is_latest = pl.col("moment") == pl.col("moment").max().over("stock", "day")
    keep[:] = rows.select(is_latest).to_series().to_numpy()
    days, place = np.unique(rows["day"].to_numpy(), return_inverse=True)
    notes = []
    if is_eve.any():
        notes.append(
            "bars stamped at midnight east of Greenwich, and stored in UTC, were dated by their "
            "own day; `timezone` says otherwise"
        )
    if not keep.all():
        notes.append("a later quote took the place of the last day's bar")
    return days.astype("datetime64[D]"), place, keep, "; ".join(notes)


def _are_days(moments: Dates) -> bool:
    return bool(((moments.astype("datetime64[D]") == moments) | np.isnat(moments)).all())


def _is_intraday(rows: pl.DataFrame) -> bool:
    """Whether some stock has more bars than days, by more than one near its end."""
    each = rows.group_by("stock", "day").agg(extra=pl.col("time").n_unique() - 1)
    is_last = pl.col("day") >= pl.col("day").max() - 1
    stocks = each.group_by("stock").agg(
        several=(pl.col("extra").sum() > 1) | (pl.col("extra").filter(~is_last).sum() > 0),
        brief=(pl.len() <= 2) & (pl.col("extra").sum() > 0),
    )
    return bool(stocks["several"].any() or stocks["brief"].all())


def _without_repeated_hour(stamps: Stamps) -> tuple[Dates, str]:
    """When the clocks go back an hour comes twice, so such bars are put on winter time."""
    known = ~np.isnan(stamps.offsets)
    pairs = pl.DataFrame({"moment": stamps.moments.astype(np.int64), "offset": stamps.offsets})
    pairs = pairs.filter(known)
    if pairs.n_unique() == pairs.n_unique("moment") or np.ptp(stamps.offsets[known]) > _HOUR:
        return stamps.moments, ""
    moments = moved(stamps.moments, stamps.offsets[known].min() - stamps.offsets)
    return moments, "the clocks change, so all times are in winter time"


def _are_eves(rows: pl.DataFrame, earliest: Floats) -> Flags:
    """The stamps that are midnight of the next day, which shows in the days of the week.

    A market that trades from Monday to Friday seems to trade from Sunday to Thursday, and one that
    opens on Sunday seems to open on Saturday.
    """
    time, weekday = pl.col("time"), pl.col("day") % 7
    is_late = (time >= pl.Series(earliest)) & (time % (_HOUR // 4) == 0)
    rows = rows.with_columns(late=is_late)
    usual = time.filter("late").median().over("stock")
    rows = rows.with_columns(late=(pl.col("late") & ((time - usual).abs() <= _HOUR)))

    def bars_on(day: int) -> pl.Expr:
        return (pl.col("late") & (weekday == day)).sum().over("stock")

    no_fridays = bars_on(_SUNDAY) > 10 * bars_on(_FRIDAY)
    is_early = no_fridays & (bars_on(_SUNDAY) > 10 * bars_on(_SATURDAY))
    is_early |= no_fridays & (bars_on(_SATURDAY) > 10 * bars_on(_THURSDAY))
    return rows.select((pl.col("late") & is_early).fill_null(False)).to_series().to_numpy()
