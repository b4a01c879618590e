"""The calendar years of the three public markets, each cleaned on its own."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks import public_data
from finmine import Panel, read_prices
from finmine._core.arrays import Floats, Ints
from finmine.cluster import Grouping, View, group, real_returns, regroup
from finmine.io import read_labels
from finmine.prices import clean, log_returns
from finmine.studies._inputs.items import stocks

MARKETS = {
    "US 2003-07": ("sp500_2003_2007", "close", range(2003, 2008)),
    "US 2013-17": ("sp500_2013_2018", "ohlcv", range(2013, 2018)),
    "China 2020-22": ("ashare_2020_2022", "ohlcv", range(2020, 2023)),
}


@dataclass(frozen=True, eq=False)
class Year:
    """The stocks that have nearly every day of a year: their data for each view, and sectors."""

    market: str
    prices: Panel
    data: dict[str, Floats]
    returns: Floats
    sectors: Ints
    _last: dict[str, Grouping] = field(default_factory=dict)

    @property
    def n_sectors(self) -> int:
        return int(self.sectors.max()) + 1

    def grouped(self, view: View) -> Grouping:
        """The groups in a view, on the last distances if those serve."""
        last = self._last.get(view.by)
        self._last[view.by] = regroup(last, view) if last else group(self.data[view.by], view)
        return self._last[view.by]


def real_years() -> list[Year]:
    """Thirteen years, in order."""
    years = []
    for market, (stem, kind, numbers) in MARKETS.items():
        path = public_data(f"markets/{stem}_{kind}.csv.gz")
        if path is None:
            raise SystemExit(2)
        whole = read_prices(path)
        for number in numbers:
            cleaned = clean(read_prices(whole, start=f"{number}-01-01", end=f"{number}-12-31"))
            core, items = cleaned.is_core, stocks(cleaned)
            prices = cleaned.panel.select(stocks=core)
            data = {"returns": log_returns(prices.close), "shape": prices.close}
            data |= {"bars": items.data("bars")[core]} if kind == "ohlcv" else {}
            known = read_labels(path.with_name(f"{stem}_sectors.csv"), prices.tickers).labels
            sectors = np.unique([str(name) for name in known], return_inverse=True)[1]
            years.append(Year(market, prices, data, real_returns(cleaned)[core], sectors))
    return years
