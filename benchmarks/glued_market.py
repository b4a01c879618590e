"""A market study as an analyst would glue it together, for the commands suite to time.

Usage: python glued_market.py PRICES OUT DTW_STOCKS FORECASTS

DTW runs on the first DTW_STOCKS, and the backtest on FORECASTS pairs of stock and origin.
OUT/glued.json gives the seconds that each of the two took, so that they can be scaled.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from dtaidistance import dtw
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from statsforecast.models import AutoARIMA, AutoETS, Naive, RandomWalkWithDrift

HISTORY, HORIZON, GROUPS = 252, 5, 11


def study(path: str, out: str, dtw_stocks: str, forecasts: str) -> None:
    close = pd.read_csv(path).pivot(index="date", columns="ticker", values="close")
    close = close.loc[:, close.isna().mean() <= 0.04].interpolate(limit_direction="both")
    returns = np.log(close).diff().dropna()
    tree = linkage(pdist(returns.sub(returns.mean(axis=1), axis=0).T, "correlation"), "ward")
    groups = pd.Series(fcluster(tree, GROUPS, "maxclust"), close.columns)
    groups.to_csv(Path(out, "glued_clusters.csv"))

    start = time.perf_counter()
    shapes = np.ascontiguousarray(zscore(close.to_numpy()[:, : int(dtw_stocks)]).T)
    distances = dtw.distance_matrix_fast(shapes, window=len(close) // 10 + 1, compact=True)
    fcluster(linkage(np.asarray(distances), "ward"), GROUPS, "maxclust")
    seconds = {"dtw": time.perf_counter() - start}

    rng, logs = np.random.default_rng(0), np.log(close.to_numpy()).T
    forecast(logs[0, :40])  # whatever loads on first use is not scaled
    start = time.perf_counter()
    for _ in range(int(forecasts)):
        origin = rng.integers(HISTORY, len(close))
        forecast(rng.choice(logs)[origin - HISTORY : origin])
    seconds["forecasts"] = time.perf_counter() - start
    Path(out, "glued.json").write_text(json.dumps(seconds))


def forecast(past: np.ndarray) -> list[dict[str, np.ndarray]]:
    with warnings.catch_warnings(action="ignore"):
        models = (Naive(), RandomWalkWithDrift(), AutoETS(), AutoARIMA())
        return [model.forecast(past, HORIZON, level=[80, 95]) for model in models]


if __name__ == "__main__":
    study(*sys.argv[1:])
