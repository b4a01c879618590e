"""How often cleaning invents or misses a split: `python -m benchmarks.cleaning`.

It prints the figures of docs/methods-cleaning.md.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks import public_data
from finmine import read_prices
from finmine.prices import Panel, clean

FILES = ("sp500_2003_2007_close", "sp500_2013_2018_ohlcv", "ashare_2020_2022_ohlcv")
DRAWS = 300
RATIOS = {1.5: 0.35, 2: 0.45, 3: 0.1, 5: 0.05, 10: 0.05}  # and the share of each
SPLITS_A_DAY = 0.06 / 252


def crashes_mended(panel: Panel) -> int:
    """Draw ten stocks' closes, and let the first really fall by 67 to 90% on a random day."""
    rng, mended = np.random.default_rng(0), 0
    whole = np.flatnonzero(np.isfinite(panel.close).all(axis=1))
    for _ in range(DRAWS):
        close, day = panel.close[rng.choice(whole, 10, False)], rng.integers(len(panel.dates))
        close[0, day:] *= 1 - rng.uniform(0.67, 0.9)
        repairs = clean(Panel(list("ABCDEFGHIJ"), panel.dates, close)).repairs
        mended += repairs.filter(ticker="A", kind="split", date=panel.dates[day].item()).height
    return mended


def splits_of(panel: Panel) -> set[tuple[str, str, float]]:
    """The ticker, date and ratio of each split that cleaning mends."""
    found = clean(panel).repairs.filter(kind="split").select("ticker", "date", "before", "after")
    return {(ticker, str(date), round(old / new, 2)) for ticker, date, old, new in found.rows()}


def splits_found(panel: Panel) -> tuple[int, int, int]:
    """Impose splits on adjusted bars. Count those, the ones found, and the ones invented."""
    rng, imposed = np.random.default_rng(0), set()
    fields = {name: values.copy() for name, values in panel.fields.items()}
    for stock, ticker in enumerate(panel.tickers):
        day = rng.integers(30, len(panel.dates) - 5)
        is_drawn = rng.random() < SPLITS_A_DAY * len(panel.dates)
        if is_drawn and np.isfinite(panel.close[stock, day - 1 : day + 1]).all():
            ratio = float(rng.choice(list(RATIOS), p=list(RATIOS.values())))
            imposed.add((ticker, str(panel.dates[day]), ratio))
            for name in ("open", "high", "low", "close"):
                fields[name][stock, :day] *= ratio
            fields["volume"][stock, :day] /= ratio
    found = splits_of(replace(panel, **fields))
    return len(imposed), len(found & imposed), len(found - imposed - splits_of(panel))


if __name__ == "__main__" and (markets := public_data("markets")):
    for name in FILES:
        prices = read_prices(markets / f"{name}.csv.gz")
        print(name, dict(Counter(clean(prices).repairs["kind"])))
        print(f"  {crashes_mended(prices)} of {DRAWS} crashes were taken for splits")
        if prices.volume is not None:
            print(
                "  of {} imposed splits, {} were found; {} invented".format(*splits_found(prices))
            )
