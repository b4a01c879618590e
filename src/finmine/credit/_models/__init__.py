"""The credit models by name. Each is imported only when it is asked for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from finmine._core.errors import require_choice
from finmine._core.stored import State
from finmine._core.words import items_of

if TYPE_CHECKING:
    from finmine._tabular.estimator import TableClassifier

# Each rule takes dozens of passes over the rows, and more of them than this teach a rule no more.
_RULE_ROWS = 150_000


@dataclass(frozen=True)
class ModelSpec:
    """A model in a few words, its class within finmine, and the settings that it gets.

    In a comparison, it learns from an even sample of at most `most_rows`.
    """

    about: str
    home: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    most_rows: int | None = None

    @property
    def kind(self) -> type["TableClassifier"]:
        """The estimator's class."""
        module, _, name = self.home.rpartition(".")
        return getattr(import_module(f"finmine.{module}"), name)


MODELS: Mapping[str, ModelSpec] = {
    "scorecard": ModelSpec("A table of points", "credit.Scorecard"),
    "logistic": ModelSpec("Logistic regression", "credit.Logistic"),
    "hunt": ModelSpec("A multiway tree of depth 5, split by information gain", "tree.HuntTree"),
    "chaid": ModelSpec("A multiway tree of depth 5, split by chi-square tests", "tree.CHAID"),
    "ripper": ModelSpec("Ordered rules for the rarer class", "rules.RIPPER", {}, _RULE_ROWS),
    "rule_induction": ModelSpec(
        "Ordered rules for either class, grown by information gain",
        "rules.RIPPER",
        {"growth": "information"},
        _RULE_ROWS,
    ),
    "bayes": ModelSpec("Naive Bayes with the m-estimate", "credit.NaiveBayes"),
    "knn": ModelSpec(
        "The 5 nearest loans, by Euclidean distance", "credit._models.knn.NearestLoans"
    ),
    "knn_inner": ModelSpec(
        "The 5 nearest loans, by inner product",
        "credit._models.knn.NearestLoans",
        {"metric": "inner_product"},
    ),
    "net": ModelSpec("A neural net with three hidden layers", "neural.NeuralNet"),
    "deep_net": ModelSpec("A neural net of maxout units", "neural.MaxoutNet"),
    "svm": ModelSpec("A support vector machine, with its settings searched", "credit.SVM"),
    "vote": ModelSpec("The majority of hunt, bayes and deep_net", "credit.Vote"),
    "adaboost": ModelSpec("15 rounds of AdaBoost on hunt", "credit.AdaBoost"),
    "adaboost_net": ModelSpec(
        "15 rounds of AdaBoost on deep_net",
        "credit.AdaBoost",
        {"base": "deep_net", "max_rows": 5_000},
    ),
    "bagging": ModelSpec("The mean of hunt on 25 bootstrap samples", "credit.Bagging"),
    "forest": ModelSpec("A random forest of 100 trees", "tree.RandomForest", {"max_rows": 8_000}),
    "small_boosting": ModelSpec(
        "10 gradient boosted trees of depth 5",
        "tree.BoostedTrees",
        {"n_trees": 10, "max_depth": 5, "max_leaves": 32, "learning_rate": 0.3},
    ),
    "boosting": ModelSpec("Up to 100 gradient boosted trees", "tree.BoostedTrees"),
}
QUICK = ("scorecard", "logistic", "hunt", "chaid", "ripper", "bayes", "boosting")


def model_names(models: str | Iterable[str] | None = None, flag: str = "--models") -> list[str]:
    """Checked names, from a list or "a,b". None is the quick models, and "all" is every one.

    >>> model_names("CHAID, deep-net")
    ['chaid', 'deep_net']
    """
    given = items_of(QUICK if models is None else models)
    names = [name.lower().replace("-", "_") for name in given]
    if "all" in names:
        return list(MODELS)
    for name in names:
        require_choice(flag, name, MODELS)
    return list(dict.fromkeys(names))


def named_model(name: str, seed: int | None = 0) -> "TableClassifier":
    """An unfitted estimator for a name in `MODELS`.

    >>> named_model("rule_induction")
    RIPPER(growth='information')
    """
    require_choice("model", name, MODELS)
    model = MODELS[name].kind(**MODELS[name].settings)
    return model.set_params(random_state=seed) if hasattr(model, "random_state") else model


def restore(name: str, state: State) -> "TableClassifier":
    """The named model again, from what its `to_state` gave."""
    require_choice("model", name, MODELS)
    return MODELS[name].kind.from_state(state)
