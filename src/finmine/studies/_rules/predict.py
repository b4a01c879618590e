"""What `finmine predict` does with a model of rules."""

from typing import Unpack

from finmine.io import Reading, Source
from finmine.studies._result import Result
from finmine.studies._rules import page
from finmine.studies._rules.model import RulesModel
from finmine.studies._rules.result import AppliedRules

MODEL = RulesModel


def apply(model: RulesModel, data: Source, **reading: Unpack[Reading]) -> Result:
    """Classify each series by the rules."""
    return page.applied(AppliedRules.of(model.classify(model.read(data, **reading))))
