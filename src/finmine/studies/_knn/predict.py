"""What `finmine predict` does with a nearest-neighbour model."""

from typing import Unpack

from finmine.io import Reading, Source
from finmine.studies._knn import page
from finmine.studies._knn.answers import answer
from finmine.studies._knn.model import KNNModel
from finmine.studies._result import Result

MODEL = KNNModel


def apply(model: KNNModel, data: Source, **reading: Unpack[Reading]) -> Result:
    """Predict each row or series from its neighbours."""
    return page.applied(model, answer(model, data, **reading))
