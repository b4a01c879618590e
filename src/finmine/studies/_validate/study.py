"""The tests of any score or probability column."""

from typing import Any, cast

import numpy as np

from finmine._core.errors import InputError
from finmine._core.progress import stage
from finmine._settings.deploying import ValidateSettings
from finmine._tabular.names import find_column
from finmine._tabular.numbers import parse_numbers
from finmine.credit import validate as validated
from finmine.io import load_table
from finmine.studies._credit.loans import outcomes_in_column, weights_in_column
from finmine.studies._digests import digests
from finmine.studies._result import Result
from finmine.studies._study import study_of
from finmine.studies._validate import page
from finmine.studies._validate.result import ValidatedScore


@study_of(ValidateSettings)
def validate(settings: ValidateSettings) -> Result:
    """Test how well a column of scores ranks loans, and whether its probabilities come true.

    The score may be anyone's, and may run either way.

    Returns
    -------
    Result
        Its table "validation" has a row for all the loans, and for each segment and vintage.
        "bands" has the bad rate in each tenth of the score.

    Examples
    --------
    >>> from finmine.datasets import make_loans
    >>> loans = make_loans(2000)
    >>> result = validate(loans.table.with_columns(pd=loans.risk), "default", "pd")
    >>> result.summary["higher_is"], result.tables["validation"]["sample", "rows"].rows()
    ('riskier', [('all', 2000)])
    """
    with stage("Reading the loans"):
        text = [name for name in (settings.target, settings.group) if name]
        table = load_table(settings.table, text=text, **settings.reading)
    frame = table.frame
    columns = {
        role: frame[find_column(name, frame.columns, role)]
        for role in ("target", "score", "time", "group", "weight")
        if (name := getattr(settings, role)) is not None
    }
    outcomes, cells = outcomes_in_column(frame, settings.target, settings), columns["score"]
    if cells.name == columns["target"].name:
        raise InputError(f'"{cells.name}" is the outcome. Give `score` another column.')
    scores = parse_numbers(cells, table.decimal).alias(cells.name)
    if 2 * scores.count() <= cells.count():
        raise InputError(
            f'`score`: column "{cells.name}" does not hold numbers. Give points or probabilities, '
            "or number the grades in their order."
        )
    weights = None
    if "weight" in columns:
        has_outcome = ~np.isnan(outcomes.values)
        weights = weights_in_column(columns["weight"], has_outcome, table.decimal)
        weights = np.where(has_outcome, weights, 0)
    with stage("Testing the score"):
        validation = validated(
            outcomes.values,
            scores,
            sample_weight=weights,
            groups=columns.get("group"),
            time=columns.get("time"),
            higher_is=cast(Any, settings.higher_is),
            unit=cast(Any, settings.unit),
        )
    weightless = validation.without_outcome - sum(outcomes.set_aside.values())
    set_aside = {
        **outcomes.set_aside,
        "of weight 0": weightless,
        "with no score": validation.without_score,
    }
    in_use = frame[list(dict.fromkeys(one.name for one in columns.values()))]
    return page.validation_report(
        ValidatedScore(
            score=cells.name,
            validation=validation,
            is_direction_given=settings.higher_is is not None,
            meaning=outcomes.meaning,
            set_aside={why: count for why, count in set_aside.items() if count},
            digests=digests(settings.table, in_use),
            notes=table.notes,
        )
    )
