"""How compact the groups are, how the scores change with k, and how faithful the tree is."""

from dataclasses import asdict, dataclass, fields
from typing import Self

import numpy as np
import polars as pl

from finmine.metrics import Validity, scatter
from finmine.report import Block, Chart, Grid, Paragraph, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._items.page_wording import method_name
from finmine.studies._market.page_wording import group_name, separation
from finmine.studies._market.scores import curve_method, validity_curve
from finmine.studies._market.views import Groups

_MOST_BARS, _TOP_MERGES = 40, 30
_RATIOS = {
    "ratio": "Mean / closest",
    "worst_ratio": "Widest / closest",
    "mean_ratio": "Mean / mean",
}
_CURVES = (
    (
        "Silhouette",
        {"silhouette": "Silhouette"},
        "Higher is better. It tends to favour few groups.",
    ),
    ("Davies-Bouldin", {"davies_bouldin": "Index"}, "Overlap of groups. Lower is better."),
    ("Dunn", {"dunn": "Index"}, "The narrowest gap over the widest group. Higher is better."),
    ("Scatter over separation", _RATIOS, "Groups' scatter / centres' distance. Lower is better."),
)


@dataclass(frozen=True, eq=False)
class Quality:
    """The `tables` are `groups`, `validity` and, where a tree was grown, `merges`."""

    groups: Groups
    tables: dict[str, pl.DataFrame]

    @classmethod
    def of(cls, groups: Groups) -> Self:
        grouping = groups.grouping
        tables = {"groups": _by_group(groups), "validity": validity_table(validity_curve(grouping))}
        if grouping.tree is not None and grouping.inconsistency is not None:
            merges = grouping.tree[: len(grouping.inconsistency)][::-1]
            tables["merges"] = pl.DataFrame(
                {
                    "groups_after": 1 + np.arange(len(merges)),
                    "height": merges[:, 2],
                    "size": merges[:, 3].astype(np.int64),
                    "inconsistency": grouping.inconsistency[::-1],
                }
            )
        return cls(groups, tables)

    @property
    def silhouette(self) -> float | None:
        """The mean over the grouped members, if there are two groups or more."""
        grouping = self.groups.grouping
        return float(grouping.silhouettes[grouping.labels >= 0].mean()) if grouping.k > 1 else None

    def sections(self) -> list[Section]:
        found = {
            "How many groups?": self._curves(),
            "How tight is each group?": self._silhouettes(),
            "How faithful is the tree?": self._merges(),
        }
        return [Section(title, blocks) for title, blocks in found.items() if blocks]

    def _curves(self) -> list[Block]:
        table, grouping = self.tables["validity"], self.groups.grouping
        if table.height < 2:
            return []
        drawn = []
        for title, columns, caption in _CURVES:
            series = {name: (table["k"], table[column]) for column, name in columns.items()}
            is_log = len(series) > 1 and bool((table["mean_ratio"] > 0).all())
            y = Axis(format=".3~g", log=is_log)
            figure = charts.lines(series, x=Axis("Groups", "d"), y=y, height=240)
            if grouping.k > 1:
                figure = charts.guide(figure, x=grouping.k)
            drawn.append(Chart(figure, title, caption))
        text = (
            f"Each score is of a split by {method_name(curve_method(grouping))} into that many "
            "groups, all from one matrix of distances. The scores often disagree, and each has a "
            "best k even where there are no groups. Trust a sharp peak or dip that several share."
        )
        text += " The dashed line is the number used." if grouping.k > 1 else ""
        return [Paragraph(text), Grid(drawn[:2]), Grid(drawn[2:])]

    def _silhouettes(self) -> list[Block]:
        if self.silhouette is None:
            return []
        table, noun = self.tables["groups"], self.groups.items.noun
        top = table.head(_MOST_BARS)
        low, high = top.select("silhouette_min", "silhouette_max").to_numpy().T
        figure = charts.bars(
            top["cluster"].to_list(),
            {"Silhouette": top["silhouette"]},
            axis=Axis("Silhouette"),
            intervals={"Silhouette": (low, high)},
        )
        caption = "Each group's mean, with its lowest and highest member. Dashed: the mean of all."
        verdict = f"so the groups {separation(self.silhouette)}"
        if not self.groups.grouping.has_groups:
            verdict = "but data with no groups scores as well when it is cut into slices"
        text = (
            f"A {noun.one}'s silhouette is 1 deep inside its group, 0 on a border, and below 0 if "
            f"another group is nearer. The mean is {self.silhouette:z.2f}, {verdict}."
        )
        listing = table.select(
            pl.Series("Group", [group_name(label) for label in table["cluster"]]),
            Size="size",
            Typical="typical",
            Silhouette="silhouette",
            Scatter="scatter",
        )
        figures = Table(
            listing,
            "The figures",
            "Scatter is the members' mean squared distance from their centre.",
            formats={"Silhouette": "z.2f"},
            max_rows=_MOST_BARS,
            rest="groups.csv",
        )
        chart = Chart(charts.guide(figure, y=self.silhouette), "Silhouettes by group", caption)
        return [Paragraph(text), Grid([chart, figures])]

    def _merges(self) -> list[Block]:
        grouping = self.groups.grouping
        if "merges" not in self.tables or self.tables["merges"].height < 2:
            return []
        top = self.tables["merges"].head(_TOP_MERGES)

        def chart(column: str, title: str, caption: str) -> Chart:
            series = {title: (top["groups_after"] + 1, top[column])}
            figure = charts.lines(series, x=Axis("Groups before the join", "d"), height=240)
            return Chart(charts.guide(figure, x=max(grouping.k, 2)), title, caption)

        text = (
            f"The cophenetic correlation is {grouping.cophenetic_correlation:z.2f}. It would be 1 "
            "if the height at which any two join followed their distance exactly. A faithful tree "
            "need not give useful groups: average linkage often wins here by peeling off loners."
        )
        heights = chart("height", "Height of the last joins", "--height cuts the tree below one.")
        jumps = "How far a join tops the two below it, in deviations. It cannot pass 1.15."
        return [Paragraph(text), Grid([heights, chart("inconsistency", "Inconsistency", jumps)])]


def validity_table(scores: list[Validity]) -> pl.DataFrame:
    """A row for each split. A score with no divisor is missing."""
    schema = {
        field.name: pl.Int64 if field.name == "k" else pl.Float64 for field in fields(Validity)
    }
    table = pl.DataFrame([asdict(each) for each in scores], schema)
    return table.with_columns(pl.col(pl.Float64).replace(np.inf, None).fill_nan(None))


def _by_group(groups: Groups) -> pl.DataFrame:
    grouping, silhouette = groups.grouping, pl.col("silhouette")
    members = pl.DataFrame({"cluster": groups.labels, "silhouette": groups.silhouettes})
    table = members.fill_nan(None).filter(pl.col("cluster") >= 0).group_by("cluster")
    scatters = (
        scatter(grouping.distances, grouping.labels[grouping.sampled])
        if grouping.k
        else np.empty(0)
    )
    return (
        table.agg(
            size=pl.len().cast(pl.Int64),
            silhouette=silhouette.mean().round(12),
            silhouette_min=silhouette.min(),
            silhouette_max=silhouette.max(),
        )
        .sort("cluster")
        .with_columns(
            pl.Series("scatter", scatters, pl.Float64),
            pl.Series("typical", groups.items.named(groups.members[grouping.typical]), pl.String),
        )
    )
