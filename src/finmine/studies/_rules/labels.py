"""The class of each series: from its file, from a file of labels, or from its row number."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from finmine._core.errors import InputError
from finmine._core.words import listed
from finmine._tabular.frames import category_key
from finmine.io import Source, read_labels

LabelSource: TypeAlias = Source | Mapping[Any, Any]
_CLUSTER, _NO_GROUP = "cluster", "-1"
_RANGE = re.compile(r"\s*(\d{1,12})\s*(?:-\s*(\d{1,12})\s*)?=\s*(\S.*?)\s*")


def by_rows(ranges: Sequence[str], count: int) -> list[str | None]:
    """A label or None for each of `count` series, from ranges of rows that are numbered from 1.

    >>> by_rows(["1-2=flat", "4=up"], 4)
    ['flat', 'flat', None, 'up']
    """
    labels: list[str | None] = [None] * count
    for text in ranges:
        if not (found := _RANGE.fullmatch(text)):
            raise InputError(f"--row-labels: {text!r} is not ROWS=LABEL, such as 1-100=normal.")
        first, last = int(found[1]), int(found[2] or found[1])
        if not 1 <= first <= last <= count:
            raise InputError(f"--row-labels: in {text!r}, give rising rows from 1 to {count:,}.")
        if any(labels[first - 1 : last]):
            raise InputError(f"--row-labels: {text!r} labels a row again. Give each row one label.")
        labels[first - 1 : last] = [found[3]] * (last - first + 1)
    return labels


def from_file(
    source: LabelSource, names: Sequence[str], column: str | None
) -> tuple[list[str | None], list[str]]:
    """A label or None for each name, and notes.

    A table of clusters gives those, though it may repeat the sectors, and its -1 is no label.
    """
    if column is None and not isinstance(source, Mapping):
        with suppress(InputError):  # it has no such column
            return from_file(source, names, _CLUSTER)
    found = read_labels(source, names, columns=None if column is None else {"label": column})
    labels, notes = found.labels, list(found.notes)
    if found.unmatched:
        notes.append(f"Given a label, but not in this study: {listed(found.unmatched)}.")
    if column == _CLUSTER:
        labels = [None if label == _NO_GROUP else label for label in labels]
    return labels, notes


def keys(labels: Sequence[Any]) -> list[str | None]:
    """Spellings that are equal for equal classes, such as 1 and "1.0", or "Up" and "up"."""
    texts = pl.Series([None if label is None else str(label) for label in labels], dtype=pl.String)
    return pl.select(category_key(pl.lit(texts))).to_series().to_list()


def among(labels: Sequence[Any], classes: Sequence[str]) -> list[bool]:
    """Which labels are of the chosen classes, each of which must occur. None chosen means all."""
    own, wanted = keys(labels), keys(classes)
    if absent := [name for name, key in zip(classes, wanted, strict=True) if key not in own]:
        known = sorted({str(label) for label in labels if label is not None})
        raise InputError(
            f"--classes: no series has the label {listed(absent)}. There are {listed(known, 20)}."
        )
    return [not classes or key in wanted for key in own]


def typed(labels: Sequence[Any]) -> NDArray[Any]:
    """Labels as an array, of whole numbers if each is written as one, so that 10 follows 9."""
    is_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,15}", str(label)) for label in labels)
    return np.array([int(label) for label in labels] if is_whole else labels)
