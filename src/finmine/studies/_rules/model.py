"""The model that the study saves, the series that it takes, and its answers for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self, Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Dates, Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine._core.words import counted
from finmine._tabular.frames import category_key
from finmine.envelopes import SeriesRules
from finmine.io import Reading, SeriesSet, Source, read_prices
from finmine.prices import Cleaning, Panel
from finmine.rules import RulePredictions
from finmine.studies._inputs.prices import Market
from finmine.studies._inputs.series import FilledSeries, series_for_model, series_in_memory
from finmine.studies._model import Model

BASE = 100.0
"""Every stock's closes are rebased to start at this."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NamedSeries:
    """Every series' name and label or None, and in `X` those at the `usable` places.

    Stocks are named by ticker, and have a `market` and `dates`. Other series are named by their
    row, from 1. `reasons` says why each of the others is not usable.
    """

    names: list[str]
    labels: list[Any]
    usable: Ints
    X: Floats | list[Floats]
    notes: Sequence[str] = ()
    market: Market | None = None
    dates: Dates | None = None
    reasons: dict[str, str] = field(default_factory=dict)

    def count(self, number: int) -> str:
        """So many of these stocks or series."""
        return counted(number, "stock") if self.market else counted(number, "series", "series")

    @classmethod
    def of_series(cls, series: SeriesSet) -> Self:
        """The series that have values, with their gaps filled. A label of NaN is none."""
        filled = FilledSeries.of(series)
        names = [str(row + 1) for row in range(len(series.X))]
        labels = [None] * len(names) if series.y is None else series.y.tolist()
        labels = [None if isinstance(one, float) and np.isnan(one) else one for one in labels]
        reasons = {names[row]: "It has no values." for row in np.flatnonzero(~filled.usable)}
        usable = np.flatnonzero(filled.usable)
        return cls(
            names=names,
            labels=labels,
            usable=usable,
            X=filled.X,
            notes=filled.notes,
            reasons=reasons,
        )

    @classmethod
    def of_prices(cls, raw: Panel, cleaning: Cleaning, dates: Dates | None = None) -> Self:
        """Cleaned closes as a percentage of the first, on `dates` or else on their own days."""
        cleaned = cleaning(raw)
        panel = cleaned.panel
        dates = panel.dates if dates is None else dates
        priced, wanted = (
            days.astype("datetime64[s]").astype(np.int64) for days in (panel.dates, dates)
        )
        place = {ticker: at for at, ticker in enumerate(raw.tickers)}
        usable, X, reasons = [], [], {}
        for ticker, close in zip(panel.tickers, panel.close, strict=True):
            is_priced = np.interp(wanted, priced, np.isfinite(close), left=0, right=0) == 1
            if 1 - is_priced.mean() > cleaning.max_missing or not is_priced.any():
                reasons[ticker] = f"It has no price on {1 - is_priced.mean():.0%} of the days."
                continue
            line = np.interp(wanted, priced[np.isfinite(close)], close[np.isfinite(close)])
            usable.append(place[ticker])
            X.append(BASE * line / line[0])
        if not usable:
            raise InputError(
                f"No stock has prices from {dates[0]} to {dates[-1]}, the days that the rules are "
                "about. Give prices for those days."
            )
        return cls(
            names=raw.tickers,
            labels=[None] * len(raw.tickers),
            usable=np.array(usable),
            X=np.array(X),
            market=Market(raw, cleaned, None, cleaning),
            dates=dates,
            reasons=reasons,
        )


@dataclass(frozen=True, eq=False)
class ClassifiedSeries:
    """The predictions for the usable series of a `source`, which `X` holds in the rules' shape."""

    rules: SeriesRules
    source: NamedSeries
    X: Floats
    predictions: RulePredictions

    @cached_property
    def truth(self) -> Ints:
        """Each usable series' class: -1 if it has no label, and one past the last if it is new."""
        places = {key: at for at, key in enumerate(class_keys(self.rules.classes.tolist()))}
        keys = class_keys([self.source.labels[row] for row in self.source.usable])
        return np.array([-1 if key is None else places.get(key, len(places)) for key in keys])

    def table(self) -> pl.DataFrame:
        """A row for each series of the input, with no prediction for one that is not usable."""
        source = self.source
        places: list[int | None] = [None] * len(source.names)
        for at, row in enumerate(source.usable):
            places[row] = at
        probability = pl.Series("probability", self.predictions.probabilities.max(axis=1))
        answers = self.rules.nearest.explained(self.predictions).with_columns(probability)
        table = answers.select(pl.all().gather(pl.Series(places, dtype=pl.Int64)))
        if source.market:
            table.insert_column(0, pl.Series("ticker", source.names))
        if any(label is not None for label in source.labels):
            table = table.with_columns(pl.Series("actual", source.labels))
        return table


@dataclass(frozen=True, eq=False)
class RulesModel(Model):
    """Rules, and how to read series for them: by a `target` column, or as prices to be cleaned."""

    kind: ClassVar[str] = "rules"
    rules: SeriesRules
    target: str | None = None
    cleaning: Cleaning | None = None

    def __str__(self) -> str:
        return str(self.rules)

    def read(self, data: Source | SeriesSet, **reading: Unpack[Reading]) -> NamedSeries:
        """New series, or new stocks on the days that the rules are about."""
        shape = self.rules.shape
        if self.cleaning is None:
            steps = None if shape.stretches else shape.length
            return NamedSeries.of_series(series_for_model(data, self.target, steps, **reading))
        if isinstance(data, SeriesSet) or series_in_memory(data):
            raise InputError("The rules were learnt from prices. Give them prices, not series.")
        raw, dates = read_prices(data, **reading), np.array(self.rules.step_names, "datetime64")
        inside = (raw.dates >= dates[0]) & (raw.dates <= dates[-1])
        if inside.sum() > 1:
            raw = raw.select(days=inside)
        return NamedSeries.of_prices(raw, self.cleaning, dates)

    def classify(self, source: NamedSeries) -> ClassifiedSeries:
        """Apply the rules to the usable series."""
        X = self.rules.shape.conform(source.X)
        return ClassifiedSeries(self.rules, source, X, self.rules.decide(X))

    def to_state(self) -> State:
        cleaning = None
        if self.cleaning is not None:
            cleaning = {"max_missing": self.cleaning.max_missing, "repair": self.cleaning.repair}
        return {**self.rules.to_state(), "target": self.target, "cleaning": cleaning}

    @classmethod
    def from_state(cls, state: State) -> Self:
        rules, cleaning = SeriesRules.from_state(state), None
        if (settings := state["cleaning"]) is not None:
            if len(np.array(rules.step_names, "datetime64")) != rules.shape.length:
                raise ValueError("the model of prices lacks its dates")
            cleaning = Cleaning(float(settings["max_missing"]), bool(settings["repair"]))
        return cls(rules, None if state["target"] is None else str(state["target"]), cleaning)


def class_keys(labels: Sequence[Any]) -> list[str | None]:
    """Spellings that are equal for equal classes, such as 1 and "1.0", or "Up" and "up"."""
    texts = pl.Series([None if label is None else str(label) for label in labels], dtype=pl.String)
    return pl.select(category_key(pl.lit(texts))).to_series().to_list()
