"""Credit scoring: the label, the screening of columns, the models, and their comparison."""

from finmine._core.lazy import lazy_exports

__all__ = [
    "MODELS",
    "SVM",
    "AdaBoost",
    "Assessment",
    "Bagging",
    "Cohort",
    "Comparison",
    "Deployment",
    "Evaluation",
    "Exclusion",
    "ForeignClassifier",
    "FuzzyAugmentation",
    "Grades",
    "Logistic",
    "MasterScale",
    "Monitor",
    "MonitorCheck",
    "NaiveBayes",
    "Scale",
    "Scorecard",
    "SwapSets",
    "Validation",
    "Vote",
    "compare",
    "label_from_history",
    "named_model",
    "psi",
    "screen",
    "validate",
]

__getattr__, __dir__ = lazy_exports(__name__, __file__, __all__)
