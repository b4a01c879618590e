"""Opening a saved model, and the study that applies one to new data."""

import inspect
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Unpack

from finmine._core.errors import InputError
from finmine.io import Reading, Source, damaged, read_model
from finmine.studies._model import Model
from finmine.studies._result import Result
from finmine.studies._study import study

# Each module has the kind's class as `MODEL`, and `apply(model, data)`, which gives the result.
# A file names only its kind, so a class can move without stranding the files that it wrote.
KINDS = {
    "credit": "._credit.predict",
    "groups": "._market.predict",
    "knn": "._knn.predict",
    "rules": "._rules.predict",
}


def load(path: str | PathLike[str]) -> Model:
    """Open a model that a study saved, by its file or its folder. Loading runs no code."""
    file = Path(path).expanduser()
    file = file / "model.finmine" if file.is_dir() else file
    kind, state = read_model(file)
    if kind not in KINDS:
        raise InputError(f"{file} holds a model of the unknown kind {kind!r}. Upgrade finmine.")
    model: type[Model] = import_module(KINDS[kind], __package__).MODEL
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
) -> Result:
    """Place stocks, score borrowers, or classify rows or series with a saved model.

    For borrowers, `group` names a column by whose values to compare approvals and errors. For
    stocks, `actions` lists their known splits.
    """
    loaded = model if isinstance(model, Model) else load(model)
    apply = import_module(KINDS[loaded.kind], __package__).apply
    settings = {"group": group, "actions": actions}
    given = {name: value for name, value in settings.items() if value is not None}
    for name in sorted(given.keys() - inspect.signature(apply).parameters.keys()):
        raise InputError(f"--{name} does not apply to a {loaded.kind} model.")
    return apply(loaded, data, **given, **reading)
