"""Credit scoring: the label, the screening of columns, the models, and their comparison."""

from typing import TYPE_CHECKING

from finmine._core.lazy import lazy_exports

if TYPE_CHECKING:
    from finmine.credit._bayes import NaiveBayes
    from finmine.credit._compare import Comparison, compare
    from finmine.credit._drift import psi
    from finmine.credit._ensembles import AdaBoost, Bagging, Vote
    from finmine.credit._evaluation import Evaluation
    from finmine.credit._history import Cohort, label_from_history
    from finmine.credit._logistic import Logistic
    from finmine.credit._models import MODELS, named_model, restore
    from finmine.credit._scale import Scale
    from finmine.credit._scorecard import Scorecard
    from finmine.credit._screen import Exclusion, screen
    from finmine.credit._svm import SVM
    from finmine.credit._target import Target, read_target

__all__ = [
    "MODELS",
    "SVM",
    "AdaBoost",
    "Bagging",
    "Cohort",
    "Comparison",
    "Evaluation",
    "Exclusion",
    "Logistic",
    "NaiveBayes",
    "Scale",
    "Scorecard",
    "Target",
    "Vote",
    "compare",
    "label_from_history",
    "named_model",
    "psi",
    "read_target",
    "restore",
    "screen",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "AdaBoost": "._ensembles",
        "Bagging": "._ensembles",
        "Cohort": "._history",
        "Comparison": "._compare",
        "Evaluation": "._evaluation",
        "Exclusion": "._screen",
        "Logistic": "._logistic",
        "MODELS": "._models",
        "NaiveBayes": "._bayes",
        "SVM": "._svm",
        "Scale": "._scale",
        "Scorecard": "._scorecard",
        "Target": "._target",
        "Vote": "._ensembles",
        "compare": "._compare",
        "label_from_history": "._history",
        "named_model": "._models",
        "psi": "._drift",
        "read_target": "._target",
        "restore": "._models",
        "screen": "._screen",
    },
)
