import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from finmine._core.errors import InputError
from finmine.datasets import make_control_charts
from finmine.envelopes import (
    Aggregation,
    Envelope,
    EssentialAttributes,
    Nominalization,
)
from finmine.envelopes._descriptors import Descriptors
from finmine.envelopes._essential import Essentials
from finmine.envelopes._measures import Measures
from finmine.envelopes._shape import SeriesShape
from finmine.envelopes._shapelets import Shapelets
from tests.envelopes import by_hand

SERIES = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=20), elements=st.floats(-9, 9))


@given(SERIES, st.integers(1, 25))
def test_the_envelopes_bound_the_series_and_touch_it_in_every_block(X, m):
    upper, lower = (Envelope(m, side).fit_transform(X) for side in ("upper", "lower"))
    aggregate = Aggregation(m).fit_transform
    assert ((lower <= X) & (upper >= X)).all()
    starts = range(0, X.shape[1], m)
    assert aggregate(upper).tolist() == [[max(x[at : at + m]) for at in starts] for x in X]
    assert aggregate(lower).tolist() == [[min(x[at : at + m]) for at in starts] for x in X]
    assert (Aggregation(m).fit(upper).inverse_transform(aggregate(upper)) == upper).all()


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (7, 2), (24, 1), (61, 1)])
@pytest.mark.parametrize(("envelope", "m"), [("both", None), ("lower", 3)])
def test_every_measure_is_what_its_name_says(shape, envelope, m):
    X = np.random.default_rng(0).normal(size=(2, *shape))
    measures = Measures.of(X, envelope, m)
    names = Descriptors(measures, Shapelets.none(), ()).names(SeriesShape.of(X))
    series = X if shape[1] > 1 else X[..., 0]
    expected = [[by_hand.measure(name, one) for one in series] for name in names]
    np.testing.assert_allclose(measures.table(X), expected, atol=1e-9)
    assert len(set(names)) == len(names)


def test_five_attributes_reconstruct_nearly_as_well_as_five_principal_components():
    X = make_pipeline(Envelope(4), Aggregation(4)).fit_transform(make_control_charts(200)[0])
    net, pca = EssentialAttributes(5).fit(X[:100]), PCA(5).fit(X[:100])
    errors = [(m.inverse_transform(m.transform(X[100:])) - X[100:]).std() for m in (net, pca)]
    assert errors[0] < 1.25 * errors[1]


def test_the_stages_in_a_pipeline_give_the_levels_that_the_rules_test():
    X, _ = make_control_charts(30)
    stages = make_pipeline(Envelope(4), Aggregation(4), EssentialAttributes(5), Nominalization())
    levels = Essentials.of(X[..., None], "upper", 4, 5, 0).table(X[..., None])
    assert (stages.fit_transform(X) == levels.T).all()
    assert len(stages.get_feature_names_out()) == 5


def test_each_level_includes_its_upper_end():
    ends = np.arange(100.0, 1001, 100)[None]
    assert Nominalization().fit_transform(ends).tolist() == [list(range(1, 11))]
    assert Nominalization().fit_transform(ends - 99.9).tolist() == [list(range(1, 11))]


@pytest.mark.parametrize(
    "stage",
    [Envelope(0), Envelope(2, "top"), Aggregation(9, keep_partial=False), Nominalization(0)],
)
def test_a_bad_setting_is_refused(stage):
    with pytest.raises(InputError):
        stage.fit(np.ones((2, 4)))
