import pytest

from finmine import InputError, studies
from finmine.datasets import make_control_charts
from finmine.io import SeriesSet

X, Y = make_control_charts(30, 20)


@pytest.mark.parametrize("study", [studies.cluster, studies.knn, studies.rules])
@pytest.mark.parametrize(("scale", "fault"), [(1e160, "too large"), (1e-300, "too small")])
def test_series_whose_squares_do_not_fit_a_double_are_refused(study, scale, fault):
    with pytest.raises(InputError, match=fault):
        study(SeriesSet(X * scale, Y))
