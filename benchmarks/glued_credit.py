"""A credit study as an analyst would glue it together, for the credit suite to time.

Usage: python glued_credit.py TABLE TARGET BAD OUT [COLUMN_TO_LEAVE_OUT ...]
"""

import sys
from pathlib import Path

import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier


def study(path: str, target: str, bad: str, out: str, *left_out: str) -> None:
    table = pd.read_csv(path).rename(columns={"Unnamed: 0": "column_1"})
    X, y = table.drop(columns=[target, *left_out]), (table[target].astype(str) == bad).astype(int)
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))

    def scorecard(rows: object) -> Scorecard:
        card = Scorecard(BinningProcess(list(X.columns)), LogisticRegression(max_iter=1000))
        return card.fit(X.iloc[rows], y.iloc[rows], metric_missing="empirical")

    areas = {
        "scorecard": [
            roc_auc_score(y.iloc[test], scorecard(train).predict_proba(X.iloc[test])[:, 1])
            for train, test in folds
        ]
    }
    inputs = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    models = {
        "logistic": LogisticRegression(max_iter=1000),
        "tree": DecisionTreeClassifier(max_depth=5),
        "bayes": GaussianNB(),
        "boosting": HistGradientBoostingClassifier(),
    }
    for name, model in models.items():
        scores = cross_validate(make_pipeline(inputs, model), X, y, cv=folds, scoring="roc_auc")
        areas[name] = scores["test_score"]
    pd.DataFrame(areas).mean().to_csv(Path(out, "glued_comparison.csv"))
    scorecard(slice(None)).table(style="detailed").to_csv(Path(out, "glued_scorecard.csv"))


if __name__ == "__main__":
    study(*sys.argv[1:])
