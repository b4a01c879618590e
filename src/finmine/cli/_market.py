"""The commands that group stocks."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._forecast import forecasting
from finmine.cli._run import run

_k = click.option(
    "--k", type=click.IntRange(1), metavar="N", help="How many groups.  [default: from the data]"
)
_memory = click.option(
    "--memory",
    metavar="SIZE",
    help="The budget for a view's distances, such as 500MB or 8GB. Past it, the groups are "
    "approximated.  [default: 1GB]",
)

likeness = options.together(
    click.option(
        "--by",
        type=click.Choice(["returns", "shape", "bars"]),
        help="The view: who moves together, whose chart looks alike, or who trades alike.  "
        "[default: returns; shape for undated series]",
    ),
    click.option(
        "--metric",
        metavar="M",
        help="The distance: correlation, spearman, cross_correlation, dtw, dtw_per_step, "
        "euclidean, sqeuclidean, manhattan, chebyshev, minkowski, mahalanobis, cosine, dice, "
        "jaccard, matching or eros.  [default: the view's]",
    ),
    options.window,
    options.power,
    click.option(
        "--eros-weights",
        metavar="WAY",
        help="How eros weighs its axes: by the mean, min or max of the eigenvalues, or "
        "normalized_mean and so on.  [default: mean]",
    ),
    options.labels_column,
)


@click.command()
@options.price_files
@_k
@click.option("--forecast/--no-forecast", default=None, help="Also forecast.  [default: forecast]")
@forecasting
@_memory
@options.cleaning
@options.reading
@options.running
def market(**flags: Any) -> None:
    """Group stocks in every view, find the outliers, and forecast.

    PRICES are files, folders, or - for standard input.
    """
    run("market", **flags)


@click.command()
@options.price_files
@likeness
@click.option(
    "--method",
    metavar="M",
    help="How to group: single, complete, average, weighted, centroid, median, ward, kmeans, "
    "kmedians, kmedoids, affinity or spectral.  [default: the view's]",
)
@_k
@click.option("--height", type=float, metavar="H", help="Cut the tree at this height instead.")
@click.option(
    "--k-rule",
    metavar="RULE",
    help="Choose k by eigenvalues, significance, merge-gap, silhouette, davies-bouldin, dunn, "
    "ratio, worst-ratio or mean-ratio.  [default: the view's]",
)
@click.option("--max-k", type=int, metavar="N", help="The most groups to try.  [default: 20]")
@click.option(
    "--outliers",
    metavar="WAY",
    help="How to find outliers: none, no-group, two-step, two-step-all, iterative, "
    "iterative-less-one or iterative-less-removed.  [default: the view's]",
)
@click.option(
    "--tiny", type=int, metavar="N", help="Groups this small are outliers.  [default: 1 to 10]"
)
@click.option(
    "--compare",
    is_flag=True,
    help="Set methods and distances side by side. --metric and --method may then be lists: A,B.",
)
@click.option(
    "--period",
    type=click.Choice(["year", "half", "quarter"]),
    help="Also group each period, and show who changed group.",
)
@click.option("--stack", is_flag=True, help="Group all stock-periods together.")
@_memory
@options.cleaning
@options.reading
@options.running
def cluster(**flags: Any) -> None:
    """Group stocks or undated series in one view.

    PRICES are files, folders, or - for standard input.
    """
    run("cluster", **flags)
