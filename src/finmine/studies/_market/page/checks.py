"""How compact the groups are, how the scores change with k, and how faithful the tree is."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
import polars as pl

from finmine.cluster import BarComponents, composite_ranking
from finmine.metrics import Validity, scatter
from finmine.report import Block, Chart, Grid, Paragraph, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._items.items import Noun
from finmine.studies._market.page.wording import group_name, method_name, separation
from finmine.studies._market.scores import Match, curve_method, validity_curve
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


_MOST_DRAWN = 40
_MEASURES = {
    "adjusted_rand": ("Adjusted Rand index", "The Rand index less chance: 0 is chance, 1 perfect."),
    "rand": ("Rand index", "The share of pairs that both put together, or both apart."),
    "jaccard": ("Jaccard index", "Of the pairs that either puts together, the share that both do."),
    "fowlkes_mallows": ("Fowlkes-Mallows", "The geometric mean of precision and recall of pairs."),
    "f_measure": ("F-measure", "How well each {known} is matched by its best group, up to 1."),
    "entropy": ("Entropy", "Bits of doubt about the {known}, given the group. Less is better."),
    "mutual_information": ("Mutual information", "What the group tells of the {known}, in nats."),
    "normalized_mutual_information": ("Normalised mutual information", "The same, from 0 to 1."),
}


def tables(match: Match | None) -> dict[str, pl.DataFrame]:
    """`agreement`, in one row, and `confusion`, with a row for each cell that is not empty."""
    if match is None:
        return {}
    table, (rows, columns) = match.table, match.table.counts.nonzero()
    cells = {
        "known": table.classes[rows],
        "cluster": table.groups[columns],
        "count": table.counts[rows, columns],
    }
    return {"agreement": pl.DataFrame([asdict(match.agreement)]), "confusion": pl.DataFrame(cells)}


def sections(match: Match | None, noun: Noun) -> list[Section]:
    """Every measure of agreement, with its meaning."""
    if match is None:
        return []
    rows = [
        (name, getattr(match.agreement, key), meaning.format(known=noun.known))
        for key, (name, meaning) in _MEASURES.items()
    ]
    table = Table(
        pl.DataFrame(rows, ["Measure", "Value", "Meaning"], orient="row"),
        caption=f"The {noun.many} that are in no group count as one more group.",
        formats={"Value": "z.3f"},
    )
    return [Section(f"Agreement with the {noun.known}s", [table])]


def confusion_chart(match: Match, noun: Noun) -> Chart:
    """The counts, with the known groups in the order of the groups that hold most of each."""
    counts, groups = match.table.counts, match.table.groups
    columns = np.argsort(groups < 0, kind="stable")[:_MOST_DRAWN]
    rows = np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_DRAWN]
    rows = rows[np.argsort(counts[np.ix_(rows, columns)].argmax(axis=1), kind="stable")]
    figure = charts.confusion_matrix(
        counts[np.ix_(rows, columns)],
        match.table.classes[rows].tolist(),
        [label if label >= 0 else "none" for label in groups[columns]],
        row_title="",
        column_title="Group",
        height=440,
    )
    caption = (
        f"The {noun.many} by {noun.known} and group: the darker the cell, the more of its row it "
        f"holds. The adjusted Rand index is {match.agreement.adjusted_rand:z.2f}, where 0 is "
        "chance and 1 is a perfect match."
    )
    if max(counts.shape) > _MOST_DRAWN:
        caption += f" Only the {_MOST_DRAWN} largest rows and columns are drawn."
    return Chart(figure, f"Groups against {noun.known}s", caption)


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
