"""A saved scorecard as SQL or PMML."""

from dataclasses import replace

from finmine._core.errors import InputError
from finmine._settings.deploying import ExportSettings
from finmine.studies._credit.model import CreditModel
from finmine.studies._export import page
from finmine.studies._export.result import CheckedSql, ExportedCard
from finmine.studies._model import Model
from finmine.studies._predict import load
from finmine.studies._result import Result
from finmine.studies._study import study_of


@study_of(ExportSettings)
def export(settings: ExportSettings) -> Result:
    """Write a scorecard as `scorecard.sql` or `scorecard.pmml`, with rows to test it on.

    With another `cutoff`, share to `approve` or `bad_rate`, the changed model is saved too, so
    that `predict` gives what the export gives.

    Returns
    -------
    Result
        Its table "test_rows" reaches every bin and cut, and has each row's right results.
        "reasons" explains the reason codes.

    Examples
    --------
    >>> from finmine import studies
    >>> from finmine.datasets import make_loans
    >>> model = studies.credit(make_loans(2000).table, "default", models="scorecard").model
    >>> export(model, dialect="postgres", cutoff=550).summary["cutoff"]
    550
    """
    saved = settings.model if isinstance(settings.model, Model) else load(settings.model)
    if not isinstance(saved, CreditModel):
        raise InputError(f"This is a {saved.kind} model. Only a credit scorecard can be exported.")
    for name in ("dialect", "decimal"):
        if settings.to == "pmml" and getattr(settings, name) is not None:
            raise InputError(f'`{name}` goes with `to="sql"`, and not with `to="pmml"`.')
    adjusted = None
    if any(value is not None for value in (settings.cutoff, settings.approve, settings.bad_rate)):
        adjusted = saved.adjusted(
            cutoff=settings.cutoff, approve=settings.approve, bad_rate=settings.bad_rate
        )
    deployment = replace((adjusted or saved).deployment, decimal=settings.decimal or saved.decimal)
    written: CheckedSql | str
    if settings.to == "pmml":
        written, test_rows = deployment.to_pmml(), deployment.test_rows()
    else:
        written = CheckedSql.of(deployment, settings.dialect or "sqlite")
        test_rows = deployment.test_rows(written.dialect)
        if not written.check.agrees:
            raise InputError(
                "The SQL of this scorecard does not give the model's scores on its own test rows, "
                'so it was not written. Use `to="pmml"`, or score with finmine predict.'
            )
    return page.export_report(
        ExportedCard(export=written, test_rows=test_rows, saved=saved, adjusted=adjusted)
    )
