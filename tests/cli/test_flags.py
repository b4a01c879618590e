import inspect
from operator import attrgetter

import click
import pytest

from finmine import studies
from finmine._settings.grouping import ClusterSettings
from finmine._settings.rules import RulesSettings
from finmine.cli import main
from finmine.cli._flags import as_flags


@pytest.mark.parametrize(
    ("message", "spelled"),
    [
        ("`max_missing` cannot be 2.", "--max-missing cannot be 2."),
        ('Say `date_order="dmy"` or `k=3`.', "Say --date-order dmy or --k 3."),
        ("Try `repair=False`, not `repair=True`.", "Try --no-repair, not --repair."),
        ("Add `compare=True`.", "Add --compare."),
        ('Say `columns={"close": "Last"}`.', "Say --column close=Last."),
        ("`folds` is another command's.", "`folds` is another command's."),
        ("`prices` is an argument.", "`prices` is an argument."),
        ("Start `dask scheduler`.", "Start `dask scheduler`."),
    ],
)
def test_a_keyword_is_spelled_as_its_flag(message, spelled):
    assert as_flags(message, ClusterSettings.declared()) == spelled


def test_a_switch_that_is_off_takes_its_own_word():
    assert as_flags("`consistent=False`", RulesSettings.declared()) == "--tolerant"


@pytest.mark.parametrize("command", main.commands.values(), ids=attrgetter("name"))
def test_the_flags_are_the_keywords_of_the_study(command):
    keywords = inspect.signature(getattr(studies, command.name)).parameters.keys()
    flags = {flag.name for flag in parameters(command)}
    assert flags - {"out", "xlsx", "overwrite", "quiet", "json"} == keywords


@pytest.mark.parametrize(
    ("command", "flag", "ending"),
    [
        ("credit", "folds", "[default: 5]"),
        ("credit", "cost", "[default: 5]"),
        ("credit", "exclude", "May be repeated."),
        ("credit", "time", "30%, or --holdout."),
        ("market", "levels", "[default: 80,95]"),
        ("market", "repair", "[default: repair]"),
        ("market", "k", "[default: from the data]"),
    ],
)
def test_the_help_shows_the_default(command, flag, ending):
    [option] = [each for each in parameters(main.commands[command]) if each.name == flag]
    assert option.help.endswith(ending)


def parameters(command):
    return [each for each in command.get_params(click.Context(command)) if each.expose_value]
