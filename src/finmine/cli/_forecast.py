"""The command that forecasts, and its flags, of which `market` has the first few."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run

forecasting = options.together(
    click.option("--horizon", type=int, metavar="H", help="Steps to forecast.  [default: 5]"),
    click.option(
        "--models",
        metavar="A,B|all",
        help="The models to combine: drift, ets, arima, linear (these by default), last, "
        "single, double, damped, holt_winters, svr, svr_rbf, cluster_linear, cluster_svr, "
        "neighbors. One alone gives its own forecast.",
    ),
    click.option(
        "--weights",
        type=click.Choice(["learned", "fixed"]),
        help="The combination's weights: from earlier origins, or fixed shares of ets, arima, "
        "cluster_svr and cluster_linear.  [default: learned]",
    ),
    click.option("--levels", metavar="A,B", help="The ranges, in percent.  [default: 80,95]"),
    click.option(
        "--field",
        metavar="NAME",
        help="What to forecast: close, open, high, low, volume or amount.  [default: close]",
    ),
    click.option("--season", type=int, metavar="N", help="The steps in a season, such as 5 or 12."),
    click.option(
        "--exchange",
        metavar="NAME",
        help="Whose holidays to skip, such as NYSE.  [default: the one that matches the prices]",
    ),
    click.option(
        "--origins",
        type=int,
        metavar="N",
        help="Backtest on the latest N origins.  [default: up to 250; fewer if that is slow]",
    ),
)


@click.command()
@options.price_files
@forecasting
@click.option(
    "--order", metavar="p,d,q", help="ARIMA's orders; add P,D,Q for a season.  [default: automatic]"
)
@click.option("--history", type=int, metavar="N", help="Steps that a model sees.  [default: 252]")
@click.option("--every", type=int, metavar="N", help="Steps between origins.  [default: 5]")
@click.option("--stock", metavar="TICKER", help="The stock whose trend and season are drawn.")
@options.cleaning
@options.reading
@options.running
def forecast(**flags: Any) -> None:
    """Forecast every stock with ranges, and test that against the last value.

    PRICES are files, folders, or - for standard input.
    """
    run("forecast", **flags)
