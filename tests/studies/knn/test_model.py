from pathlib import Path

import numpy as np
import pytest

import finmine
from finmine import InputError
from finmine.io._model_file import read_model, write_model

KEPT = Path(__file__).parents[2] / "saved_models" / "knn_series" / "model.finmine"


@pytest.mark.parametrize(
    ("path", "change"),
    [
        ("model.k", lambda k: 10**6),
        ("model.targets", lambda codes: codes + 5),
        ("model.members.rows", lambda rows: rows - 1),
        ("model.members.search.starts", lambda starts: starts * 2),
        ("model.members.search.starts", lambda starts: starts[[0, 2, 1, *range(3, len(starts))]]),
        ("model.members.search.values", lambda values: values * np.nan),
        ("model.members.search.metric", lambda metric: "os.system"),
        ("model.members.search.settings.window", lambda window: -3),
        ("row_numbers", lambda numbers: numbers[1:]),
    ],
)
def test_a_state_that_does_not_hold_together_is_refused(tmp_path, path, change):
    kind, state = read_model(KEPT)
    *parents, key = path.split(".")
    holder = state
    for parent in parents:
        holder = holder[parent]
    holder[key] = change(holder[key])
    with (tmp_path / "model.finmine").open("wb") as stream:
        write_model(kind, state, stream)
    with pytest.raises(InputError, match="cut short or altered"):
        finmine.load(tmp_path)
