"""The principal components behind the bars view, and the ranking by composite score."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from finmine.cluster import BarComponents, composite_ranking
from finmine.report import Block, Chart, Grid, Paragraph, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._market.views import Groups

_LISTED = 10


@dataclass(frozen=True, eq=False)
class Components:
    """The `tables` are `components`, a row for each, and `ranking`, a row for each member."""

    groups: Groups
    kept: int
    tables: dict[str, pl.DataFrame]

    @classmethod
    def of(cls, groups: Groups) -> Self | None:
        """None for any view but bars."""
        learned, items = groups.grouping.fitted.learned, groups.items
        if not isinstance(learned, BarComponents):
            return None
        bars, numbers = items.data("bars", groups.members), 1 + np.arange(len(learned.shares))
        variables = list(items.bars) or [f"variable_{number}" for number in numbers]
        components = pl.DataFrame(
            {
                "component": numbers,
                "share": learned.shares,
                "cumulative": learned.shares.cumsum(),
                "kept": numbers <= learned.kept,
                **dict(zip(variables, learned.basis, strict=True)),
            }
        )
        ranked, held = composite_ranking(bars), learned.contributions(bars)
        ranking = items.keys[groups.members].with_columns(
            rank=ranked.ranks,
            score=ranked.scores,
            cluster=groups.grouping.labels,
            **{f"cumulative_{number}": held[:, number - 1] for number in numbers[: learned.kept]},
        )
        ranking = ranking.sort("rank", maintain_order=True)
        return cls(groups, learned.kept, {"components": components, "ranking": ranking})

    @property
    def facts(self) -> dict[str, Any]:
        return {"components": self.kept, "variance_kept": self._variance_kept}

    @property
    def _variance_kept(self) -> float:
        return float(self.tables["components"]["cumulative"][self.kept - 1])

    def sections(self) -> list[Section]:
        return [
            Section("Principal components", self._components()),
            Section("Ranking by composite score", self._ranking()),
        ]

    def _components(self) -> list[Block]:
        components, noun = self.tables["components"], self.groups.items.noun
        variables = components.columns[4:]
        text = (
            f"Each variable is standardised within its {noun.one}, and one set of components is "
            f"fitted to all. The first {self.kept} of {components.height} hold "
            f"{self._variance_kept:.1%} of the variance, and only those are compared."
        )
        table = Table(
            components.drop("kept"),
            "Shares of the variance, and weights",
            "The highlighted components are kept.",
            labels={name: name.replace("_", " ").capitalize() for name in components.columns},
            formats={"share": ".1%", "cumulative": ".1%"} | dict.fromkeys(variables, "z.2f"),
            highlight=range(self.kept),
        )
        held = self.tables["ranking"][f"cumulative_{self.kept}"].to_numpy()
        figure = charts.histogram({noun.many: held}, x=Axis("Cumulative contribution", ".2~%"))
        caption = (
            f"The share of each {noun.one}'s own variance that the kept components hold. The "
            f"least is {held.min():.1%}, and ranking.csv lists them all."
        )
        return [Paragraph(text), table, Chart(figure, f"What is kept of each {noun.one}", caption)]

    def _ranking(self) -> list[Block]:
        ranking, keys = self.tables["ranking"], self.groups.items.keys.columns
        shown = ranking.select(
            Rank="rank",
            Name=pl.concat_str(keys, separator=" "),
            Score="score",
            Group="cluster",
            Kept=f"cumulative_{self.kept}",
        )
        text = (
            "The score adds up the principal components of the mean bars, each weighted by its "
            "share of the variance. Dear and heavily traded stocks rank first. It is a measure of "
            "size, and says nothing of returns."
        )
        formats = {"Score": "z.2f", "Kept": ".1%"}
        ends = [Table(shown.head(_LISTED), "First", formats=formats)]
        if shown.height > _LISTED:
            ends.append(Table(shown[_LISTED:].tail(_LISTED), "Last", formats=formats))
        return [Paragraph(text), Grid(ends)]
