"""One applicant at a time, in plain Python, since frames and arrays are slow for a single row."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from finmine._core.errors import InputError
from finmine._tabular.frames import as_frame
from finmine._tabular.names import match_columns, quoted
from finmine.binning import NumericBins
from finmine.credit._scorecard.card import MOST_REASONS, Card, Characteristic, Reason
from finmine.credit._scorecard.grades import Grades

_MOST_REMEMBERED = 10_000
_PLAIN_TYPES = frozenset({float, int, np.float64, np.int64, np.int32, np.int16, np.int8})
_LONGEST_PLAIN = 20
_EXACT = 2.0**53


@dataclass(frozen=True)
class Assessment:
    """One applicant's result.

    Attributes
    ----------
    score : int
        The points. Higher is safer.
    probability : float
        Of being bad.
    decision : {"approve", "refuse"} or None
        None if there is no cut-off.
    grade : str or None
        None if there are no grades.
    reasons : tuple of Reason
        Up to four, the greatest loss of points first.
    unknown : tuple of str
        The variables whose cell was unreadable or an unseen category.
    """

    score: int
    probability: float
    decision: str | None
    grade: str | None
    reasons: tuple[Reason, ...]
    unknown: tuple[str, ...]


class _Lookup:
    """Finds the bin of a cell. All but plain numbers go once through the library's own reader."""

    def __init__(self, one: Characteristic, reasons: Sequence[Reason], decimal: str) -> None:
        self.bins = bins = one.binned.bins
        self.name, self.points, self.reasons = one.binned.name, one.points.tolist(), reasons
        self.decimal = decimal
        self.is_number = bins.column.kind == "number"
        if isinstance(bins, NumericBins):
            self.cuts = bins.cuts
            self.special = {code: at for at, code in enumerate(bins.special, bins.ordinary)}
        self.remembered: dict[tuple[type, Any], tuple[int, bool]] = {}
        if bins.column.is_categorical:
            labels = bins.column.labels
            self.remembered = dict(zip([(str, x) for x in labels], self._read(labels), strict=True))

    def find(self, cell: Any) -> tuple[int, bool]:
        """The cell's bin, and whether it was unreadable or unseen."""
        kind = type(cell)
        if cell is None or (kind in _PLAIN_TYPES and cell != cell):
            return self.bins.missing, False
        if self.is_number:
            if kind is str and self._is_plain(cell):
                cell, kind = float(cell), float
            if kind in _PLAIN_TYPES and -_EXACT < cell < _EXACT:
                return self.special.get(cell) or bisect_right(self.cuts, cell), False
        try:
            found = self.remembered.get((kind, cell))
        except TypeError:
            raise InputError(f'"{self.name}" is a {kind.__name__}. Give one value.') from None
        if found is None:
            # A whole number past 64 bits fits no column, but its digits do.
            [found] = self._read([str(cell) if kind is int else cell])
            if len(self.remembered) < _MOST_REMEMBERED:
                self.remembered[kind, cell] = found
        return found

    def _is_plain(self, text: str) -> bool:
        digits = text.removeprefix("-")
        if self.decimal == ".":
            digits = digits.replace(".", "", 1)
        return len(digits) < _LONGEST_PLAIN and digits.isascii() and digits.isdigit()

    def _read(self, cells: Sequence[Any]) -> list[tuple[int, bool]]:
        typed = np.array(cells) if cells and isinstance(cells[0], np.generic) else list(cells)
        column = as_frame({"cell": typed}).to_series()
        values, unknown = self.bins.column.read(column, self.decimal, infinite=True)
        return list(zip(self.bins.codes(values).tolist(), unknown.tolist(), strict=True))


class ApplicantScorer:
    """A card as lists and dicts."""

    def __init__(
        self, card: Card, lowest_approved: int | None, grades: Grades | None, decimal: str
    ) -> None:
        self._base, self._lowest_approved, self._grades = card.base, lowest_approved, grades
        self._scale, self._names = card.scale, card.columns.names
        self._lookups = [
            _Lookup(one, reasons, decimal)
            for one, reasons in zip(card.characteristics, card.bin_reasons, strict=True)
        ]
        self._meanings: dict[int, tuple[float, str | None, str | None]] = {}
        self._last_respelling: tuple[tuple[Any, ...] | None, list[Any]] = (None, [])

    def score(self, applicant: Any) -> Assessment:
        score, reasons, unknown = self._base, [], []
        for lookup, cell in zip(self._lookups, self._cells(applicant), strict=True):
            place, is_unknown = lookup.find(cell)
            score += lookup.points[place]
            if lookup.reasons[place].points > 0:
                reasons.append(lookup.reasons[place])
            if is_unknown:
                unknown.append(lookup.name)
        reasons.sort(key=lambda reason: -reason.points)
        meaning = self._meanings.get(score) or self._meaning(score)
        return Assessment(score, *meaning, tuple(reasons[:MOST_REASONS]), tuple(unknown))

    def _meaning(self, score: int) -> tuple[float, str | None, str | None]:
        """The probability, the decision and the grade, which are remembered for each score."""
        scores, decision = np.array([score]), None
        if self._lowest_approved is not None:
            decision = "approve" if score >= self._lowest_approved else "refuse"
        grade = self._grades.names[self._grades.places(scores)[0]] if self._grades else None
        self._meanings[score] = (float(self._scale.probabilities(scores)[0]), decision, grade)
        return self._meanings[score]

    def _cells(self, applicant: Any) -> list[Any]:
        """The applicant's cells, in the card's order."""
        if not isinstance(applicant, Mapping):
            if getattr(applicant, "ndim", 0) != 1 or not hasattr(applicant, "index"):
                raise InputError(
                    f"An applicant cannot be a {type(applicant).__name__}. Give a dict or a pandas "
                    "row, or score a table with predict."
                )
            applicant = dict(zip(applicant.index.tolist(), applicant.to_numpy(), strict=True))
        try:
            return [applicant[name] for name in self._names]
        except KeyError:
            return [applicant[key] for key in self._respelled(tuple(applicant))]

    def _respelled(self, keys: tuple[Any, ...]) -> list[Any]:
        """The applicant's own key for each variable, as `predict` matches columns."""
        last_keys, own = self._last_respelling
        if keys != last_keys:
            by_text = {str(key): key for key in keys}
            written = match_columns(self._names, list(by_text))
            if absent := [name for name in self._names if name not in written]:
                raise InputError(
                    f"The applicant lacks {quoted(absent)}, which the model uses. "
                    "Give None for a value that is not known."
                )
            own = [by_text[written[name]] for name in self._names]
            self._last_respelling = (keys, own)
        return own
