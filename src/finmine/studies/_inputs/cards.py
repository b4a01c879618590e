"""What cleaning did to a stock, on its card: each change, and the gravest drawn."""

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine.prices import Cleaned
from finmine.report import Block, Cards, Chart, Each, Grid, Note, Per, Table, charts
from finmine.report.charts import Axis

_CHANGES = {
    "suspect": "Huge jump, left as it is",
    "split": "Split, mended",
    "spike": "Bad price, replaced",
    "gap": "Missing price, filled",
}
_AROUND = np.arange(-20, 21)  # steps from a change
_DRAWN_EACH, _DRAWN_IN_ALL = 2, 1500
_LISTED_IN_ALL = 6000


def cleaning_cards(cleaned: Cleaned) -> list[Cards]:
    """A card for each stock that was changed or left out."""
    cards = [_changed(cleaned)] if cleaned.repairs.height else []
    if cleaned.excluded.height:
        names, reasons = (column.to_list() for column in cleaned.excluded)
        note = Note(Per([f"Left out. {reason}" for reason in reasons]), "caution")
        cards.append(Cards("stock", names, [note]))
    return cards


def _changed(cleaned: Cleaned) -> Cards:
    gravity = pl.col("kind").replace_strict(list(_CHANGES), range(len(_CHANGES)), default=0)
    repairs = cleaned.repairs.sort(gravity, "date").with_columns(
        rank=pl.int_range(pl.len()).over("ticker"),
        kind=pl.col("kind").replace(_CHANGES),
    )
    counts = dict(repairs.group_by("ticker").len().sort("ticker").iter_rows())
    most = max(_DRAWN_EACH, _LISTED_IN_ALL // len(counts))
    captions = [
        f"The gravest {most:,} of {count:,}. All are in repairs.csv." if count > most else ""
        for count in counts.values()
    ]
    listing = Table(
        repairs.filter(pl.col("rank") < most).select("ticker", "date", "kind", "reason"),
        "What cleaning changed",
        Per(captions),
        labels={"kind": "Change"},
        csv="repairs.csv",
        by="ticker",
    )
    drawn = repairs.filter(pl.col("rank") < _DRAWN_EACH).head(_DRAWN_IN_ALL)
    pictures: list[Block] = [
        _around_change(cleaned, list(counts), changes)
        for changes in drawn.sort("rank").partition_by("rank")
    ]
    return Cards("stock", list(counts), [listing, Grid(pictures)])


def _around_change(cleaned: Cleaned, tickers: list[str], changes: pl.DataFrame) -> Chart:
    """The closes as read and as cleaned around some changes, of which a stock has at most one."""
    panel = cleaned.panel
    rows_of = {ticker: row for row, ticker in enumerate(panel.tickers)}
    rows = np.array([rows_of[ticker] for ticker in changes["ticker"]])
    days = panel.dates.searchsorted(changes["date"].to_numpy())[:, None] + _AROUND
    is_inside = (days >= 0) & (days < len(panel.dates))
    days = days.clip(0, len(panel.dates) - 1)
    places = {ticker: place for place, ticker in enumerate(changes["ticker"])}
    of = [places.get(ticker, -1) for ticker in tickers]

    def closes(close: Floats, stocks: Ints, steps: Ints) -> tuple[Ints, Each]:
        return _AROUND, Each(np.where(is_inside, close[stocks[:, None], steps], np.nan), of)

    figure = charts.lines(
        {
            "Cleaned": closes(panel.close, rows, days),
            "In the file": closes(cleaned.source.close, cleaned.stocks[rows], cleaned.days[days]),
        },
        x=Axis("Bars from that date"),
        y=Axis("Close", ",.5~g"),
        baselines=["In the file"],
        height=240,
    )
    titles = [f"{date}: {kind.lower()}" for date, kind in changes["date", "kind"].iter_rows()]
    return Chart(figure, Per([titles[place] if place >= 0 else "" for place in of]))
