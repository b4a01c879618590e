"""What holds for every package's public names."""

import ast
import inspect
import pydoc
import re
from collections import defaultdict
from enum import EnumType
from operator import attrgetter
from pathlib import Path

import pytest

import finmine
from tests.public import PACKAGES, PUBLIC

SOURCE = Path(finmine.__file__).parent

FIXED_KEYWORDS = {
    "read_prices": "",
    "read_table": "",
    "read_series": "",
    "load": "",
    "distance.pairwise": "X Y metric window n_jobs",
    "cluster.AffinityPropagation": "preference damping n_clusters metric",
    "neighbors.KNNClassifier": "k metric window weights",
    "neighbors.KNNRegressor": "k metric window weights",
    "forecast.AutoETS": "",
    "forecast.AutoARIMA": "",
    "binning.WOEBinner": "",
    "credit.Scorecard": "",
    "tree.HuntTree": "",
    "tree.CHAID": "",
    "rules.RIPPER": "",
    "envelopes.EnvelopeClassifier": "",
}
CALLABLES = {
    name: value
    for name, value in PUBLIC.items()
    if inspect.isclass(value) or inspect.isfunction(value)
}


@pytest.mark.parametrize("package", PACKAGES, ids=attrgetter("__name__"))
def test_dir_and_help_show_every_public_name(package):
    assert set(package.__all__) <= set(dir(package))
    shown = pydoc.render_doc(package, renderer=pydoc.plaintext)
    assert not [name for name in package.__all__ if not re.search(rf"\b{name}\b", shown)]


def test_no_class_name_is_defined_twice():
    homes = defaultdict(list)
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(str(path.relative_to(SOURCE)))
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}


@pytest.mark.parametrize("name", CALLABLES)
def test_every_parameter_is_in_the_docstring(name):
    assert not undocumented(CALLABLES[name])


def undocumented(value):
    """The parameters that have no entry under Parameters or, for a record, under Attributes."""
    if isinstance(value, EnumType):
        return []
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return []  # an error or an abstract class
    entries = re.findall(r"^([*\w, ]+?)(?: :.*)?\n {4}\S", inspect.getdoc(value) or "", re.M)
    named = {name.strip(" *") for entry in entries for name in entry.split(",")}
    parameters = inspect.signature(value).parameters
    return [name for name in parameters if name not in named and not name.startswith("_")]


@pytest.mark.parametrize(("name", "keywords"), FIXED_KEYWORDS.items())
def test_a_fixed_name_keeps_its_keywords(name, keywords):
    assert set(keywords.split()) <= inspect.signature(PUBLIC[name]).parameters.keys()


def test_pairwise_keeps_its_defaults():
    call = inspect.signature(finmine.distance.pairwise).bind("X", metric="dtw")
    call.apply_defaults()
    assert [call.arguments[name] for name in ("Y", "window", "n_jobs")] == [None, None, None]
