from ._cover import Cover as Cover, cheapest_cover as cheapest_cover
from ._minimal import CONDITIONS as CONDITIONS, minimal_rules as minimal_rules
from ._nearest import NearestRules as NearestRules, Verdicts as Verdicts
from ._ripper import RIPPER as RIPPER
from ._rule import (
    Rule as Rule,
    RuleSet as RuleSet,
)
