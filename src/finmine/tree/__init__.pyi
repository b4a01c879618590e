from ._boosting import BoostedTrees as BoostedTrees
from ._chaid import CHAID as CHAID
from ._ensembles import RandomForest as RandomForest
from ._extra import ExtraTrees as ExtraTrees
from ._forest import Forest as Forest
from ._hunt import HuntTree as HuntTree
from ._outline import Outline as Outline
