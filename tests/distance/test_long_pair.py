import numpy as np
import pytest
from dtaidistance import dtw

from finmine.distance import pairwise


@pytest.mark.parametrize("radius", [None, 64, 65, 300, 700])
@pytest.mark.parametrize(
    "lengths", [(64, 64), (512, 512), (513, 1025), (1700, 1700), (2100, 90), (90, 2100)]
)
def test_a_lone_pair_equals_dtaidistance_across_strips(lengths, radius):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(size=length).cumsum() for length in lengths)
    window = None if radius is None else radius + 1
    expected = dtw.distance_fast(x, y, window=window, use_pruning=False)
    assert pairwise([x], [y], metric="dtw", window=radius) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("shift", [-71, -70, 70, 71])
def test_a_path_along_the_edge_of_the_band_has_the_same_bits_alone_as_in_company(shift):
    x = np.random.default_rng(0).normal(size=1300)
    pair = [x, np.roll(x, shift)]
    in_company = pairwise(pair * 9, metric="dtw", window=70)[:2, :2]
    assert (pairwise(pair, metric="dtw", window=70) == in_company).all()
