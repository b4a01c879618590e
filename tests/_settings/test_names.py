"""The settings import no method, so they list some names again. Those must be the library's."""

from finmine import binning, cluster, credit, distance, prices
from finmine._settings import credit as credit_settings, distances, forecasting
from finmine._settings.grouping import ClusterSettings
from finmine._settings.knn import KNNSettings
from finmine.forecast._backtest.config import named_members
from finmine.neighbors._votes import WEIGHTS


def choices(family, name):
    return {choice for each in family.declared() if each.name == name for choice in each.choices}


def test_the_help_names_every_metric():
    assert set(distances.METRICS) == set(distance.METRICS) - {"inner_product"}


def test_the_help_names_every_credit_model():
    named = {"scorecard", *credit_settings.QUICK_MODELS, *credit_settings.OTHER_MODELS}
    assert named == set(credit.MODELS)


def test_the_help_names_every_forecaster():
    assert set(forecasting.MODELS) == set(named_members())


def test_the_choices_are_those_that_the_library_has():
    assert choices(ClusterSettings, "by") == set(cluster.VIEWS)
    assert choices(ClusterSettings, "period") == set(prices.PERIODS)
    assert choices(credit_settings.CreditSettings, "binning") == set(binning.METHODS)
    assert choices(KNNSettings, "weights") == set(WEIGHTS)
