"""Committees of the named models: a vote, bagging and AdaBoost."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from finmine._core.arrays import Floats
from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine._tabular.columns import EncodedTable
from finmine._tabular.estimator import TableClassifier
from finmine._tabular.examples import TrainingTable
from finmine.credit._models import named_model, restore
from finmine.credit._models.base import BinaryClassifier

_SUREST = 0.98
"""A round of boosting may be no surer than this, or one mistake would take all the weight."""
_BOOSTED_LEAF = 150
"""Boosting draws its hardest rows many times over, so a small leaf would learn them by heart."""


class _Committee(BinaryClassifier):
    members_: list[tuple[str, TableClassifier]]

    def _add(
        self, name: str, examples: TrainingTable, rng: np.random.Generator, min_leaf: int = 0
    ) -> TableClassifier:
        member = named_model(name, int(rng.integers(2**31)))
        if min_leaf > getattr(member, "min_leaf", min_leaf):
            member.set_params(min_leaf=min_leaf)
        self.members_.append((name, member.fit_examples(examples)))
        return member

    def _opinions(self, table: EncodedTable) -> Floats:
        """Each member's probability of bad, as members × rows."""
        return np.array([member.predict_proba(table)[:, 1] for _, member in self.members_])

    def _fitted_state(self) -> State:
        return {"members": [{"name": name, "state": m.to_state()} for name, m in self.members_]}

    def _restore(self, state: State) -> None:
        self.members_ = [(m["name"], restore(m["name"], m["state"])) for m in state["members"]]
        shapes = [(member.columns_, len(member.classes_)) for _, member in self.members_]
        if set(shapes) != {(self.columns_, 2)}:
            raise ValueError("the members do not fit their committee")


class Vote(_Committee):
    """The median probability of the named `members`: their majority, at whatever cut-off.

    >>> loans = {"days late": [0, 10, 45, 60] * 30}
    >>> Vote().fit(loans, [0, 0, 1, 1] * 30).predict({"days late": [5, 50]}).tolist()
    [0, 1]
    """

    def __init__(
        self,
        members: Sequence[str] = ("hunt", "bayes", "deep_net"),
        *,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.members = members
        self.categorical = categorical
        self.random_state = random_state

    def _learn(self, examples: TrainingTable) -> None:
        if not self.members:
            raise InputError("A vote needs at least one member.")
        rng, self.members_ = np.random.default_rng(self.random_state), []
        for name in self.members:
            self._add(name, examples, rng)

    def _log_odds(self, table: EncodedTable) -> Floats:
        return logit(np.median(self._opinions(table), axis=0))


class Bagging(_Committee):
    """The mean probability of the named `base` model over bootstrap samples (Breiman 1996).

    >>> loans = {"days late": [0, 10, 45, 60] * 30}
    >>> Bagging().fit(loans, [0, 0, 1, 1] * 30).predict({"days late": [5, 50]}).tolist()
    [0, 1]
    """

    def __init__(
        self,
        base: str = "hunt",
        *,
        samples: int = 25,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.base = base
        self.samples = samples
        self.categorical = categorical
        self.random_state = random_state

    def _learn(self, examples: TrainingTable) -> None:
        self._require_at_least(samples=1)
        rng, self.members_ = np.random.default_rng(self.random_state), []
        for _ in range(self.samples):
            self._add(self.base, _resampled(examples, examples.weights, len(examples), rng), rng)

    def _log_odds(self, table: EncodedTable) -> Floats:
        return logit(self._opinions(table).mean(axis=0).clip(0, 1))


class AdaBoost(_Committee):
    """Rounds of the named `base` model, each on a sample that favours the rows still misjudged.

    This is Real AdaBoost (Friedman, Hastie and Tibshirani 2000): a round adds `rate` times its log
    odds, so the result is a probability. A sample has at most `max_rows` draws.

    >>> loans = {"days late": [0, 10, 45, 60] * 30}
    >>> AdaBoost().fit(loans, [0, 0, 1, 1] * 30).predict({"days late": [5, 50]}).tolist()
    [0, 1]
    """

    def __init__(
        self,
        base: str = "hunt",
        *,
        rounds: int = 15,
        rate: float = 0.15,
        max_rows: int | None = None,
        categorical: Sequence[str | int] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.base = base
        self.rounds = rounds
        self.rate = rate
        self.max_rows = max_rows
        self.categorical = categorical
        self.random_state = random_state

    def _learn(self, examples: TrainingTable) -> None:
        self._require_at_least(rounds=1, rate=0)
        rng, self.members_ = np.random.default_rng(self.random_state), []
        goods, bads = examples.class_weights
        self._start = float(np.log(bads / goods))
        log_odds, sign = np.full(len(examples), self._start), 2 * examples.y - 1
        draws = min(len(examples), self.max_rows or len(examples))
        for _ in range(self.rounds):
            emphasis = examples.weights * np.exp(-sign * log_odds / 2)
            sample = _resampled(examples, emphasis, draws, rng)
            member = self._add(self.base, sample, rng, min(draws // 20, _BOOSTED_LEAF))
            log_odds += self._step(member.predict_proba(examples.table)[:, 1])

    def _step(self, bad: Floats) -> Floats:
        return self.rate * logit(bad.clip(1 - _SUREST, _SUREST))

    def _log_odds(self, table: EncodedTable) -> Floats:
        return self._start + self._step(self._opinions(table)).sum(axis=0)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"start": self._start}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._start = float(state["start"])


def _resampled(
    examples: TrainingTable, emphasis: Floats, draws: int, rng: np.random.Generator
) -> TrainingTable:
    """Each row weighted by the times that it is drawn, with replacement."""
    return examples.reweighted(rng.multinomial(draws, emphasis / emphasis.sum()))
