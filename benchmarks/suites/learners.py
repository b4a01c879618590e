"""Trees and rules.

Each model is fitted on one thread, and finmine's time includes encoding and binning. The trees have
depth 5, and use whole tables. Both CHAIDs get the same columns, cut into deciles beforehand.
wittgenstein takes long, so both RIPPERs learn from 12,000 rows, and are scored on the rest.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import wittgenstein
from CHAID import Tree
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import Row, best_time, public_data
from finmine._core.arrays import Floats, Ints
from finmine.rules import RIPPER
from finmine.tree import CHAID, HuntTree

TARGETS = {
    "taiwan_default": "default.payment.next.month",
    "give_me_some_credit": "SeriousDlqin2yrs",
}
RULE_ROWS = 12_000


def rows() -> Iterator[Row]:
    for name, target in TARGETS.items():
        if path := public_data(f"credit/{name}.csv.gz"):
            X, y = _read(path, target)
            yield from (measure(name, X, y) for measure in (_hunt, _chaid, _ripper))


def _read(path: Path, target: str) -> tuple[Floats, Ints]:
    """The table, shuffled, without its first column, which is an id."""
    table = pl.read_csv(path, null_values="NA", infer_schema_length=None)[:, 1:]
    table = table.sample(fraction=1, shuffle=True, seed=0)
    return table.drop(target).cast(pl.Float64).to_numpy(), table[target].to_numpy()


def _hunt(name: str, X: Floats, y: Ints) -> Row:
    peer = DecisionTreeClassifier(criterion="entropy", max_depth=5, min_samples_leaf=5)
    ours, theirs = best_time(lambda: HuntTree().fit(X, y)), best_time(lambda: peer.fit(X, y))
    return Row(f"Hunt tree, {name}", 1, ours, "scikit-learn", theirs)


def _chaid(name: str, X: Floats, y: Ints) -> Row:
    cuts = np.nanquantile(X, np.arange(1, 10) / 10, axis=0).T
    deciles = [np.unique(own).searchsorted(x) for own, x in zip(cuts, X.T, strict=True)]
    X = np.where(np.isnan(X), np.nan, np.column_stack(deciles))
    kinds = ["ordinal"] * X.shape[1]
    ours = best_time(lambda: CHAID(min_split=30, min_leaf=30, bonferroni=False).fit(X, y))
    theirs = best_time(
        lambda: Tree.from_numpy(X, y, max_depth=5, variable_types=kinds).build_tree(), repeats=1
    )
    return Row(f"CHAID, {name}", 1, ours, "CHAID", theirs)


def _ripper(name: str, X: Floats, y: Ints) -> Row:
    (X, later), (y, truth) = np.split(X, [RULE_ROWS]), np.split(y, [RULE_ROWS])
    model, peer = RIPPER(), wittgenstein.RIPPER(random_state=0)
    ours = best_time(lambda: model.fit(X, y))
    theirs = best_time(lambda: peer.fit(X, y, pos_class=1), repeats=1)
    f, peer_f = (f1_score(truth, np.array(each.predict(later), int)) for each in (model, peer))
    note = (
        f"F {f:.3f} by {len(model.rules_)} rules; peer {peer_f:.3f} by {len(peer.ruleset_.rules)}"
    )
    return Row(f"RIPPER, {RULE_ROWS:,} rows of {name}", 1, ours, "wittgenstein", theirs, note)
