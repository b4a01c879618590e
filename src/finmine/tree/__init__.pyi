from ._chaid import CHAID as CHAID
from ._ensembles import BoostedTrees as BoostedTrees, RandomForest as RandomForest
from ._forest import Forest as Forest
from ._hunt import HuntTree as HuntTree
from ._imported import from_boosting as from_boosting, from_random_forest as from_random_forest
from ._outline import Outline as Outline
