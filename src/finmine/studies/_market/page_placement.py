"""The part of the result that holds the model, and says how often it would misplace a newcomer."""

from functools import partial

from finmine._core.words import counted
from finmine.metrics import wilson
from finmine.report import Chart, Finding, Paragraph, Section, charts
from finmine.report.charts import Axis
from finmine.studies._items.newcomers import Form
from finmine.studies._items.page_wording import WORDING
from finmine.studies._market.folds import PlacementError, placement_error
from finmine.studies._market.model import GroupsModel
from finmine.studies._market.page_wording import group_title
from finmine.studies._market.scores import match_known
from finmine.studies._market.views import Groups
from finmine.studies._result import Part

# Up to one newcomer in five may be misplaced before the finding turns into a caution.
_TOLERABLE_ERROR = 0.2
_BASELINE = "Always the largest group"


def placement_part(groups: Groups, form: Form) -> Part:
    """The model of the groups, with its error where there are enough groups to measure one."""
    match, error = match_known(groups.items, groups.labels), placement_error(groups.grouping)
    titles = [group_title(label, match) for label in range(groups.grouping.k)]
    model = GroupsModel.of(groups, form, titles, error.regrouped if error else None)
    if error is None:
        return Part(facts={"placement": None}, model=model)
    text = (
        f"Placing a new {groups.items.noun.one} in the groups {WORDING[groups.by].name.lower()} "
        f"errs {error.regrouped:.0%} of the time, against {error.baseline:.0%} for always "
        "choosing the largest group."
    )
    is_good = error.regrouped <= min(_TOLERABLE_ERROR, error.baseline / 2)
    is_good &= groups.grouping.has_groups
    facts = {
        "by": groups.by,
        "error": error.regrouped,
        "error_with_fixed_groups": error.fixed_groups,
        "baseline_error": error.baseline,
        "scored": error.scored,
        "folds": error.folds,
        "voters": groups.placer.voters,
    }
    return Part(
        findings=[Finding(text, "good" if is_good else "caution")],
        facts={"placement": facts},
        sections=partial(_sections, groups, error),
        model=model,
    )


def _sections(groups: Groups, error: PlacementError) -> list[Section]:
    noun, (low, high) = groups.items.noun, wilson(error.regrouped, error.scored)
    bars = {
        "Groups formed again": error.regrouped,
        "Groups kept (flattering)": error.fixed_groups,
        _BASELINE: error.baseline,
    }
    figure = charts.bars(
        list(bars),
        {"Misplaced": list(bars.values())},
        axis=Axis("Misplaced", ".1%"),
        baselines=[_BASELINE],
        horizontal=True,
    )
    caption = (
        f"In each of {error.folds} folds, some {noun.many} were held out, the rest were grouped "
        f"again, and the held-out ones were placed. Over {noun.count(error.scored)}, the error's "
        f"95% interval is {low:.0%} to {high:.0%}. Keeping the groups flatters, since the held-out "
        f"{noun.many} helped to form them. A wide gap between the two means unstable groups."
    )
    lead = (
        f"model.finmine places a newcomer in the groups {WORDING[groups.by].name.lower()}, by a "
        f"vote of its {counted(groups.placer.voters, 'nearest member')}."
    )
    usage = Paragraph("To use it, run: finmine predict model.finmine FILE")
    chart = Chart(figure, f"Error on held-out {noun.many}", caption)
    return [Section(f"Where would a new {noun.one} go?", [chart, usage], lead)]
