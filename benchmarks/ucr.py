"""The accuracy of the rules and of the ensemble on the UCR archive: `python -m benchmarks.ucr`.

Each learns from a set's official training part with three seeds, and is scored on its test part.
The rules are also learnt four times without one training series, to see how much they then move.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import log_loss

from benchmarks import public_data
from finmine import read_series
from finmine.envelopes import EnvelopeClassifier, ShapeEnsemble

_SEEDS = range(3)
_OMISSIONS = 4


class UCRSet(NamedTuple):
    """A set's name, the folder that it is in, and its series and labels."""

    name: str
    folder: str
    train: tuple[Any, Any]
    test: tuple[Any, Any]


def ucr_sets(folder: str) -> Iterator[UCRSet]:
    """The sets in "series" or in "ucr", or none without the public data."""
    place = public_data(folder)
    for train in sorted(place.rglob("*_TRAIN.tsv*")) if place else ():
        test = train.with_name(train.name.replace("_TRAIN", "_TEST"))
        yield UCRSet(train.name.split("_")[0], folder, read_series(train), read_series(test))


def _trial(data: UCRSet, seed: int) -> dict[str, Any]:
    (X, y), rules = data.test, EnvelopeClassifier(random_state=seed).fit(*data.train)
    ensemble = ShapeEnsemble(random_state=seed).fit(*data.train)
    probabilities = ensemble.predict_proba(X)
    return {
        "folder": data.folder,
        "set": data.name,
        "classes": len(rules.classes_),
        "rules": len(rules.rules_),
        "conditions": sum(len(rule.conditions) for rule in rules.rules_.rules),
        "accuracy": 100 * rules.score(X, y),
        "covered": 100 * rules.explain(X)["covered"].to_numpy().mean(),
        "ensemble": 100 * np.mean(ensemble.classes_[probabilities.argmax(axis=1)] == y),
        "confidence": 100 * probabilities.max(axis=1).mean(),
        "log_loss": log_loss(y, probabilities, labels=ensemble.classes_),
    }


def _instability(data: UCRSet) -> dict[str, Any]:
    """How the rules' answers vary with the seed and with one training series left out."""
    (X, y), (new, truth), answers = data.train, data.test, []
    for seed in range(_OMISSIONS):
        kept = np.arange(len(y)) != np.random.default_rng(seed).integers(len(y))
        answers.append(EnvelopeClassifier(random_state=seed).fit(X[kept], y[kept]).predict(new))
    accuracies = 100 * np.mean(np.array(answers) == truth, axis=1)
    changed = [one != other for one, other in combinations(answers, 2)]
    return {
        "set": data.name,
        "omission_accuracy": accuracies.mean(),
        "omission_deviation": accuracies.std(ddof=1),
        "answers_changed": 100 * np.mean(changed),
    }


def main() -> None:
    sets = [*ucr_sets("series"), *ucr_sets("ucr")]
    if not sets:
        return
    trials = pl.DataFrame([_trial(data, seed) for data in sets for seed in _SEEDS])
    by_set = trials.group_by("folder", "set", maintain_order=True).agg(
        pl.all().mean(), seed_deviation=pl.std("accuracy")
    )
    by_set = by_set.join(pl.DataFrame(map(_instability, sets)), "set", maintain_order="left")
    figures = pl.selectors.numeric().mean()
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=2):
        print(by_set, by_set.group_by("folder").agg(figures), by_set.select(figures), sep="\n")


if __name__ == "__main__":
    main()
