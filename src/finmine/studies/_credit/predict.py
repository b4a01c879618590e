"""What `finmine predict` does with a credit model."""

from typing import Unpack

from finmine.io import Reading, Source
from finmine.studies._credit.model import CreditModel
from finmine.studies._credit.page_monitoring import monitoring_result
from finmine.studies._credit.scoring import score_borrowers
from finmine.studies._result import Result

MODEL = CreditModel


def apply(
    model: CreditModel, data: Source, *, group: str | None = None, **reading: Unpack[Reading]
) -> Result:
    """Score every borrower, and say whether the model still holds.

    `group` names a column by whose values to compare approvals and errors.
    """
    return monitoring_result(model, *score_borrowers(model, data, group, **reading))
