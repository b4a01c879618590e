import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from finmine import InputError
from tests.credit.deploy.cards import (
    BLANKS,
    CODE,
    JOB,
    LATE,
    ODD,
    OWNS,
    PLAIN,
    RATE,
    deployed,
    one_cell_at_a_time,
    training,
)


def as_row(found):
    padded = [*found.reasons, *[None] * (4 - len(found.reasons))]
    reasons = [one and getattr(one, field) for field in ("variable", "code") for one in padded]
    return (found.score, found.probability, found.decision, found.grade, *reasons)


@pytest.mark.parametrize("kind", [("bin", "."), ("mode", ",")], ids=" ".join)
def test_one_applicant_gets_what_a_table_gets(kind):
    deployment = deployed(*kind)
    text = one_cell_at_a_time({name: PLAIN[name] + ODD[name] + BLANKS for name in PLAIN})[0]
    for table in (text, deployment.test_inputs, training()[0][:200]):
        found = [as_row(deployment.score(row)) for row in table.iter_rows(named=True)]
        assert found == deployment.expected(table).rows()


def test_a_pandas_row_is_an_applicant():
    table = training()[0][:100]
    frame = pd.DataFrame(table.to_dict(as_series=False)).convert_dtypes()
    found = [as_row(deployed().score(row)) for _, row in frame.iterrows()]
    assert found == deployed().expected(table).rows()


@pytest.mark.parametrize(
    "cells",
    [{RATE: np.inf}, {RATE: Decimal("0.25")}, {LATE: True}, {CODE: 12.0}, {CODE: 7}, {OWNS: True}],
    ids=str,
)
def test_any_type_of_cell_is_read_as_in_a_table(cells):
    row = training()[0].row(0, named=True) | cells
    assert as_row(deployed().score(row)) == deployed().expected(pl.DataFrame([row])).row(0)


def test_names_match_in_any_case_and_odd_cells_are_named():
    row = training()[0].row(0, named=True) | {RATE: "ask", JOB: "Judge"}
    found = pickle.loads(pickle.dumps(deployed())).score({k.upper(): v for k, v in row.items()})
    assert (found, set(found.unknown)) == (deployed().score(row), {RATE, JOB})


@pytest.mark.parametrize(
    ("applicant", "message"),
    [
        ({RATE: 1}, "The applicant lacks"),
        (pd.DataFrame({RATE: [1]}), "cannot be a DataFrame"),
        (dict.fromkeys(PLAIN, [1]), "Give one value"),  # noqa: RUF024
    ],
)
def test_bad_input_names_its_cause(applicant, message):
    with pytest.raises(InputError, match=message):
        deployed().score(applicant)
