"""What the credit study and its `predict` find. The pages only put this into words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from finmine.binning import Binned
    from finmine.credit import Card, Comparison, GroupComparison, MonitorCheck
    from finmine.io import Spool
    from finmine.rules import RuleSet
    from finmine.studies._credit.loans import LoanTable
    from finmine.studies._credit.model import CreditModel
    from finmine.tree import Outline


class CreditVerdict(StrEnum):
    """Whether the best model beats chance, and then whether it costs less than having none."""

    USEFUL = "useful"
    NO_SAVING = "no saving"
    DO_NOT_LEND = "do not lend"


@dataclass(frozen=True, eq=False, kw_only=True)
class KeptModel:
    """The model to save, and what its held-out scores say of each cut-off and each group."""

    model: CreditModel
    cutoffs: pl.DataFrame
    groups: GroupComparison | None


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedCard:
    """The scorecard, as fitted on every row, and the reason for each variable that it dropped."""

    card: Card
    dropped: Mapping[str, str]
    sql: str


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadableModel:
    """A tree or a set of rules. It learned from `sampled` rows, or with None from all."""

    name: str
    structure: Outline | RuleSet
    is_tree: bool
    text: str
    sampled: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class CreditResult:
    """A credit study. The `loans` are in the comparison's order.

    `saving` is the share of the cost of having no model that the best one saves. `tested_from` is
    the first time of the tested rows, in a split by time. `kept` is None if the model to `keep`
    failed. `variables` are binned alone, the most informative first, and `strengths` grades them.
    """

    loans: LoanTable
    comparison: Comparison
    descriptions: Mapping[str, str]
    tested_from: Any
    verdict: CreditVerdict
    saving: float
    has_few_of_a_class: bool
    has_many_repeats: bool
    keep: str
    kept: KeptModel | None
    scorecard: FittedCard | None
    variables: Sequence[Binned]
    strengths: Mapping[str, str]
    readable: Sequence[ReadableModel]


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredBorrowers:
    """A saved model's `predictions` for new borrowers, its `check` of them, and reading `notes`."""

    model: CreditModel
    predictions: Spool
    check: MonitorCheck
    notes: Sequence[str]
