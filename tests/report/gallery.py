"""A page with every block and every chart, all labelled with the given names."""

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import linkage

from finmine import report
from finmine.report import charts
from finmine.report.charts import Axis


def figures(names):
    rng = np.random.default_rng(0)
    count = len(names)
    days = np.datetime64("2024-01-01") + np.arange(45)
    walks = rng.normal(size=(count, 40)).cumsum(axis=1)
    sizes = np.arange(1.0, count + 1)
    axis = Axis(names[0])
    curves = {name: (days[:40], walk) for name, walk in zip(names, walks, strict=True)}
    return {
        "lines": charts.guide(charts.lines(curves, y=axis), y=0, label=names[1]),
        "bars": charts.bars(names, {names[0]: sizes, names[1]: sizes / 2}, axis=Axis(format=".1f")),
        "sideways": charts.bars(
            names, {"a": sizes}, horizontal=True, intervals={"a": (sizes - 1, sizes + 1)}
        ),
        "scatter": charts.scatter(
            dict.fromkeys(names, (sizes, sizes + 1)),
            intervals={names[0]: (sizes, sizes + 2)},
            labels={names[0]: names},
            diagonal=True,
        ),
        "histogram": charts.histogram(dict(zip(names, walks, strict=True)), x=axis),
        "heat map": charts.heat_map(
            np.corrcoef(walks), names, names, scale=axis, diverging=True, blocks={names[0]: 2}
        ),
        "confusion": charts.confusion_matrix(rng.integers(0, 9, (count, count)), names, names),
        "dendrogram": charts.dendrogram(linkage(walks), names),
        "parallel": charts.parallel_coordinates(names, {"a": walks.T[:20], "b": walks.T[20:]}),
        "overlay": charts.shade(
            charts.overlay(np.arange(40), walks, names, bold={names[0]: walks[0]}),
            x=(5, 9),
            label=names[0],
        ),
    }


def fans(names, history):
    """A picker of fan charts that stay at each row's last value."""
    days = np.datetime64("2024-01-01") + np.arange(history.shape[1] + 5)
    point = np.repeat(history[:, -1:], 5, axis=1)
    spread = np.sqrt(np.arange(1, 6))
    intervals = {
        level: (report.Each(point - z * spread), report.Each(point + z * spread))
        for level, z in {"80%": 1.28, "95%": 1.96}.items()
    }
    figure = charts.fan(days[:-5], report.Each(history), days[-5:], report.Each(point), intervals)
    return report.ChartPicker(names, figure, "Fans")


def cards(names, walks):
    """A card for each name, and a second piece for the last two."""
    steps, odd = np.arange(walks.shape[1]), [str(row % 2) for row in range(len(names))]
    pairs = pl.DataFrame({"owner": names, "next": [*names[1:], names[0]]})
    blocks = [
        report.Headlines([report.Headline("Name", report.Per(names))]),
        report.Chart(charts.lines({"Walk": (steps, report.Each(walks))}), report.Per(names)),
        report.Table(pairs, "Next", by="owner"),
        report.Switch(report.Per(odd), {"1": [report.Note("An odd one.")]}),
    ]
    more = [report.Paragraph(report.Per(["", "The last."]))]
    aliases = [f"id-{row}" for row in range(len(names))]
    return [
        report.Cards("thing", names, blocks, aliases=aliases, missing="It was left out."),
        report.Cards("thing", names[-2:], more),
    ]


def slider():
    squares = report.Headline("Square", report.Per(["1", "4", "9"]))
    return report.Slider("Side", ["1", "2", "3"], 1, [report.Headlines([squares])], "Squares")


def gallery(names):
    first = names[0]
    walks = 50 + np.random.default_rng(1).normal(size=(len(names), 60)).cumsum(axis=1)
    drawn = [report.Chart(figure, title, first) for title, figure in figures(names).items()]
    leaves = [report.Tree(name, branch=name, detail=name, share=0.4, tone="good") for name in names]
    sparklines = report.Sparklines(names, walks, marks={first: first}, shown=2)
    blocks = [
        report.Paragraph(first),
        report.Bullets(names, first),
        report.Note(first, "caution"),
        report.Grid(drawn),
        fans(names, walks),
        report.Picker({name: [report.Paragraph(name), drawn[1]] for name in names[:2]}, "Options"),
        report.Tile("Members", [sparklines], first, charts.color(0)),
        report.Table(pl.DataFrame({first: names, "last": walks[:, -1]}), first, highlight=[1]),
        report.Details(first, [report.Preformatted("\n".join(names), first)]),
        slider(),
        report.Tree(first, [report.Tree("inner", leaves[:2]), *leaves[2:]]),
    ]
    return report.Page(
        first,
        first,
        [report.Finding(name) for name in names],
        [report.Section("Evidence", blocks, first)],
        headlines=[report.Headline(name, name, name) for name in names],
        picture=[report.Map([report.Region(first, names, charts.color(0), marked=names[:1])])],
        cards=cards(names, walks),
        generated=True,
        find=first,
    )
