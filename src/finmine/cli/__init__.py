"""The command line: flags in, a study called, a short summary out."""

import atexit
import gc
import io
import sys

import click

from finmine import __version__
from finmine.cli._credit import credit
from finmine.cli._demo import demo
from finmine.cli._forecast import forecast
from finmine.cli._inspect import inspect
from finmine.cli._knn import knn
from finmine.cli._market import cluster, market
from finmine.cli._predict import predict
from finmine.cli._rules import rules
from finmine.cli._similar import similar


@click.group(
    commands=[demo, inspect, market, cluster, similar, forecast, credit, knn, rules, predict],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="finmine")
def main() -> None:
    """Group and forecast stocks, build credit scorecards, and learn rules from series.

    Start with `finmine demo`.
    """
    atexit.register(gc.freeze)  # or Python spends half a second on a last search for garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot carry every name
        sys.stdout.reconfigure(errors="backslashreplace")
