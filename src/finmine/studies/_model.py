"""The models that studies save, and the study that applies one to new data."""

import inspect
from abc import ABC, abstractmethod
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, Unpack

import polars as pl

from finmine._core.errors import InputError
from finmine._core.stored import State
from finmine.io import Reading, Source
from finmine.io._model_file import damaged, read_model
from finmine.studies._study import study

if TYPE_CHECKING:
    from finmine.studies._result import Result

# A file names only its kind, so a class can move without stranding the files that it wrote.
KINDS: dict[str, tuple[str, str]] = {
    # kind: (module, class)
    "credit": ("._credit.model", "CreditModel"),
    "groups": ("._market.model", "GroupsModel"),
    "knn": ("._knn.model", "KNNModel"),
    "rules": ("._rules.model", "RulesModel"),
}


class Model(ABC):
    """What `model.finmine` holds. `kind` is its key in `KINDS`."""

    kind: ClassVar[str]

    @abstractmethod
    def to_state(self) -> State:
        """Everything that the model needs, as plain values and arrays."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """The model again. A state that does not hold together raises ValueError."""

    @abstractmethod
    def apply(self, data: Source, **reading: Unpack[Reading]) -> "Result":
        """The study of new data, with the table `predictions`. A kind may add keywords."""

    def predict(self, data: Source, **settings: Any) -> pl.DataFrame:
        """The rows of `predictions.csv` for files, a frame or an array."""
        return predict(self, data, **settings).tables["predictions"]


def load(path: str | PathLike[str]) -> Model:
    """Open a model that a study saved, by its file or its folder. Loading runs no code."""
    file = Path(path).expanduser()
    file = file / "model.finmine" if file.is_dir() else file
    kind, state = read_model(file)
    if kind not in KINDS:
        raise InputError(f"{file} holds a model of the unknown kind {kind!r}. Upgrade finmine.")
    module, name = KINDS[kind]
    model: type[Model] = getattr(import_module(module, __package__), name)
    try:
        return model.from_state(state)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise damaged(file, error) from error


@study
def predict(
    model: Model | str | PathLike[str],
    data: Source,
    *,
    group: str | None = None,
    actions: Source | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Unpack[Reading],
) -> "Result":
    """Place stocks, score borrowers, or classify rows or series with a saved model.

    For borrowers, `group` names a column by whose values to compare approvals and errors. For
    stocks, `actions` lists their known splits.
    """
    loaded = model if isinstance(model, Model) else load(model)
    return loaded.apply(data, **reading, **_taken_by(loaded, {"group": group, "actions": actions}))


def _taken_by(model: Model, settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that were given, each of which the model's kind must know."""
    given = {name: value for name, value in settings.items() if value is not None}
    for name in sorted(given.keys() - inspect.signature(model.apply).parameters.keys()):
        raise InputError(f"--{name.replace('_', '-')} does not apply to a {model.kind} model.")
    return given
