"""The part of the result that says which inputs suit a regression on lags."""

from functools import partial

import polars as pl

from finmine._core.arrays import Floats
from finmine.forecast import SIDE, VARIANTS
from finmine.metrics import compare_losses
from finmine.report import Finding, Section, Table
from finmine.studies._result import Part

_SIGNIFICANCE = 0.05
# The model, then the two variants and what each is called.
_QUESTIONS = (
    ("SVR", "svr_cluster", "a cluster's lags", "svr_unrelated", "unrelated lags"),
    (
        "Linear regression",
        "linear_cluster",
        "a cluster's lags",
        "linear_unrelated",
        "unrelated lags",
    ),
    ("SVR", "svr_cluster", "normalised prices", "svr_raw", "raw prices"),
)


def inputs_part(losses: Floats) -> Part:
    """From the variants × origins of `compare_inputs`."""
    if losses.shape[1] < 3:
        text = "Too few clusters were found to compare a cluster's lags with unrelated ones."
        return Part(findings=[Finding(text)], facts={"lag_inputs": None})
    loss = dict(zip(VARIANTS, losses, strict=True))
    rows, findings = [], []
    for model, one, first, other, second in _QUESTIONS:
        test, a, b = compare_losses(loss[one], loss[other]), loss[one].mean(), loss[other].mean()
        rows.append((model, first, a, second, b, test.p_value))
        verdict = f"about as much on {first} as"
        if test.p_value < _SIGNIFICANCE:
            verdict = f"{'less' if a < b else 'more'} on {first} than"
        text = f"{model} erred {verdict} on {second}: {a:.2f}% against {b:.2f}%."
        findings.append(Finding(text))
    columns = ["model", "inputs", "mape", "other_inputs", "other_mape", "p_value"]
    table = pl.DataFrame(rows, columns, orient="row")
    return Part(
        findings=findings,
        facts={"lag_inputs": {name: values.mean() for name, values in loss.items()}},
        tables={"lag_inputs": table},
        sections=partial(_sections, table, losses),
    )


def _sections(table: pl.DataFrame, losses: Floats) -> list[Section]:
    headings = ["Model", "Inputs", "MAPE, %", "Other inputs", "Their MAPE, %", "p"]
    shown = Table(
        table,
        caption=f"On the same stocks and days the last value erred by {losses[0].mean():.2f}%. "
        "Scaling cannot change a linear regression's forecasts, so it is tried on SVR alone. "
        "On raw prices its solver may run out of steps, which is part of their cost.",
        labels=dict(zip(table.columns, headings, strict=True)),
        formats={"mape": ".3f", "other_mape": ".3f", "p_value": ".3f"},
    )
    lead = (
        f"At each of {losses.shape[1]} origins, up to {SIDE} stocks were drawn from each of up to "
        f"{SIDE} clusters of the past alone. Each was forecast from the lags of its cluster, and "
        "again from the lags of as many stocks of different clusters."
    )
    return [Section("Which inputs suit a regression?", [shown], lead)]
