"""What `finmine predict` does with a nearest-neighbour model."""

from typing import Unpack

from finmine.io import Reading, SeriesSet, Source
from finmine.studies._knn import page
from finmine.studies._knn.model import KNNModel, predict_all
from finmine.studies._result import Result

MODEL = KNNModel


def apply(model: KNNModel, data: Source | SeriesSet, **reading: Unpack[Reading]) -> Result:
    """Predict each row or series from its neighbours."""
    return page.applied(predict_all(model, data, **reading))
