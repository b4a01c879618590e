"""A view's finer checks: known groups, scores against k, the tree, and the bars' components."""

from dataclasses import asdict, fields
from functools import partial

import numpy as np
import polars as pl

from finmine.metrics import Validity
from finmine.report import Block, Chart, Grid, Paragraph, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._inputs.items import Noun
from finmine.studies._market.page.wording import method_name
from finmine.studies._market.result import BarScores, Degree, Match, ViewResult
from finmine.studies._result import Part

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

_SEPARATION = {
    Degree.HIGH: "stand well apart",
    Degree.MEDIUM: "overlap somewhat",
    Degree.LOW: "overlap much",
}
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
_LISTED = 10


def checks_part(view: ViewResult) -> Part:
    """The checks as sections of their own."""
    return Part(sections=partial(sections, view))


def tables(view: ViewResult) -> dict[str, pl.DataFrame]:
    """`groups` and `validity`, and where they apply `merges`, `agreement` and `confusion`."""
    made = {"groups": groups_table(view), "validity": validity_table(view.curve)}
    if (merges := _merges_table(view)) is not None:
        made["merges"] = merges
    return made | _known_tables(view.match)


def bars_tables(view: ViewResult) -> dict[str, pl.DataFrame]:
    """For the bars view: `components`, a row for each, and `ranking`, a row for each member."""
    if view.bars is None:
        return {}
    learned, members = view.bars.components, view.grouping.members
    numbers, held = 1 + np.arange(len(learned.shares)), view.bars.contributions
    variables = list(view.items.bars) or [f"variable_{number}" for number in numbers]
    components = pl.DataFrame(
        {
            "component": numbers,
            "share": learned.shares,
            "cumulative": learned.shares.cumsum(),
            "kept": numbers <= learned.kept,
            **dict(zip(variables, learned.basis, strict=True)),
        }
    )
    ranking = view.items.keys[members].with_columns(
        rank=view.bars.ranking.ranks,
        score=view.bars.ranking.scores,
        cluster=view.numbers[members],
        **{f"cumulative_{number}": held[:, number - 1] for number in numbers[: learned.kept]},
    )
    return {"components": components, "ranking": ranking.sort("rank", maintain_order=True)}


def sections(view: ViewResult) -> list[Section]:
    """Every check that applies to the view."""
    blocks = {
        "How many groups?": _curves(view),
        "How tight is each group?": _silhouettes(view),
        "How faithful is the tree?": _merges(view),
    }
    if view.bars:
        components, ranking = bars_tables(view).values()
        keys, kept = view.items.keys.columns, view.bars.components.kept
        blocks["Principal components"] = _components(
            components, ranking, view.bars, view.items.noun
        )
        blocks["Ranking by composite score"] = _ranking(ranking, keys, kept)
    own = [Section(title, shown) for title, shown in blocks.items() if shown]
    return [*_known_sections(view.match, view.items.noun), *own]


def validity_table(scores: list[Validity]) -> pl.DataFrame:
    """A row for each split. A score with no divisor is missing."""
    schema = {
        field.name: pl.Int64 if field.name == "k" else pl.Float64 for field in fields(Validity)
    }
    table = pl.DataFrame([asdict(each) for each in scores], schema)
    return table.with_columns(pl.col(pl.Float64).replace(np.inf, None).fill_nan(None))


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


def _known_tables(match: Match | None) -> dict[str, pl.DataFrame]:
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


def _known_sections(match: Match | None, noun: Noun) -> list[Section]:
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


def _curves(view: ViewResult) -> list[Block]:
    table, grouping = validity_table(view.curve), view.grouping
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
        f"Each score is of a split by {method_name(view.curve_method)} into that many "
        "groups, all from one matrix of distances. The scores often disagree, and each has a "
        "best k even where there are no groups. Trust a sharp peak or dip that several share."
    )
    text += " The dashed line is the number used." if grouping.k > 1 else ""
    return [Paragraph(text), Grid(drawn[:2]), Grid(drawn[2:])]


def groups_table(view: ViewResult) -> pl.DataFrame:
    grouping, silhouette = view.grouping, pl.col("silhouette")
    members = pl.DataFrame({"cluster": view.numbers, "silhouette": grouping.silhouettes})
    grouped = members.fill_nan(None).filter(pl.col("cluster") >= 0).group_by("cluster")
    table = grouped.agg(
        size=pl.len().cast(pl.Int64),
        silhouette=silhouette.mean().round(12),
        silhouette_min=silhouette.min(),
        silhouette_max=silhouette.max(),
    )
    families, profiles = grouping.families[grouping.typical], view.profiles
    unknown = np.full(grouping.k, np.nan)
    figures = {
        "volatility": profiles.volatility if profiles else unknown,
        "beta": profiles.beta if profiles else unknown,
        "return": profiles.yearly_return if profiles else unknown,
    }
    return table.sort("cluster").with_columns(
        pl.Series("scatter", view.scatter, pl.Float64),
        pl.Series("typical", view.items.named(grouping.typical), pl.String),
        pl.Series("name", list(view.names_by_number.values()), pl.String),
        pl.Series("family", families, pl.Int64),
        pl.Series("family_name", [view.family_names[family] for family in families], pl.String),
        *(pl.Series(name, values, nan_to_null=True) for name, values in figures.items()),
    )


def _silhouettes(view: ViewResult) -> list[Block]:
    if view.silhouette is None:
        return []
    table, noun = groups_table(view), view.items.noun
    top = table.head(_MOST_BARS)
    low, high = top.select("silhouette_min", "silhouette_max").to_numpy().T
    figure = charts.bars(
        top["cluster"].to_list(),
        {"Silhouette": top["silhouette"]},
        axis=Axis("Silhouette"),
        intervals={"Silhouette": (low, high)},
    )
    caption = "Each group's mean, with its lowest and highest member. Dashed: the mean of all."
    verdict = "but data with no groups scores as well when it is cut into slices"
    if view.separation:
        verdict = f"so the groups {_SEPARATION[view.separation]}"
    text = (
        f"A {noun.one}'s silhouette is 1 deep inside its group, 0 on a border, and below 0 if "
        f"another group is nearer. The mean is {view.silhouette:z.2f}, {verdict}."
    )
    listing = table.select(
        pl.Series("Group", [view.title(label) for label in range(table.height)]),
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
        csv="groups.csv",
    )
    chart = Chart(charts.guide(figure, y=view.silhouette), "Silhouettes by group", caption)
    return [Paragraph(text), Grid([chart, figures])]


def _merges_table(view: ViewResult) -> pl.DataFrame | None:
    """The joins of the tree, last first, if one was grown."""
    tree, inconsistency = view.grouping.tree, view.grouping.inconsistency
    if tree is None or inconsistency is None:
        return None
    merges = tree[: len(inconsistency)][::-1]
    return pl.DataFrame(
        {
            "groups_after": 1 + np.arange(len(merges)),
            "height": merges[:, 2],
            "size": merges[:, 3].astype(np.int64),
            "inconsistency": inconsistency[::-1],
        }
    )


def _merges(view: ViewResult) -> list[Block]:
    grouping, merges = view.grouping, _merges_table(view)
    if merges is None or merges.height < 2:
        return []
    top = merges.head(_TOP_MERGES)

    def chart(column: str, title: str, caption: str) -> Chart:
        series = {title: (top["groups_after"] + 1, top[column])}
        figure = charts.lines(series, x=Axis("Groups before the join", "d"), height=240)
        return Chart(charts.guide(figure, x=max(grouping.k, 2)), title, caption)

    text = (
        f"The cophenetic correlation is {view.cophenetic_correlation:z.2f}. It would be 1 "
        "if the height at which any two join followed their distance exactly. A faithful tree "
        "need not give useful groups: average linkage often wins here by peeling off loners."
    )
    heights = chart("height", "Height of the last joins", "--height cuts the tree below one.")
    jumps = "How far a join tops the two below it, in deviations. It cannot pass 1.15."
    return [Paragraph(text), Grid([heights, chart("inconsistency", "Inconsistency", jumps)])]


def _components(
    components: pl.DataFrame, ranking: pl.DataFrame, bars: BarScores, noun: Noun
) -> list[Block]:
    kept, variables = bars.components.kept, components.columns[-components.height :]
    text = (
        f"Each variable is standardised within its {noun.one}, and one set of components is "
        f"fitted to all. The first {kept} of {components.height} hold "
        f"{bars.components.variance_kept:.1%} of the variance, and only those are compared."
    )
    table = Table(
        components.drop("kept"),
        "Shares of the variance, and weights",
        "The highlighted components are kept.",
        labels={name: name.replace("_", " ").capitalize() for name in components.columns},
        formats={"share": ".1%", "cumulative": ".1%"} | dict.fromkeys(variables, "z.2f"),
        highlight=range(kept),
    )
    held = ranking[f"cumulative_{kept}"].to_numpy()
    figure = charts.histogram({noun.many: held}, x=Axis("Cumulative contribution", ".2~%"))
    caption = (
        f"The share of each {noun.one}'s own variance that the kept components hold. The "
        f"least is {held.min():.1%}, and ranking.csv lists them all."
    )
    return [Paragraph(text), table, Chart(figure, f"What is kept of each {noun.one}", caption)]


def _ranking(ranking: pl.DataFrame, keys: list[str], kept: int) -> list[Block]:
    shown = ranking.select(
        Rank="rank",
        Name=pl.concat_str(keys, separator=" "),
        Score="score",
        Group="cluster",
        Kept=f"cumulative_{kept}",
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
