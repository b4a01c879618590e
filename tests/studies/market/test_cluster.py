"""The settings of the cluster study, with its tables checked against SciPy and scikit-learn."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn import metrics
from sklearn.decomposition import PCA

from finmine import InputError, Panel, studies
from finmine._settings.distances import METRICS
from finmine._settings.grouping import METHODS
from finmine.cli import main
from finmine.datasets import make_market
from tests.browser import opened
from tests.files import long_frame

EUCLIDEAN = {"by": "shape", "metric": "euclidean", "outliers": "none"}


@pytest.fixture(scope="module")
def market():
    return make_market(36, 160, 3, n_odd=0, faults=False)


@pytest.fixture(scope="module")
def points(market):
    return zscore(market.prices.close, axis=1)


@pytest.fixture(scope="module")
def result(market):
    return studies.cluster(market.prices, sectors=market.sectors, k=4, **EUCLIDEAN)


def test_the_tree_and_its_checks_are_scipys(result, points):
    tree, merges = hierarchy.linkage(points, "ward"), result.tables["merges"]
    assert merges["height"].to_list() == pytest.approx(tree[::-1, 2])
    assert merges["inconsistency"].to_list() == pytest.approx(hierarchy.inconsistent(tree)[::-1, 3])
    expected = hierarchy.cophenet(tree, pdist(points))[0]
    assert result.summary["views"]["shape"]["cophenetic_correlation"] == pytest.approx(expected)


def test_the_curves_for_choosing_k_are_scikit_learns(result, points):
    tree = hierarchy.linkage(points, "ward")
    assert result.tables["validity"]["k"].to_list() == list(range(2, 21))
    for row in result.tables["validity"].iter_rows(named=True):
        labels = hierarchy.fcluster(tree, row["k"], "maxclust")
        assert row["silhouette"] == pytest.approx(metrics.silhouette_score(points, labels))
        assert row["davies_bouldin"] == pytest.approx(metrics.davies_bouldin_score(points, labels))


def test_each_group_has_its_silhouette_and_scatter(result, points):
    labels = result.tables["clusters"]["cluster"].to_numpy()
    silhouettes = metrics.silhouette_samples(points, labels)
    for row in result.tables["groups"].iter_rows(named=True):
        members = labels == row["cluster"]
        assert row["silhouette"] == pytest.approx(silhouettes[members].mean())
        assert row["scatter"] == pytest.approx(points[members].var(axis=0).sum())


def test_the_measures_against_sectors_are_scikit_learns(result):
    pair = result.tables["clusters"].select("sector", "cluster").to_numpy().T.astype(str)
    found = result.tables["agreement"].row(0, named=True)
    assert found["rand"] == pytest.approx(metrics.rand_score(*pair))
    assert found["fowlkes_mallows"] == pytest.approx(metrics.fowlkes_mallows_score(*pair))
    assert found["mutual_information"] == pytest.approx(metrics.mutual_info_score(*pair))
    assert result.tables["confusion"]["count"].sum() == 36


def test_a_cut_at_a_height_is_scipys(market, points):
    found = studies.cluster(market.prices, method="average", height=9, **EUCLIDEAN)
    expected = hierarchy.fcluster(hierarchy.linkage(points, "average"), 9, "distance")
    assert 1 < expected.max() < 36
    assert metrics.adjusted_rand_score(expected, found.tables["clusters"]["cluster"]) == 1


def test_the_components_of_the_bars_are_scikit_learns(market):
    tables = studies.cluster(market.prices, by="bars").tables
    bars = zscore(np.stack(list(market.prices.fields.values()), axis=-1), axis=1)
    pca = PCA().fit(np.concatenate(bars))
    assert tables["components"]["share"].to_list() == pytest.approx(pca.explained_variance_ratio_)
    ranking = tables["ranking"].sort("ticker")
    own = np.array([pca.transform(days).var(axis=0)[:2].sum() / 5 for days in bars])
    assert ranking["cumulative_2"].to_list() == pytest.approx(own)
    assert tables["ranking"]["score"].is_sorted(descending=True)


@pytest.mark.parametrize(
    "setting",
    [{"by": "shape", "method": name} for name in METHODS] + [{"metric": name} for name in METRICS],
    ids=str,
)
def test_every_method_and_distance_gives_the_groups_asked_for(market, setting):
    found = studies.cluster(market.prices.select(slice(12), slice(40)), k=3, **setting)
    assert set(found.tables["clusters"]["cluster"]) - {-1} == {0, 1, 2}
    assert found.model.predict(market.prices.select([20], slice(40)))["nearest_cluster"][0] >= 0


def test_a_comparison_gives_what_each_setup_gives_alone(market):
    asked = {"metric": "euclidean,manhattan", "method": ["ward", "single"], "compare": True}
    found = studies.cluster(market.prices, by="shape", sectors=market.sectors, k=3, **asked)
    table = found.tables["comparison"]
    assert table.height == 4
    assert table.filter("is_own").select("metric", "method").row(0) == ("euclidean", "ward")
    for row in table.iter_rows(named=True):
        setup = {name: row[name] for name in ("by", "metric", "method")}
        alone = studies.cluster(
            market.prices, sectors=market.sectors, k=3, outliers="none", **setup
        )
        assert row["adjusted_rand"] == alone.summary["views"]["shape"]["adjusted_rand"]
        assert row["later_correlation"] == alone.summary["later_days"]["correlation"]["shape"]


def test_the_fullest_report_opens_cleanly(market):
    found = studies.cluster(
        market.prices, by="shape", sectors=market.sectors, compare=True, period="quarter"
    )
    assert {"returns", "shape", "bars"} == set(found.tables["comparison"]["by"])
    with opened(found.to_html()) as page:
        assert "nan" not in page.inner_text("main").lower().split()
        titles = page.locator("main h2").all_inner_texts()
    assert {"Methods and distances compared", "Who changed group?", "How many groups?"} <= {*titles}


def test_the_iterative_search_says_when_it_does_not_settle():
    prices = make_market(60, 100, 0, n_odd=0, faults=False).prices
    found = studies.cluster(prices, by="shape", method="single", k=4, outliers="iterative", tiny=20)
    assert "did not settle" in " ".join(found.summary["findings"])
    assert found.tables["outliers"].is_empty()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"metric": "dtw,euclidean"}, "with `compare`"),
        ({"metric": "inner_product"}, "Choose from"),
        ({"height": 3}, "grows no tree"),
        ({"p": 3}, 'setting of `metric="minkowski"`'),
        ({"stack": True, "by": "returns", "period": "quarter"}, "share no day"),
        ({"period": "year"}, "needs two nearly whole periods"),
    ],
)
def test_settings_that_clash_are_refused(market, settings, message):
    with pytest.raises(InputError, match=message):
        studies.cluster(market.prices, **settings)


def test_bars_of_closes_alone_are_refused(market):
    closes = Panel(market.prices.tickers, market.prices.dates, market.prices.close)
    with pytest.raises(InputError, match="have only close"):
        studies.cluster(closes, by="bars")


def test_the_market_study_does_not_wait_for_scikit_learn():
    script = (
        "import sys; from finmine import datasets, studies;"
        "studies.market(datasets.make_market(45, 90).prices, forecast=False).to_html();"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_command_passes_its_flags(market, tmp_path):
    long_frame(market.prices).write_csv(tmp_path / "prices.csv")
    flags = "--metric minkowski --p 3 --by shape --method average --k-rule dunn --max-k 5 --compare"
    words = [
        "cluster",
        str(tmp_path / "prices.csv"),
        "--out",
        str(tmp_path / "out"),
        *flags.split(),
    ]
    assert CliRunner().invoke(main, words).exit_code == 0
    assert pl.read_csv(tmp_path / "out/clusters.csv")["cluster"].max() < 5
    assert pl.read_csv(tmp_path / "out/comparison.csv").filter("is_own")["metric"][0] == "minkowski"


def test_the_number_of_threads_changes_no_table(market):
    one, two = (studies.market(market.prices, forecast=False, jobs=jobs) for jobs in (1, 2))
    assert one.summary == two.summary
    assert all(pl.DataFrame.equals(table, two.tables[name]) for name, table in one.tables.items())
