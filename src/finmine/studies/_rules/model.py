"""The model that the study saves, and its answers for new series."""

from dataclasses import dataclass
from typing import ClassVar, Self, Unpack

import numpy as np
import polars as pl

from finmine._core.arrays import Floats, Ints
from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine.envelopes import SeriesRules
from finmine.io import Reading, SeriesSet, Source
from finmine.prices import Cleaning
from finmine.rules import RulePredictions
from finmine.studies._model import Model
from finmine.studies._rules.intake import Collection, new_prices, new_series
from finmine.studies._rules.labels import keys


@dataclass(frozen=True, eq=False)
class Answers:
    """The verdicts on the usable series of a collection, which `X` holds in the model's shape."""

    rules: SeriesRules
    source: Collection
    X: Floats
    verdicts: RulePredictions

    def truth(self) -> Ints:
        """Each usable series' class: -1 if it has no label, and one past the last if it is new."""
        places = {key: at for at, key in enumerate(keys(self.rules.classes.tolist()))}
        own = keys([self.source.labels[row] for row in self.source.usable])
        return np.array([-1 if key is None else places.get(key, len(places)) for key in own])

    def table(self) -> pl.DataFrame:
        """A row for each series of the input, with no prediction for one that is not usable."""
        source = self.source
        places: list[int | None] = [None] * len(source.names)
        for at, row in enumerate(source.usable):
            places[row] = at
        chance = pl.Series("probability", self.verdicts.probabilities.max(axis=1))
        answers = self.rules.nearest.explained(self.verdicts).with_columns(chance)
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

    def read(self, data: Source | SeriesSet, **reading: Unpack[Reading]) -> Collection:
        if self.cleaning is None:
            return new_series(data, self.rules.shape, self.target, **reading)
        if isinstance(data, SeriesSet):
            raise InputError("The rules were learnt from prices. Give them prices, not series.")
        dates = np.array(self.rules.step_names, "datetime64")
        return new_prices(data, dates, self.cleaning, **reading)

    def answer(self, source: Collection) -> Answers:
        X = self.rules.shape.conform(source.X)
        return Answers(self.rules, source, X, self.rules.decide(X))

    def to_state(self) -> State:
        cleaning = self.cleaning and {
            "max_missing": self.cleaning.max_missing,
            "repair": self.cleaning.repair,
        }
        return {**self.rules.to_state(), "target": self.target, "cleaning": cleaning}

    @classmethod
    def from_state(cls, state: State) -> Self:
        rules, cleaning = SeriesRules.from_state(state), None
        if (settings := state["cleaning"]) is not None:
            if len(np.array(rules.step_names, "datetime64")) != rules.shape.length:
                raise ValueError("the model of prices lacks its dates")
            cleaning = Cleaning(float(settings["max_missing"]), bool(settings["repair"]))
        return cls(rules, None if state["target"] is None else str(state["target"]), cleaning)
