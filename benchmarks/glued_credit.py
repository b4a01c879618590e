"""A credit study as an analyst would glue it together, for the credit suite to time.

Every predictor must be a number.

Usage: python glued_credit.py TABLE TARGET BAD OUT [COLUMN_TO_LEAVE_OUT ...]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, brier_score_loss, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, export_text


def study(path: str, target: str, bad: str, out: str, *left_out: str) -> None:
    table = pd.read_csv(path)
    X, y = table.drop(columns=[target, *left_out]), (table[target].astype(str) == bad).astype(int)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))

    def scorecard(rows: object) -> Scorecard:
        card = Scorecard(BinningProcess(list(X.columns)), LogisticRegression(max_iter=1000))
        return card.fit(X.iloc[rows], y.iloc[rows], metric_missing="empirical")

    held_out = {"scorecard": np.empty(len(y))}
    for train, test in folds:
        held_out["scorecard"][test] = scorecard(train).predict_proba(X.iloc[test])[:, 1]
    inputs = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    tree = make_pipeline(inputs, DecisionTreeClassifier(criterion="entropy", max_depth=5))
    models = {
        "logistic": make_pipeline(inputs, LogisticRegression(solver="newton-cholesky")),
        "tree": tree,
        "bayes": make_pipeline(inputs, GaussianNB()),
        "boosting": HistGradientBoostingClassifier(),
    }
    for name, model in models.items():
        held_out[name] = cross_val_predict(model, X, y, cv=folds, method="predict_proba")[:, 1]
    metrics = {
        name: {
            "auc": roc_auc_score(y, bad_chance),
            "brier": brier_score_loss(y, bad_chance),
            "accuracy": accuracy_score(y, bad_chance > 1 / 6),
            "f1": f1_score(y, bad_chance > 1 / 6),
        }
        for name, bad_chance in held_out.items()
    }
    pd.DataFrame(metrics).to_csv(Path(out, "glued_comparison.csv"))
    card = scorecard(slice(None))
    card.table(style="detailed").to_csv(Path(out, "glued_scorecard.csv"))
    card.binning_process_.summary().to_csv(Path(out, "glued_bins.csv"))
    Path(out, "glued_tree.txt").write_text(export_text(tree.fit(X, y)[-1]))


if __name__ == "__main__":
    study(*sys.argv[1:])
