"""The command that compares credit models and builds a scorecard."""

from typing import Any

import click

from finmine.cli import _options as options
from finmine.cli._run import run


def _share(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else float(text.rstrip("% ")) / (100 if "%" in text else 1)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a share, such as 0.05 or 5%.") from None


def _span(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    first, _dash, last = text.partition("-")
    try:
        return int(first), int(last or first)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a span of months, such as 6-12.") from None


def _repeated(flag: str, metavar: str, meaning: str) -> options.Decorator:
    return click.option(flag, multiple=True, metavar=metavar, help=f"{meaning} May be repeated.")


def _number(flag: str, kind: type, meaning: str, default: int) -> options.Decorator:
    return click.option(flag, type=kind, metavar="N", help=f"{meaning}  [default: {default}]")


def _choice(flag: str, choices: list[str], meaning: str) -> options.Decorator:
    help_ = f"{meaning}  [default: {choices[0]}]"
    return click.option(flag, type=click.Choice(choices), help=help_)


_outcome = options.together(
    click.option("--target", metavar="COLUMN", help="The column with each loan's outcome."),
    _repeated("--bad", "VALUE", "An outcome that is bad, unless the labels say so."),
    _repeated("--good", "VALUE", "An outcome that is good; any other is then set aside."),
    _repeated("--indeterminate", "VALUE", "An outcome to set aside, such as Current."),
    click.option(
        "--history",
        type=options.FILE,
        metavar="FILE",
        help="In place of --target: each loan's days past due, month by month.",
    ),
    click.option("--as-of", metavar="DATE", help="The history's reference date."),
    click.option(
        "--months-on-book",
        metavar="FROM-TO",
        callback=_span,
        help="The age of the loans to take from the history.  [default: 6-12]",
    ),
    _number("--outcome-months", int, "How long after --as-of a loan can turn bad.", 6),
    _number("--days-past-due", int, "A loan that is later than this is bad.", 30),
    click.option("--weight", metavar="COLUMN", help="How many loans each row stands for."),
    click.option(
        "--bad-rate",
        metavar="SHARE",
        callback=_share,
        help="The true share of bads, if the table oversamples them.",
    ),
)

_columns = options.together(
    _repeated("--exclude", "A,B", "Columns to leave out."),
    _repeated("--include", "A,B", "Columns to keep, though they would be left out."),
    _repeated("--categorical", "A,B", "Columns of numbers that are really codes."),
    click.option("--group", metavar="COLUMN", help="Compare approvals and errors by this column."),
)

_comparison = options.together(
    click.option(
        "--models",
        metavar="A,B|all",
        help="The models to set beside the scorecard. The quick ones, and the default, are "
        "logistic, hunt, chaid, ripper, bayes and boosting. The others are rule_induction, knn, "
        "knn_inner, net, deep_net, svm, vote, adaboost, adaboost_net, bagging, forest and "
        "small_boosting.",
    ),
    click.option("--keep", metavar="NAME|best", help="The model to save.  [default: scorecard]"),
    _number("--folds", int, "How many stratified folds to test on.", 5),
    click.option(
        "--holdout",
        metavar="SHARE",
        callback=_share,
        help="Test on this share of the rows, not on folds: 0.3 is a 70/30 split.",
    ),
    click.option(
        "--time",
        metavar="COLUMN",
        help="Test on the latest loans by this column: 30%, or --holdout.",
    ),
    _number("--cost", float, "Approving a bad borrower costs this many refused good ones.", 5),
)

_scorecard = options.together(
    _choice("--scorecard", ["joint", "woe"], "Fit bins and points together, or regress on WOE."),
    _choice("--binning", ["optimal", "mdlp"], "How each variable is binned on its own."),
    _choice("--missing", ["bin", "mode"], "Give missing values a bin, or the commonest value."),
    _repeated("--special", "[COLUMN=]CODE,CODE", "Numbers that each get a bin of their own."),
    click.option(
        "--bins",
        type=options.FILE,
        metavar="FILE",
        help="TOML that fixes a variable's cuts, direction or groups.",
    ),
    _number("--base-score", float, "The score at the base odds.", 600),
    _number("--base-odds", float, "Goods for each bad at the base score.", 50),
    _number("--pdo", float, "Points that double the odds.", 20),
)


@click.command()
@click.argument("table", nargs=-1, required=True, type=options.FILE)
@_outcome
@_columns
@_comparison
@_scorecard
@options.reading
@options.running
def credit(**flags: Any) -> None:
    """Compare credit models fairly, and build a scorecard.

    TABLE has a row for each loan.
    """
    run("credit", **flags)
