"""Columns that were filled in after the decision, though none gives the outcome away alone.

Two columns may do so together, as the amounts repaid and lent do. And a table with several such
leaks is a snapshot from after the outcome, so less evidence convicts the rest of its columns. A
name counts only beside evidence: a behavioural card rightly uses past payments.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
import polars as pl

from finmine._core.arrays import Flags, Floats
from finmine._core.kernel import kernel
from finmine._series import canonical_order
from finmine._tabular.names import words_of
from finmine.credit._screening.leaks import LEAKING_AUC, ColumnEvidence

# What befalls a loan once it has gone wrong.
_AFTERMATH = re.compile(
    r"\b(recover\w*|recuper\w*|(charged?|chg|writ(e|ten)) ?offs?|loss(es)?|settlement|hardship|"
    r"collections? (fees?|costs?|stage)|foreclos\w*|repossess\w*|lgd|ead|(post|after) default)\b"
)
# With one of these, it befell earlier loans, or is only foreseen.
_KNOWN_BEFORE = re.compile(
    r"\b(prior|prev\w*|past|ever|within|hist\w*|months?|mths?|years?|yrs?|num|number|count|"
    r"estimated|expected|predicted|profit)\b"
)
# What is brought up to date as a loan runs. It is honest if the decision came later still.
_SERVICING = re.compile(
    r"\b(last|latest|current|recent|paid|repaid|received|rec|pymnts?|(re)?payments?|fees?|prncp|"
    r"principal|outstanding|overdue|late|dpd|past due|arrears|ultim[oa]|pagad[oa])\b"
)
_LOAN_AGE = re.compile(r"\bsince (orig|issu|disburs)\w*|\bloan age\b")

_SAMPLE_OF_A_CLASS = 1000
_FEWEST_OF_A_CLASS = 30
_MOST_PAIRED = 400
_MOST_TOTALS = 12
_TOLERANCE = 0.005
_NEARLY_NONE = 0.01
_MOST_BADS, _MOST_GOODS = 0.7, 0.9
_MORE_GAPS_IN_REJECTS = 0.8
_SNAPSHOT_FROM = 2
# The AUC alone that convicts a column: by the kind of its name, and of its table.
_AFTERMATH_AUC = 0.75
_SERVICING_AUC = 0.92
_NAMED_IN_A_SNAPSHOT_AUC = 0.78
_UNNAMED_IN_A_SNAPSHOT_AUC = 0.85


def later_columns(columns: Sequence[ColumnEvidence], is_bad: Flags) -> dict[str, str]:
    """The evidence against each column that came later, beside those that `leak` alone."""
    if min(np.count_nonzero(is_bad), np.count_nonzero(~is_bad)) < _FEWEST_OF_A_CLASS:
        return {}
    blatant = [one for one in columns if one.leak]
    numeric = sorted((one for one in columns if one.is_number), key=lambda one: -one.auc)
    numeric = numeric[:_MOST_PAIRED]
    goods, bads = _sample(numeric, is_bad)
    found = dict(_pairs(numeric, goods, bads))
    proven = [*blatant, *(one for one in columns if one.name in found)]
    for one in columns:
        if not one.leak and one.name not in found and (why := _suspicion(one, proven)):
            found[one.name] = why
    parts = _parts(numeric, np.hstack([goods, bads]), {one.name for one in proven})
    return dict(parts) | found


def unknown_of_rejects(columns: Sequence[ColumnEvidence], rejects: pl.DataFrame) -> dict[str, str]:
    """The evidence against each column that is filled in on acceptance, as a loan's terms are.

    Its gaps would mark the rejects, and take the points that their other columns should lose.
    """
    found = {}
    for one in columns:
        if one.name in rejects.columns and len(rejects):
            theirs, own = (c.null_count() / len(c) for c in (rejects[one.name], one.cells))
            if theirs - own >= _MORE_GAPS_IN_REJECTS:
                found[one.name] = f"{theirs:.0%} of the rejects lack it, and {own:.0%} of the loans"
    return found


def _sample(columns: Sequence[ColumnEvidence], is_bad: Flags) -> tuple[Floats, Floats]:
    """Some goods and some bads, each as columns × rows, whatever the order of the rows."""
    values = np.array([one.cells.cast(float).to_numpy() for one in columns]).reshape(
        -1, len(is_bad)
    )
    values[np.isinf(values)] = np.nan
    order, rng = canonical_order(values.T, is_bad), np.random.default_rng(0)
    goods, bads = (
        values.take(rng.permutation(order[is_bad[order] == side])[:_SAMPLE_OF_A_CLASS], axis=1)
        for side in (False, True)
    )
    return goods, bads


def _pairs(
    columns: Sequence[ColumnEvidence], goods: Floats, bads: Floats
) -> Iterator[tuple[str, str]]:
    """The stronger column of each pair that gives the outcome away. They come strongest first."""
    # One column falls short of another in one class, and all but never in the other.
    in_goods, in_bads = (
        _share_below(rows, rows - _TOLERANCE * abs(rows)) for rows in (goods, bads)
    )
    falls_short = (in_goods <= _NEARLY_NONE) & (in_bads >= _MOST_BADS)
    falls_short |= (in_bads <= _NEARLY_NONE) & (in_goods >= _MOST_GOODS)
    # A ratio's AUC is how often a bad's is below a good's, whatever the two columns' units.
    draws = np.random.default_rng(0).integers(2**31, size=(2, 2 * _SAMPLE_OF_A_CLASS))
    good, bad = (
        np.log(np.maximum(rows.take(drawn % rows.shape[1], axis=1), 1e-9))
        for rows, drawn in zip((goods, bads), draws, strict=True)
    )
    ratio_auc = _share_below(bad - good, bad - good)
    is_pair = falls_short | (ratio_auc >= LEAKING_AUC)
    is_pair |= is_pair.T
    is_open = np.array([not one.leak for one in columns], bool)
    for first, one in enumerate(columns):
        partners = np.flatnonzero(is_pair[first, first + 1 :] & is_open[first + 1 :]) + first + 1
        if not (is_open[first] and len(partners)):
            continue
        second = max(
            partners.tolist(), key=lambda at: max(ratio_auc[first, at], ratio_auc[at, first])
        )
        other = columns[second].name
        if falls_short[first, second] or falls_short[second, first]:
            side, at = "below", (first, second)
            if not falls_short[at]:
                side, at = "above", (second, first)
            shares = f"{in_bads[at]:.0%} of the bad loans and {in_goods[at]:.0%} of the good"
            yield one.name, f'it is {side} "{other}" in {shares}'
        else:
            area = max(ratio_auc[first, second], ratio_auc[second, first])
            yield one.name, f'its ratio to "{other}" has an AUC of {area:.2f}'


@kernel
def _share_below(values: Floats, limits: Floats) -> Floats:
    """Entry [i, j] is the share of the rows in which `values[i]` is under `limits[j]`."""
    shares = np.empty((len(values), len(limits)))
    for first in range(len(values)):
        for second in range(len(limits)):
            below = 0
            for row in range(values.shape[1]):
                below += values[first, row] < limits[second, row]
            shares[first, second] = below / values.shape[1]
    return shares


def _suspicion(column: ColumnEvidence, proven: Sequence[ColumnEvidence]) -> str | None:
    """What speaks against a column, given its name and the table's proven leaks."""
    words = words_of(column.name)
    name, strength = " ".join(words), f"alone it has an AUC of {column.auc:.2f}"
    is_aftermath = bool(_AFTERMATH.search(name)) and not _KNOWN_BEFORE.search(name)
    is_servicing = bool(_SERVICING.search(name))
    named = "its name speaks of later events, and"
    enough = _AFTERMATH_AUC if is_aftermath else _SERVICING_AUC
    if (is_aftermath or is_servicing) and column.is_as_strong_as(enough):
        return f"{named} {strength}"
    if is_aftermath and (pocket := column.bad_pocket()):
        return f"{named} {pocket}"
    if len(proven) < _SNAPSHOT_FROM:
        return None
    snapshot = "the table holds other leaks, and"
    if is_servicing and column.is_as_strong_as(_NAMED_IN_A_SNAPSHOT_AUC):
        return f"{named} {strength}"
    if len(proven) > _SNAPSHOT_FROM and column.is_as_strong_as(_UNNAMED_IN_A_SNAPSHOT_AUC):
        return f"{snapshot} {strength}"
    if len(proven) > _SNAPSHOT_FROM and (pocket := column.bad_pocket()):
        return f"{snapshot} {pocket}"
    if is_aftermath:
        return f"{snapshot} its name speaks of what befalls a bad loan"
    if _LOAN_AGE.search(name):
        return f"{snapshot} this is the loan's age when they were taken"
    kin = [one.name for one in proven if _are_kin(words, words_of(one.name))]
    if kin and is_servicing:
        return f'its name speaks of later events, and starts like that of the leak "{kin[0]}"'
    return None


def _are_kin(words: Sequence[str], others: Sequence[str]) -> bool:
    """Whether two names start with the same two words, or with the same tag or telling word."""
    shared = 1 if words and (len(words[0]) <= 2 or _SERVICING.fullmatch(words[0])) else 2
    return min(len(words), len(others)) > shared and words[:shared] == others[:shared]


def _parts(
    columns: Sequence[ColumnEvidence], values: Floats, proven: set[str]
) -> Iterator[tuple[str, str]]:
    """The columns that make up the rest of a leaking total, as interest does beside principal."""
    leaks = [at for at, one in enumerate(columns) if one.name in proven][:_MOST_TOTALS]
    for total, part in permutations(leaks, 2):
        rest, slack = values[total] - values[part], _TOLERANCE * abs(values[total])
        if np.count_nonzero(has_rest := rest > slack) < _FEWEST_OF_A_CLASS:
            continue
        is_within = (values > rest + slack).mean(axis=1) <= _NEARLY_NONE
        is_often_equal = (abs(values - rest) <= slack)[:, has_rest].mean(axis=1) >= 0.5
        for at in np.flatnonzero(is_within & is_often_equal).tolist():
            if columns[at].name not in proven:
                names = columns[part].name, columns[total].name
                yield columns[at].name, 'with "{}" it adds up to the leak "{}"'.format(*names)
