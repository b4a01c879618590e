"""The part of the result that holds the model, and says how often it would misplace a newcomer."""

from functools import partial

import numpy as np
import polars as pl

from finmine._core.words import counted, listed
from finmine.metrics import wilson
from finmine.report import (
    Block,
    Card,
    Chart,
    Details,
    Finding,
    Grid,
    Headline,
    Paragraph,
    Section,
    Table,
    charts,
)
from finmine.report.charts import Axis
from finmine.studies._items.items import Items, axis_of, padded
from finmine.studies._items.newcomers import Arrivals, Form
from finmine.studies._market.folds import PlacementError, placement_error
from finmine.studies._market.model import GroupsModel
from finmine.studies._market.page.wording import (
    WORDING,
    ChartScale,
    following,
    group_title,
    how_compared,
)
from finmine.studies._market.placer import LISTED_NEIGHBORS, Placed
from finmine.studies._market.scores import match_known
from finmine.studies._market.views import Groups
from finmine.studies._result import Part, Result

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


_SHOWN, _MOST_DRAWN, _MOST_NAMED = 12, 60, 5
_CLEAR_VOTE = 0.6  # a group that wins less of the vote is called a close call


def result(model: GroupsModel, arrivals: Arrivals, placed: Placed) -> Result:
    """`predictions` has a row for each newcomer. One that was left out has no prediction."""
    items = arrivals.intake.items
    table = _table(model, items, placed)
    grouped = int((~placed.like_none).sum())
    unplaced = [
        Finding(f"{items.noun.prefix}{name} was not placed. {reason}", "caution")
        for name, reason in arrivals.intake.left_out.items()
    ]
    part = Part(
        findings=[*_findings(model, items, placed), *unplaced[:_MOST_NAMED]],
        headlines=[Headline("Placed in a group", f"{grouped:,}", f"of {arrivals.keys.height:,}")],
        facts={"placed": grouped, "like_none": len(items) - grouped, "model_error": model.error},
        tables={
            "predictions": arrivals.keys.join(
                table, items.keys.columns, how="left", maintain_order="left"
            )
        },
        sections=partial(_newcomer_sections, model, items, placed, table),
    )
    parts = [part, arrivals.intake.part]
    return Result(f"New {items.noun.many}", arrivals.intake.extent, parts, find="Find a name")


def _table(model: GroupsModel, items: Items, placed: Placed) -> pl.DataFrame:
    names, (rows, distances) = pl.Series(model.names), placed.neighbors
    neighbors = {}
    for rank in range(min(LISTED_NEIGHBORS, rows.shape[1])):
        neighbors[f"neighbor_{rank + 1}"] = names.gather(rows[:, rank])
        neighbors[f"distance_{rank + 1}"] = pl.Series(distances[:, rank])
    return items.keys.with_columns(
        prediction=np.where(placed.like_none, -1, placed.nearest),
        vote_share=pl.Series(placed.shares, nan_to_null=True),
        like_none=placed.like_none,
        nearest_cluster=placed.nearest,
        steps=np.isfinite(items.lines).sum(axis=1),
        **neighbors,
    )


def _findings(model: GroupsModel, items: Items, placed: Placed) -> list[Finding]:
    if not model.titles:
        text = "The members formed no groups, so only the nearest of them are listed."
        return [Finding(text, "caution")]
    prefix = items.noun.prefix
    rows, findings = np.flatnonzero(~placed.like_none), []
    if len(rows) > _MOST_NAMED:
        into = counted(len(set(placed.nearest[rows])), "group")
        findings.append(Finding(f"{items.noun.count(len(rows))} were placed, in {into}."))
    for row in rows.tolist() if len(rows) <= _MOST_NAMED else ():
        text = (
            f"{prefix}{items.names[row]} belongs in “{model.titles[placed.nearest[row]]}”, with "
            f"{placed.shares[row]:.0%} of the vote. It is nearest to {_near(model, placed, row)}."
        )
        findings.append(Finding(text))
    remarks = {
        "like none of the groups": placed.like_none,
        "on a border between groups": ~placed.like_none & (placed.shares < _CLEAR_VOTE),
    }
    for remark, flags in remarks.items():
        if names := items.named(np.flatnonzero(flags)):
            verb = "is" if len(names) == 1 else "are"
            findings.append(Finding(f"{prefix}{listed(names, 3)} {verb} {remark}.", "caution"))
    if match := match_known(items, placed.nearest):
        findings.append(Finding(following(match, items.noun)))
    if not model.has_groups:
        text = "These groups are no clearer than chance: they only sort their members by likeness."
        findings.append(Finding(text, "caution"))
    if model.error is not None:
        text = (
            f"In cross-validation, this model misplaced {model.error:.0%} of its members. "
            "Expect more where a newcomer has fewer values than they had."
        )
        findings.append(Finding(text))
    return findings


def _near(model: GroupsModel, placed: Placed, row: int) -> str:
    return listed([model.names[member] for member in placed.neighbors.indices[row, :3]])


def _newcomer_sections(
    model: GroupsModel, items: Items, placed: Placed, table: pl.DataFrame
) -> list[Section]:
    fitted = model.placer.fitted
    rows = np.argsort(~placed.like_none, kind="stable")[:_MOST_DRAWN]
    cards = [_card(model, items, placed, row) for row in rows]
    scale = ChartScale.of(fitted.by, np.ones((1, 1)), is_dated=model.form.dates is not None)
    legend = (
        "Each newcomer is in black over its nearest group, on the steps that it has. All are "
        f"drawn {scale.name}. Any that are like no group come first."
    )
    blocks: list[Block] = [Paragraph(legend), Grid(cards[:_SHOWN])]
    if cards[_SHOWN:]:
        blocks.append(Details(f"{len(cards) - _SHOWN} more", [Grid(cards[_SHOWN:])]))
    titles = [*model.titles, "Like none"]
    listing = table.select(
        pl.Series("Name", items.names),
        pl.Series("Group", [titles[label] for label in table["prediction"]]),
        Vote="vote_share",
        Steps="steps",
        Neighbours=pl.concat_str("^neighbor_.*$", separator=", "),
    )
    blocks.append(
        Table(listing, formats={"Vote": ".0%"}, max_rows=2000, rest="predictions.csv", find="Name")
    )
    voters = counted(model.placer.voters, "nearest member")
    lead = f"{how_compared(fitted.by, fitted.settings['metric'])}. The vote is of the {voters}."
    return [Section(WORDING[fitted.by].question, blocks, lead)]


def _card(model: GroupsModel, items: Items, placed: Placed, row: int) -> Card:
    label, name, dates = int(placed.nearest[row]), items.names[row], model.form.dates
    width = max(model.form.steps, items.lines.shape[1])
    own, members = padded(items.lines[[row]], width), padded(model.lines.astype(float), width)
    known = np.flatnonzero(np.isfinite(own[0]))
    span = slice(None) if dates is None else slice(known[0], known[-1] + 1)
    scale = ChartScale.of(model.placer.fitted.by, members[:, span], is_dated=dates is not None)
    rows = np.flatnonzero(model.placer.labels == label)
    figure = charts.overlay(
        axis_of(own, dates)[span],
        scale(members[rows, span]),
        [model.names[member] for member in rows],
        bold={name: scale(own[:, span])[0]},
        color=charts.color(label),
        y=scale.axis,
        height=200,
    )
    about = "In no group"
    if label >= 0:
        about = f"{model.titles[label]} · {placed.shares[row]:.0%} of the vote"
        about = f"Like none. Nearest: {model.titles[label]}" if placed.like_none[row] else about
    near = Paragraph(f"Nearest to {_near(model, placed, row)}.")
    color = charts.color(-1 if placed.like_none[row] else label)
    return Card(name, [Chart(figure), near], about, color)
