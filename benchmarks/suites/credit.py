"""The credit study.

Each study is a whole process, from start-up to the last file, with every core. The peer is glued
from pandas, OptBinning and scikit-learn, and both sides fit the same five models on five folds: a
scorecard, logistic regression, a tree of depth 5, naive Bayes and boosted trees. Both write the
metrics, the points, the bins and the tree. finmine's time also includes the screening, the paired
tests, the SQL and the report. The rows on accuracy time one fit of the default study's best model
on four folds, beside default LightGBM, and give the AUC of both on the same columns and folds.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import roc_auc_score

from benchmarks import ALL_THREADS, Row, best_time, public_data, time_command
from finmine import credit, read_table
from finmine._tabular.columns import Columns
from finmine.datasets import make_loans

_TABLES = {
    "german": ("german.csv", "creditability", "bad"),
    "australian": ("australian.csv", "class", "0"),
    "hmeq": ("hmeq.csv", "BAD", "1"),
    "taiwan": ("taiwan_default.csv.gz", "default.payment.next.month", "1"),
    "give_me_some_credit": ("give_me_some_credit.csv.gz", "SeriousDlqin2yrs", "1"),
}
_GLUED_MODELS = "scorecard,logistic,hunt,bayes,boosting"
_GLUED = Path(__file__).parents[1] / "glued_credit.py"


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        for name, (file, target, bad) in _TABLES.items():
            if (path := public_data(f"credit/{file}")) is None:
                continue
            yield _beside_lightgbm(name, path, target, bad)
            study = ("credit", path, "--target", target, "--bad", bad, "--out", out)
            if name in ("german", "taiwan", "give_me_some_credit"):
                yield _alone(f"Default study, {name}", *study, repeats=3 if name == "german" else 1)
            if name == "taiwan":
                ours = time_command("finmine", *study, "--models", _GLUED_MODELS, repeats=2)
                left_out = read_table(out / "excluded.csv")["name"].to_list()
                peer = time_command("python", _GLUED, path, target, bad, out, *left_out, repeats=2)
                note = f"with scikit-learn; {ours.megabytes:,.0f} MB against {peer.megabytes:,.0f}"
                work = "Study of five models, taiwan"
                yield Row(work, ALL_THREADS, ours.seconds, "optbinning", peer.seconds, note)
                yield _alone("All 19 models, taiwan", *study, "--models", "all")
        make_loans(500_000).table.write_csv(path := Path(scratch, "loans.csv"))
        study = ("credit", path, "--target", "default", "--out", Path(scratch, "generated"))
        yield _alone("Default study, 500,000 generated loans", *study)


def _alone(work: str, *arguments: object, repeats: int = 1) -> Row:
    cost = time_command("finmine", *arguments, repeats=repeats)
    return Row(work, ALL_THREADS, cost.seconds, note=f"{cost.megabytes:,.0f} MB")


def _beside_lightgbm(name: str, path: Path, target: str, bad: str) -> Row:
    table = read_table(path)
    y = credit.read_target(table[target], bad=[bad]).outcomes(table[target])
    X = table.drop(target, *credit.screen(table.drop(target), y))
    found, columns = credit.compare(X, y), Columns.learn(X)
    values, held_out = columns.encode(X).values.T[found.tested], found.held_out
    categories = np.flatnonzero(columns.is_categorical).tolist()

    def fit(k: int) -> LGBMClassifier:
        train = held_out.fold != k
        peer = LGBMClassifier(n_jobs=1, verbose=-1)
        return peer.fit(values[train], held_out.is_bad[train], categorical_feature=categories)

    tests = [held_out.fold == k for k in range(5)]
    areas = [
        roc_auc_score(held_out.is_bad[test], fit(k).predict_proba(values[test])[:, 1])
        for k, test in enumerate(tests)
    ]
    best = found.evaluations[found.best]
    note = f"AUC {best.auc.value:.4f} against {np.mean(areas):.4f}"
    work = f"One fit of {found.best}, {name}"
    return Row(work, 1, best.seconds, "lightgbm", best_time(lambda: fit(0), repeats=2), note)
