import tracemalloc

import numpy as np
import pytest
from dtaidistance import dtw
from hypothesis import given, strategies as st

from finmine import InputError
from finmine.distance import warping_path
from tests.distance import naive

SERIES = st.lists(st.integers(-3, 3), min_size=1, max_size=20)  # small values, so that paths tie


@pytest.mark.parametrize("radius", [None, 0, 6])
@pytest.mark.parametrize("shape", [(50, 50), (40, 63), (63, 40)])
def test_the_path_equals_dtaidistance(shape, radius):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=length) for length in shape)
    path = warping_path(x, y, radius)
    expected = dtw.warping_path(x, y, window=None if radius is None else radius + 1)
    assert list(zip(path.x_steps, path.y_steps, strict=True)) == expected


@given(SERIES, SERIES, st.none() | st.integers(0, 6) | st.just(0.2))
def test_the_path_is_legal_and_as_cheap_as_any(x, y, window):
    path = warping_path(x, y, window)
    cells = np.column_stack([path.x_steps, path.y_steps])
    assert cells[[0, -1]].tolist() == [[0, 0], [len(x) - 1, len(y) - 1]]
    assert {tuple(move) for move in np.diff(cells, axis=0)} <= {(0, 1), (1, 0), (1, 1)}
    assert all(naive.in_band(i, j, len(x), len(y), window) for i, j in cells)
    walked = np.linalg.norm(np.take(x, path.x_steps) - np.take(y, path.y_steps))
    assert path.distance == walked == naive.dtw(x, y, window)


def test_several_variables_share_one_path():
    x, y = np.random.default_rng(0).normal(size=(2, 15, 3))
    path = warping_path(x, y[:11], 2)
    assert np.linalg.norm(x[path.x_steps] - y[path.y_steps]) == pytest.approx(path.distance)
    assert path.distance == pytest.approx(naive.dtw(x, y[:11], 2))


def test_memory_follows_the_band_and_ties_keep_to_the_diagonal():
    flat = np.zeros(100_000)
    warping_path(flat[:3], flat[:3])  # compiling is not the path's memory
    tracemalloc.start()
    path = warping_path(flat, flat, 10)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(path) == len(flat)
    assert peak < 100 * len(flat)


@pytest.mark.parametrize(
    ("x", "window", "message"),
    [
        (np.zeros(100_000), None, "narrower window"),
        ([1, np.nan], None, "^x, step 1 is missing"),
        ([], None, "^x is empty"),
        (5, None, "^x has the shape"),
        ([1, 2], -1, "`window` cannot be"),
    ],
)
def test_bad_input_is_refused(x, window, message):
    with pytest.raises(InputError, match=message):
        warping_path(x, x, window)
