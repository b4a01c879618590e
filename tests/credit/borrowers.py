"""Generated borrowers whose true risk is known, and a saved model of them."""

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from finmine.credit import HeldOutScores, Monitor, Scale, Scorecard
from finmine.credit._target import Target
from finmine.studies._credit.model import CreditModel

JOBS = {"Clerk": 0.0, "Nurse": -0.7, "O'Brien's crew": 0.8, "Pilot": -0.3, "Cook": 0.5}


def borrowers(rows, seed=0, backward=False):
    """A frame, its outcomes, and the true log odds. "noise" and "colour" tell nothing."""
    rng = np.random.default_rng(seed)
    age, debt = rng.integers(18, 80, rows), rng.lognormal(8, 1, rows).round(2)
    late, job = rng.poisson(0.4, rows), rng.choice(list(JOBS), rows)
    unknown_debt, coded = rng.random(rows) < 0.1, rng.random(rows) < 0.03
    effects = (
        ((age - 50) / 25) ** 2
        + np.where(unknown_debt, 1.0, 0.6 * (np.log(debt) - 8))
        + np.where(coded, -1.0, 0.7 * late)
        + np.array([JOBS[one] for one in job])
    )
    log_odds = -2.5 + (1.6 - effects if backward else effects)
    frame = pl.DataFrame(
        {
            "age": age,
            "debt": pl.Series(np.where(unknown_debt, np.nan, debt), nan_to_null=True),
            "late": np.where(coded, 98, late),
            "job": job,
            "noise": rng.normal(size=rows),
            "colour": rng.choice(["red", "green", "blue"], rows),
        }
    )
    return frame, (rng.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(int), log_odds


def saved_model(frame, y, estimator=None, name="scorecard", **named):
    estimator = estimator or Scorecard(special={"late": 98})
    held_out = np.empty(len(y))
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(frame, y):
        held_out[test] = (
            clone(estimator).fit(frame[train], y[train]).predict_proba(frame[test])[:, 1]
        )
    named = {"target": Target("default", ("1",), ("0",)), "id_column": "id"} | named
    return kept_model(name, estimator.fit(frame, y), frame, y, held_out, **named)


def kept_model(name, estimator, frame, y, probability, **named):
    held_out = HeldOutScores.at(0.25, probability, y == 1, np.ones(len(y)))
    monitor = Monitor.from_held_out(estimator, frame, None, held_out, Scale())
    return CreditModel(name=name, monitor=monitor, **named)
