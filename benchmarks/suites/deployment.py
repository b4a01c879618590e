"""Scoring one applicant.

Each side fits a scorecard on the HELOC table, and then scores 200 of its rows one at a time. Ours
gives the reasons too. The peer is OptBinning's `Scorecard.score`, on a frame of one row.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from optbinning import BinningProcess, Scorecard as PeerScorecard
from sklearn.linear_model import LogisticRegression

from benchmarks import Row, best_time, public_data
from finmine.credit import Deployment, Scorecard

_APPLICANTS = 200


def rows() -> Iterator[Row]:
    if (path := public_data("loans/heloc.csv.gz")) is None:
        return
    X = pd.read_csv(path)
    y = (X.pop("RiskPerformance") == "Bad").to_numpy(int)
    ours = Deployment(Scorecard().fit(X, y).card_, lowest_approved=500)
    peer = PeerScorecard(BinningProcess(list(X.columns)), LogisticRegression(max_iter=1000))
    peer.fit(X, y)
    frames = [X.iloc[[row]] for row in range(_APPLICANTS)]
    theirs = best_time(partial(_each, peer.score, frames)) / _APPLICANTS
    forms = {
        "a dict": X.head(_APPLICANTS).to_dict("records"),
        "a pandas row": [frame.iloc[0] for frame in frames],
    }
    for form, applicants in forms.items():
        seconds = best_time(partial(_each, ours.score, applicants), repeats=10) / _APPLICANTS
        yield Row(f"One applicant, as {form}", 1, seconds, "optbinning", theirs)


def _each(score: Callable[[Any], object], applicants: Iterable[Any]) -> None:
    for applicant in applicants:
        score(applicant)
