from ._credit.study import credit as credit
from ._demo import demo as demo
from ._export.study import export as export
from ._forecast.study import forecast as forecast
from ._inspect.study import inspect as inspect
from ._knn.study import knn as knn
from ._market.study import cluster as cluster, market as market
from ._model import Model as Model
from ._predict import load as load, predict as predict
from ._result import Result as Result
from ._risk.study import risk as risk
from ._rules.study import rules as rules
from ._similar.study import similar as similar
from ._validate.study import validate as validate
