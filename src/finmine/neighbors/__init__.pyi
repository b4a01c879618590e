from ._best import Neighbors as Neighbors
from ._classifier import Classifier as Classifier
from ._estimators import KNNClassifier as KNNClassifier, KNNRegressor as KNNRegressor
from ._left_out import MOST_K as MOST_K, LeftOut as LeftOut, leave_one_out as leave_one_out
from ._members import Likeness as Likeness, Members as Members
from ._regressor import Calibration as Calibration, Regressor as Regressor
from ._search import Search as Search
from ._space import (
    SERIES_METRICS as SERIES_METRICS,
    Z_NORMALIZE as Z_NORMALIZE,
    TableSpace as TableSpace,
)
from ._votes import (
    WEIGHTS as WEIGHTS,
    Votes as Votes,
    vote as vote,
    weigh as weigh,
    winners_by_k as winners_by_k,
)
