"""What holds for every public estimator, and the names that outside scripts rely on."""

import ast
import inspect
import re
from functools import cache
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

import finmine
from finmine._core.parallel import workers
from finmine.cli import main

TESTS = Path(__file__).parent
PACKAGES = [getattr(finmine, name) for name in finmine._PACKAGES]
EXPORTS = [getattr(package, name) for package in PACKAGES for name in package.__all__]
ESTIMATORS = [each for each in EXPORTS if inspect.isclass(each) and hasattr(each, "get_params")]

FIXED_NAMES = {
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


@pytest.mark.parametrize("kind", ESTIMATORS, ids=attrgetter("__name__"))
def test_numpy_pandas_and_polars_give_the_same_result(kind):
    rng = np.random.default_rng(0)
    X = 100 + rng.normal(size=(60, 40)).cumsum(axis=1)
    y = (X[:, 20] + rng.normal(size=60) > 100).astype(int)
    names = [f"x{column}" for column in range(40)]
    model = kind()
    if "scale" in model.get_params():  # the default scales a frame, and leaves an array alone
        model.set_params(scale="standard")
    expected = result(model, X, y)
    assert np.ptp(expected) > 0
    for library, frame in ((pd, pd.DataFrame(X, columns=names)), (pl, pl.DataFrame(X, names))):
        np.testing.assert_allclose(result(model, frame, library.Series(y)), expected, rtol=1e-9)


def result(model, X, y):
    model = clone(model)
    with workers(1):
        if model.__module__.startswith("finmine.forecast"):
            return model.fit(X).predict(3)
        if hasattr(model, "fit_predict"):
            return model.fit_predict(X)
        method = next(m for m in ("predict_proba", "predict", "transform") if hasattr(model, m))
        return np.asarray(getattr(model.fit(X, y), method)(X))


@pytest.mark.parametrize("kind", ESTIMATORS, ids=attrgetter("__name__"))
def test_some_package_test_puts_the_estimator_through_scikit_learns_checks(kind):
    assert re.search(rf"\b{kind.__name__}\(", checking_code())


@cache
def checking_code():
    """The source of each test that runs scikit-learn's checks, with the lists that feed it."""
    found = []
    for path in TESTS.glob("*/test_*.py"):
        if "sklearn.utils.estimator_checks" not in (source := path.read_text("utf-8")):
            continue
        for node in ast.parse(source).body:
            code = ast.unparse(node)
            is_list = isinstance(node, ast.Assign) and isinstance(node.value, ast.List)
            if is_list or "check_estimator(" in code or "parametrize_with_checks(" in code:
                found.append(code)
    return "\n".join(found)


@pytest.mark.parametrize(("name", "keywords"), FIXED_NAMES.items())
def test_a_fixed_name_keeps_its_keywords(name, keywords):
    named = attrgetter(name)(finmine)
    assert set(keywords.split()) <= inspect.signature(named).parameters.keys()
    assert inspect.isfunction(named) or named in ESTIMATORS


def test_pairwise_keeps_its_defaults():
    call = inspect.signature(finmine.distance.pairwise).bind("X", metric="dtw")
    call.apply_defaults()
    assert [call.arguments[name] for name in ("Y", "window", "n_jobs")] == [None, None, None]


@pytest.mark.parametrize("command", main.commands.values(), ids=attrgetter("name"))
def test_each_flag_is_a_keyword_of_its_study(command):
    keywords = inspect.signature(getattr(finmine.studies, command.name)).parameters.keys()
    of_the_terminal = {"out", "xlsx", "quiet", "as_json"}
    flags = {flag.name for flag in command.params} - of_the_terminal
    assert flags <= keywords | finmine.io.Reading.__annotations__.keys()
