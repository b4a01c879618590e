"""What a label, or the name of its column, says of how a loan ended."""

import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from finmine._core.errors import InputError
from finmine._tabular.columns import NO, YES
from finmine._tabular.names import quoted, words_of

_BAD = re.compile(
    r"\b(bad|default\w*|delinq\w*|dlq\w*|(charged?|chg|chrg) ?offs?|(writ(e|ten)|wrt) ?off|unpaid|"
    r"npl|npa|nonperforming|bankrupt\w*|foreclos\w*|repossess\w*|collections?|"
    r"mal[oa]|mau|mauvais|schlecht|ausfall|ausgefallen|castigad[oa]|inadimplente|d[eé]faut|"
    r"坏|违约|核销)\b"
)
_GOOD = re.compile(
    r"\b(good|paid|paidoff|fullypaid|repaid|prepaid|p ?i ?f|performing|nondefault\w*|creditworthy|"
    r"buen[oa]|bom|bon|gut|getilgt|pagad[oa]|quitado|rembours[eé]e?|好|结清|已结清)\b"
)
# These say only that a loan is over, so any other word decides: "Closed, written off".
_ENDED = re.compile(r"\b(completed?|closed|matured|finished|redeemed)\b")
_DOING_WELL = re.compile(r"good|perform|default|delinq|agreed|on time|\b(bon|bom|gut|buen[oa])\b")
_NEGATION = re.compile(r"\b(no|non|not|never|without)\b")
_FREE_OF = re.compile(r"^ free\b")
# In a column's name, these may turn its meaning round: "default (0 = yes)", "default_cured".
_DOUBT = re.compile(r"[=:]|(?<!se)cure|recover|revers|avoid|surviv", re.IGNORECASE)
_PLAIN_LEGEND = re.compile(r"(?i)\b(1 ?[=:] ?yes|yes ?[=:] ?1|0 ?[=:] ?no|no ?[=:] ?0)\b")
_YES_OR_NO = re.compile(r"yes[\W_]*(or[\W_]*)?no|no[\W_]*(or[\W_]*)?yes", re.IGNORECASE)
_UNDECIDED = re.compile(
    r"\b(indeterminate|undetermined|unknown|reject\w*|declined|cancel+ed|withdrawn)\b"
)
# A loan in one of these states may still end either way.
_LATE = re.compile(r"\b(late|overdue|past ?due|arrears|grace|mora|atraso|逾期)\b")
_RUNNING = re.compile(
    r"\b(current|issued|active|open|live|ongoing|running|pending|on time|up to date|in progress|"
    r"repaying|in repayment|vigente|al d[ií]a|em dia|en cours|laufend|还款中)\b"
)
_OPPOSITES = {"bad": "good", "good": "bad", "late": "running", "running": "late"}
_INITIALS = {"g": "good", "b": "bad", "i": "undecided", "r": "undecided"}


def meaning_of(label: str) -> str | None:
    """What a label says of a loan: bad, good, late, running, undecided, or nothing plain.

    >>> [meaning_of(label) for label in ("CHGOFF", "Completed", "Current", "no default", "B")]
    ['bad', 'good', 'running', 'good', None]
    """
    text = " ".join(words_of(label.rpartition(":")[2]))  # as in "Off policy. Status:Fully Paid"
    kinds = {"bad": _BAD, "good": _GOOD, "late": _LATE, "running": _RUNNING}
    said = {kind: match for kind, pattern in kinds.items() if (match := pattern.search(text))}
    if not said:
        if _UNDECIDED.search(text):
            return "undecided"
        return "good" if _ENDED.fullmatch(text) else None
    if "good" in said and len(said) > 1:
        return None
    kind, match = next(iter(said.items()))
    # Only a negation before the word counts: "default (yes/no)" has none.
    if _NEGATION.search(text[: match.start()]) or _FREE_OF.search(text[match.end() :]):
        return _OPPOSITES[kind]
    return kind


def meanings_of(spellings: Mapping[str, str]) -> dict[str, str | None]:
    """What each key's spelling says, among all the labels of a column.

    Lenders write G, B, I and R for good, bad, indeterminate and rejected. Beside any other label,
    these may be grades.

    >>> meanings_of({"g": "G", "b": "B"}), meanings_of({"a": "A", "b": "B"})
    ({'g': 'good', 'b': 'bad'}, {'a': None, 'b': None})
    """
    if {"g", "b"} <= spellings.keys() <= _INITIALS.keys():
        return {key: _INITIALS[key] for key in spellings}
    return {key: meaning_of(spelling) for key, spelling in spellings.items()}


def says_repaid(label: str) -> bool:
    """Whether a label says that a loan has ended well, and not just that it is doing well."""
    return meaning_of(label) == "good" and not _DOING_WELL.search(label.lower())


def inferred_bad(spellings: Mapping[str, str], column: str) -> tuple[list[str], str] | None:
    """The keys of the bad labels and what tells so, from each key's spelling, if anything does."""
    meanings = meanings_of(spellings)
    worst = "bad" if "bad" in meanings.values() else "late"
    bads = [key for key, meaning in meanings.items() if meaning == worst]
    if all(meanings.values()) or (bads and len(meanings) == 2):
        return bads, "the labels say so"
    if meanings.keys() <= {*YES, *NO} and (named := _meaning_of_name(column)):
        side = NO if named == "good" else YES
        return [key for key in meanings if key in side], "the column's name says so"
    return None


def bad_class(classes: NDArray[Any], bad: Any = None, column: Any = None) -> int:
    """The place of the bad one among two sorted classes: `bad`, or else the one that says so.

    Of two numbers, it is the greater.

    >>> import numpy as np
    >>> bad_class(np.array(["bad", "good"])), bad_class(np.array(["no", "yes"]), column="repaid")
    (0, 0)
    """
    if len(classes) > 2:
        raise InputError("Only binary classification is supported. Give `y` as 1 for bad, else 0.")
    if len(classes) < 2:
        raise InputError("`y` holds one class only. Give both goods (0) and bads (1).")
    labels = classes.tolist()
    if bad is not None:
        if bad not in labels:
            raise InputError(f"`bad` cannot be {bad!r}: `y` holds {quoted(labels)}.")
        return int(labels.index(bad))
    if not isinstance(labels[0], str):
        return 1
    keys = [label.strip().lower() for label in labels]
    found = inferred_bad(dict(zip(keys, labels, strict=True)), str(column or ""))
    if found and len(found[0]) == 1 and keys[0] != keys[1]:
        return keys.index(found[0][0])
    if keys == ["0", "1"]:
        return 1
    raise InputError(
        f"`y` holds {quoted(labels)}, and nothing says which is bad. Name it with `bad`, or give "
        "1 for bad and 0 for good."
    )


def _meaning_of_name(name: str) -> str | None:
    """Whether a yes in the column is bad, late or good, if its name leaves no doubt."""
    name = _YES_OR_NO.sub(" ", _PLAIN_LEGEND.sub(" ", name))
    if _DOUBT.search(name) or _ENDED.fullmatch(name.strip().lower()):
        return None
    meaning = meaning_of(name)
    return meaning if meaning in ("bad", "late", "good") else None
