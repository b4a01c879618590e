"""How often cleaning invents a split: `python -m benchmarks.cleaning`.

It prints the figures of docs/methods-cleaning.md.
"""

from collections import Counter

import numpy as np

from benchmarks import public_data
from finmine import read_prices
from finmine.prices import Panel, clean

FILES = ("sp500_2003_2007_close", "sp500_2013_2018_ohlcv", "ashare_2020_2022_ohlcv")
DRAWS = 300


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


if __name__ == "__main__" and (markets := public_data("markets")):
    for name in FILES:
        prices = read_prices(markets / f"{name}.csv.gz")
        print(name, dict(Counter(clean(prices).repairs["kind"])))
        print(f"  {crashes_mended(prices)} of {DRAWS} crashes were taken for splits")
