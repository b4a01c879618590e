"""Opening a saved model, and the study that applies one to new data."""

import inspect
from importlib import import_module
from os import PathLike
from pathlib import Path

from finmine._core.errors import InputError
from finmine._settings.running import PredictSettings
from finmine.io import damaged, read_model
from finmine.studies._model import Model
from finmine.studies._result import Result
from finmine.studies._study import study_of

# Each module has the kind's class as `MODEL`, and `apply(model, data)`, which gives the result.
# A file names only its kind, so a class can move without stranding the files that it wrote.
KINDS = {
    "credit": "._credit.predict",
    "groups": "._market.predict",
    "knn": "._knn.predict",
    "rules": "._rules.predict",
}


def load(path: str | PathLike[str]) -> Model:
    """Open a model that a study saved. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        A `model.finmine`, or the folder that holds one.

    Returns
    -------
    Model

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from finmine import studies
    >>> with TemporaryDirectory() as folder:
    ...     load(studies.demo("knn").save(f"{folder}/out")).kind
    'knn'
    """
    file = Path(path).expanduser()
    file = file / "model.finmine" if file.is_dir() else file
    kind, state = read_model(file)
    if kind not in KINDS:
        raise InputError(f"{file} holds a model of the unknown kind {kind!r}. Upgrade finmine.")
    model: type[Model] = import_module(KINDS[kind], __package__).MODEL
    try:
        return model.from_saved_state(state)
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise damaged(file, error) from error


@study_of(PredictSettings)
def predict(settings: PredictSettings) -> Result:
    """Place stocks, score borrowers, or classify rows or series with a saved model.

    Returns
    -------
    Result
        Its table "predictions" has a row for each stock, borrower, row or series.

    Examples
    --------
    >>> from finmine import studies
    >>> from finmine.datasets import make_market
    >>> prices = make_market(n_stocks=30, n_sectors=3).prices
    >>> predict(studies.cluster(prices).model, prices).tables["predictions"].height
    30
    """
    model = settings.model if isinstance(settings.model, Model) else load(settings.model)
    apply = import_module(KINDS[model.kind], __package__).apply
    model.check_scale(settings.data, settings.reading)
    given = {}
    for name in inspect.get_annotations(PredictSettings):
        value = getattr(settings, name)
        if name in ("model", "data") or value is None:
            continue
        if name not in inspect.signature(apply).parameters:
            raise InputError(f"`{name}` does not apply to a {model.kind} model.")
        given[name] = value
    return apply(model, settings.data, **given, **settings.reading)
