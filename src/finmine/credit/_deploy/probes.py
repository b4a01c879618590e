"""Generated applicants that reach every bin and every cut of a card."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from finmine._tabular.privacy import RARE
from finmine.binning import Bins, NumericBins
from finmine.credit._scorecard.card import Card

_MIXED_ROWS = 200
_UNSEEN = "never seen"


def probe_rows(card: Card) -> tuple[pl.Series, pl.DataFrame]:
    """What each row tests, and the rows.

    Each of the first differs in one cell from the best applicant, so that a wrong score points to
    its cause. The rest mix those cells at random, to reach many scores and orders of reasons.
    """
    rng = np.random.default_rng(0)
    probes = [list(_probes(one.binned.bins)) for one in card.characteristics]
    names = card.columns.names
    tests = [f"{name}: {test}" for name, own in zip(names, probes, strict=True) for test, _ in own]
    columns, start = [], 0
    for one, own in zip(card.characteristics, probes, strict=True):
        bins = one.binned.bins
        dtype = pl.Float64 if bins.column.kind == "number" else pl.String
        cells = pl.Series(bins.column.name, [cell for _, cell in own], dtype)
        best = one.points[bins.codes(bins.column.read(cells)[0])].argmax()
        chosen = np.append(np.full(len(tests), best), rng.integers(len(own), size=_MIXED_ROWS))
        chosen[start : start + len(own)] = range(len(own))
        columns.append(cells.gather(chosen))
        start += len(own)
    return pl.Series("tests", tests + ["a mixture"] * _MIXED_ROWS), pl.DataFrame(columns)


def _probes(bins: Bins) -> Iterator[tuple[str, Any]]:
    column = bins.column
    if isinstance(bins, NumericBins):
        as_cell = float if column.kind == "number" else column.show
        for cut in bins.cuts:
            below, above = _beside(cut, is_date=column.kind == "date")
            yield f"just under {column.show(cut)}", as_cell(below)
            yield f"on {column.show(cut)}", as_cell(cut if column.kind == "number" else above)
            if column.kind == "number":
                yield f"just over {column.show(cut)}", above
        if not bins.cuts:
            yield "any value", as_cell(math.floor(max(bins.special, default=0)) + 1)
        yield from ((f"the code {column.show(code)}", as_cell(code)) for code in bins.special)
    else:
        yield from (("a category", label) for label in column.labels if label != RARE)
        yield "an unseen category", _UNSEEN
    yield "missing", None


def _beside(cut: float, is_date: bool) -> tuple[float, float]:
    """The day before and the first day from a cut, or numbers that a spreadsheet keeps apart."""
    if is_date:
        return math.ceil(cut) - 1, math.ceil(cut)
    step = 1e-9 * (abs(cut) or 1)
    return float(f"{cut - step:.12g}"), float(f"{cut + step:.12g}")
