"""Rating grades, made from the scores or taken from a master scale, and a test of each."""

import re
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import betainc

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._tabular.frames import as_frame
from finmine._tabular.names import quoted, words_of
from finmine._tabular.numbers import parse_numbers
from finmine.credit._scorecard.card import Scale
from finmine.credit._scorecard.grades import Grades
from finmine.metrics import checked_labels, effective_size, holm, wilson

_PD = r"\b(pd|probability|prob|bad rate|default rate)\b"
_SCORE = r"\b(score|points|cut ?off)\b"
_LOW = r"\b(lowest|low|lower|min|minimum|from|floor)\b"
_HIGH = r"\b(highest|high|upper|max|maximum|to|ceiling)\b"
_NAME = r"\b(grade|rating|class|name|band)\b"
_LEVEL = 0.05


@dataclass(frozen=True)
class MasterScale:
    """Rating grades, and what is promised of each.

    Parameters
    ----------
    grades : Grades
        The bands of the score.
    pds : tuple of float, optional
        The probability of default that the bank gives each grade.
    floor : int, optional
        The lowest score that the bank gives its last grade.

    References
    ----------
    European Central Bank (2019), Instructions for reporting the validation results of internal
    models, for the Jeffreys test.

    Examples
    --------
    >>> table = {"grade": ["low", "high"], "highest_pd": [0.05, 1.0]}
    >>> MasterScale.from_table(table, Scale()).grades
    Grades(names=('low', 'high'), lowest_scores=(573,))
    """

    grades: Grades
    pds: tuple[float, ...] | None = None
    floor: int | None = None

    @classmethod
    def from_scores(cls, scores: ArrayLike, count: int, weights: Floats | None = None) -> Self:
        """Grades A, B, C and so on, of equal width, so that the odds of bad rise by equal factors.

        The outcomes play no part, and so can test them. A grade that no score falls in is left out.

        Parameters
        ----------
        scores : array-like of shape (n_rows,)
            The scores of typical borrowers.
        count : int
            The most grades, from 2 to 26. The two outer ones each hold half of an equal share.
        weights : ndarray of shape (n_rows,), optional
            How many borrowers each row stands for.
        """
        if not 2 <= count <= len(ascii_uppercase):
            raise InputError(f"`grades` cannot be {count}. Give from 2 to 26, or a master scale.")
        scores, tail = np.asarray(scores), 0.5 / count if count > 2 else 0.5
        ends = np.quantile(scores, [tail, 1 - tail], weights=weights, method="inverted_cdf")
        cuts = np.unique(np.rint(np.linspace(ends[0], ends[1], count - 1))).astype(np.int64)
        filled = np.unique(cuts.searchsorted(scores, "right"))
        lowest = cuts[filled[1:] - 1][::-1].tolist()
        return cls(Grades(tuple(ascii_uppercase[: len(filled)]), tuple(lowest)))

    @classmethod
    def from_table(cls, table: Any, scale: Scale) -> Self:
        """A bank's own scale.

        Parameters
        ----------
        table : frame or dict of columns
            A row for each `grade`, with its `lowest_score`, its `highest_pd` or its `pd`. Grades
            that have only a `pd` part at the geometric means. Over 1, PDs are in percent.
        scale : Scale
            How a probability becomes points.
        """
        frame = as_frame(table)
        names = _column(frame, _NAME, without=f"{_PD}|{_SCORE}")
        lowest = _numbers(frame, _SCORE, without=_HIGH)
        highest_pd = _numbers(frame, f"(?=.*{_PD}).*{_HIGH}", without=_LOW)
        pds = _numbers(frame, _PD, without=f"{_LOW}|{_HIGH}")
        stated = [values for values in (highest_pd, pds) if values is not None]
        if stated and np.nanmax(stated) > 1:
            for values in stated:
                values /= 100
        risk = -lowest if lowest is not None else next(iter(stated), None)
        if risk is None or len(frame) < 2 or np.isnan(risk).sum() > 1:
            raise InputError(
                "`grades`: a master scale has a row for each of two or more grades, with the "
                'columns "grade" and one of "lowest_score", "highest_pd" and "pd". This has '
                f"{quoted(frame.columns)}, and only the riskiest grade may lack its number."
            )
        order = np.argsort(risk)
        if pds is not None and not ((pds > 0) & (pds <= 1)).all():
            raise InputError('`grades`: give every grade a "pd" above 0 and at most 1, or 100%.')
        if lowest is not None:
            cuts = np.ceil(lowest[order][:-1])
        else:
            cuts = _scores_at(risk[order], scale, are_limits=highest_pd is not None)
        labels = (frame.to_series() if names is None else names).cast(pl.String).fill_null("")
        floor = np.nan if lowest is None else lowest[order[-1]]
        return cls(
            Grades(tuple(labels[order]), tuple(map(int, cuts))),
            None if pds is None else tuple(pds[order].tolist()),
            int(floor) if np.isfinite(floor) else None,
        )

    def test(
        self, scores: ArrayLike, y: ArrayLike, scale: Scale, weights: Floats | None = None
    ) -> pl.DataFrame:
        """Set each grade's bad rate against its promise, by the two-sided Jeffreys test.

        Parameters
        ----------
        scores : array-like of shape (n_rows,)
            Scores of loans that the model was not fitted on.
        y : array-like of shape (n_rows,)
            1 for bad and 0 for good.
        scale : Scale
            The probability that each score stands for.
        weights : ndarray of shape (n_rows,), optional
            How many borrowers each row stands for.

        Returns
        -------
        polars.DataFrame
            A row for each grade. `predicted` is its own PD, or else the mean of the scores'. `low`
            and `high` bound the `observed` rate at 95%. `p_value` has Holm's correction, and the
            `verdict` is "holds", "riskier", "safer" or "empty".
        """
        scores = np.asarray(scores)
        is_bad = checked_labels(y, len(scores))
        weights = np.ones(len(scores)) if weights is None else weights
        places, probability = self.grades.places(scores), scale.probabilities(scores)
        # The last grade has no end, so it shows the lowest score that the scale can give.
        floor = min(scale.scores(np.ones(1))[0], scores.min()) if self.floor is None else self.floor
        rows = []
        for place, name in enumerate(self.grades.names):
            inside = places == place
            row: dict[str, Any] = {
                "grade": name,
                "lowest_score": int((*self.grades.lowest_scores, floor)[place]),
                "share": weights[inside].sum() / weights.sum(),
                "predicted": None if self.pds is None else self.pds[place],
                "observed": None,
                "rows": np.count_nonzero(inside),
                "bads": np.count_nonzero(is_bad[inside]),
            }
            if inside.any():
                promise = row["predicted"] or np.average(probability[inside], None, weights[inside])
                row |= _tested(float(promise), is_bad[inside], weights[inside])
            rows.append(row)
        return _with_verdicts(pl.DataFrame(rows))


def _tested(predicted: float, is_bad: Any, weights: Floats) -> dict[str, float]:
    observed, size = float(np.average(is_bad, weights=weights)), effective_size(weights)
    below = float(betainc(observed * size + 0.5, (1 - observed) * size + 0.5, predicted))
    low, high = wilson(observed, size)
    p_value = 2 * min(below, 1 - below)
    return {
        "predicted": predicted,
        "observed": observed,
        "low": low,
        "high": high,
        "p_value": p_value,
    }


def _with_verdicts(table: pl.DataFrame) -> pl.DataFrame:
    raw = table["p_value"]
    corrected = raw.clone().scatter(raw.is_not_null().arg_true(), holm(raw.drop_nulls()))
    return table.with_columns(corrected).with_columns(
        verdict=pl.when(pl.col("rows") == 0)
        .then(pl.lit("empty"))
        .when(pl.col("p_value") >= _LEVEL)
        .then(pl.lit("holds"))
        .when(pl.col("observed") > pl.col("predicted"))
        .then(pl.lit("riskier"))
        .otherwise(pl.lit("safer"))
    )


def _scores_at(pds: Floats, scale: Scale, are_limits: bool) -> Floats:
    """The lowest score of each grade but the last, from their ascending limits or their own PDs."""
    limits = pds[:-1] if are_limits else np.sqrt(pds[:-1] * pds[1:])
    if not ((limits > 0) & (limits < 1)).all():
        raise InputError("`grades`: every grade but the riskiest needs a PD between 0 and 1.")
    return np.ceil(scale.even_score + scale.factor * np.log((1 - limits) / limits) - 1e-9)


def _column(frame: pl.DataFrame, pattern: str, without: str) -> pl.Series | None:
    """The first column whose name has the one pattern and not the other."""
    for cells in frame:
        name = " ".join(words_of(cells.name))
        if re.search(pattern, name) and not re.search(without, name):
            return cells
    return None


def _numbers(frame: pl.DataFrame, pattern: str, without: str) -> Floats | None:
    cells = _column(frame, pattern, without)
    return None if cells is None else parse_numbers(cells).to_numpy(writable=True)
