"""The labelled series that a study learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine.envelopes import SeriesShape, content_order
from finmine.io import Reading, SeriesSet, Source, Table, load_series, read_any
from finmine.prices import Cleaning, Panel
from finmine.studies._inputs.prices import Day, read_splits
from finmine.studies._rules import labels as labelling
from finmine.studies._rules.intake import Collection, in_memory


def read_collection(
    data: Source | SeriesSet,
    target: str | None,
    period: tuple[Day | None, Day | None],
    actions: Source | None,
    cleaning: Cleaning,
    **reading: Unpack[Reading],
) -> Collection:
    """Read prices if the data has dates and closes, and otherwise a series from each row."""
    start, end = period
    found: Panel | SeriesSet | Table
    if isinstance(data, SeriesSet):
        found = data
    else:
        found = in_memory(data) or read_any(data, target=target, start=start, end=end, **reading)
        if isinstance(found, Table):
            found = load_series(data, target=target, **reading)
    if isinstance(found, Panel):
        splits = None if actions is None else read_splits(actions, found, reading)
        return Collection.of_prices(found, replace(cleaning, actions=splits))
    if start or end or actions is not None:
        raise InputError("--start, --end and --actions are for prices. These series have no dates.")
    return Collection.of_series(found)


def relabelled(
    collection: Collection,
    labels: labelling.LabelSource | None,
    column: str | None,
    ranges: Sequence[str],
) -> Collection:
    """The collection with the labels of a file or of ranges of rows, if either is given."""
    if ranges and (labels is not None or collection.market):
        raise InputError("--row-labels is for series in rows, and takes the place of --labels.")
    if ranges:
        return replace(collection, labels=labelling.by_rows(ranges, len(collection.names)))
    if labels is None:
        return collection
    found, notes = labelling.from_file(labels, collection.names, column)
    return replace(collection, labels=found, notes=(*collection.notes, *notes))


@dataclass(frozen=True, eq=False)
class Training:
    """Series × time × variables, in an order that owes nothing to the file's.

    `y` is each one's place in `classes`, and `reasons` says why the others are left out.
    """

    X: Floats
    y: Ints
    classes: NDArray[Any]
    names: list[str]
    shape: SeriesShape
    source: Collection
    reasons: dict[str, str]

    @classmethod
    def of(cls, source: Collection, classes: Sequence[str]) -> Self:
        is_chosen = labelling.among(source.labels, classes)
        reasons, kept = dict(source.reasons), []
        for at, row in enumerate(source.usable):
            if source.labels[row] is None:
                reasons[source.names[row]] = "It has no label, or is in no group."
            elif not is_chosen[row]:
                reasons[source.names[row]] = "Its class was not chosen."
            else:
                kept.append(at)
        rows = source.usable[kept]
        found, y = np.unique(labelling.typed([source.labels[r] for r in rows]), return_inverse=True)
        _check(found, y, source)
        series = (
            source.X[kept] if isinstance(source.X, np.ndarray) else [source.X[at] for at in kept]
        )
        shape = SeriesShape.of(series)
        order = content_order(X := shape.conform(series), y)
        names = [source.names[row] for row in rows[order]]
        return cls(X[order], y[order], found, names, shape, source, reasons)

    @property
    def step_names(self) -> list[str]:
        return [] if self.source.dates is None else [str(day) for day in self.source.dates]


def _check(classes: NDArray[Any], y: Ints, source: Collection) -> None:
    if not len(y) and source.market:
        raise InputError(
            "No stock has a label. Give --labels a sectors file or clusters.csv of these tickers."
        )
    if not len(y):
        raise InputError(
            "No series has a label. Name their column with --target, or give --labels FILE or "
            "--row-labels, such as 1-100=normal,101-200=cyclic."
        )
    if len(classes) == 1:
        raise InputError(f'Every series is of the class "{classes[0]}". Give at least two classes.')
    if 2 * len(classes) > len(y):
        raise InputError(
            f"There are {len(classes):,} classes among {len(y):,} series, too many to learn from. "
            "Give more series, or check that the labels are classes, and not ids or amounts."
        )
