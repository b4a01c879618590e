"""The result of scoring borrowers. It opens with whether the model still holds."""

from dataclasses import asdict
from functools import partial

import polars as pl

from finmine._core.words import counted, listed
from finmine.io import Spool
from finmine.report import Block, Chart, Finding, Headline, Section, Table, charts
from finmine.report.charts import Axis
from finmine.studies._credit.model import CreditModel
from finmine.studies._credit.monitoring import FEWEST_ROWS, Monitoring
from finmine.studies._credit.page_decisions import decisions_part
from finmine.studies._credit.page_drift import drift_part
from finmine.studies._credit.page_groups import ledger_groups_part
from finmine.studies._credit.scoring import Totals
from finmine.studies._result import Part, Result


def monitoring_result(model: CreditModel, predictions: Spool, totals: Totals) -> Result:
    """The predictions, and the report on them."""
    found = Monitoring.of(model, totals)
    verdict = Part(findings=[_verdict(found)], facts={"verdict": found.verdict})
    parts = [
        verdict,
        decisions_part(model, predictions, totals),
        drift_part(found),
        _outcomes(model, totals, found),
    ]
    if totals.group:
        parts.append(ledger_groups_part(totals.group, totals.ledger, model))
    subtitle = f"{counted(found.rows, 'borrower')}, scored by the saved model: {model.name}"
    return Result("Scores and monitoring", subtitle, parts)


def _verdict(found: Monitoring) -> Finding:
    if found.verdict == "too few rows":
        return Finding(f"It takes {FEWEST_ROWS} borrowers or more to tell whether the model holds.")
    signs, then, now = [], found.then, found.now
    if now and found.ranks_worse:
        signs.append(f"its AUC has fallen from {then.auc:.3f} to {now.auc:.3f}")
    if now and found.misjudges_the_rate:
        signs.append(f"it expected {now.expected:.1%} of bads, and there are {now.observed:.1%}")
    if found.score.verdict != "stable":
        signs.append(f"the scores have {found.score.verdict} (PSI {found.score.psi:.2f})")
    if names := [f'"{shift.name}"' for shift in found.drifted if shift.name in found.used]:
        signs.append(f"{listed(names)} {'has' if len(names) == 1 else 'have'} moved since training")
    if found.verdict == "fails":
        text = f"The model no longer holds: {'; '.join(signs)}. Check the data, then fit it again."
        return Finding(text, "caution")
    if found.verdict == "watch":
        return Finding(f"The model needs watching: {'; '.join(signs)}.", "caution")
    if found.ranks:
        text = "these borrowers are like those of training, and it judges them as well as it did"
        return Finding(f"The model still holds: {text}.", "good")
    return Finding(
        "The model still holds, as far as can be told without enough outcomes: these borrowers "
        "are like those of training.",
        "good",
    )


def _outcomes(model: CreditModel, totals: Totals, found: Monitoring) -> Part:
    then, now = found.then, found.now
    facts = {"performance": {"then": asdict(then), "now": now and asdict(now)}}
    if now is None:
        return Part(facts=facts)
    text = (
        f"Of the {counted(now.rows, 'borrower')} with an outcome, {now.observed:.1%} are bad, "
        f"where the scores promised {now.expected:.1%}."
    )
    headlines = [Headline("Bad rate", f"{now.observed:.1%}", f"{now.expected:.1%} expected")]
    if found.ranks:
        text += f" AUC is {now.auc:.3f}, and was {then.auc:.3f} on the held-out training rows."
        headlines.insert(0, Headline("AUC now", f"{now.auc:.3f}", f"{then.auc:.3f} in training"))
    else:
        text += " There are too few of one class to measure AUC."
    ledgers = {"then": model.baseline.held_out, "now": totals.ledger}
    bands = pl.concat(
        ledger.calibration(model.scale).select(pl.lit(when).alias("when"), pl.all())
        for when, ledger in ledgers.items()
    )
    is_off = found.ranks_worse or found.misjudges_the_rate
    return Part(
        findings=[Finding(text, "caution" if is_off else "neutral")],
        headlines=headlines,
        facts=facts,
        tables={"calibration": bands},
        sections=partial(_sections, found, bands),
    )


def _sections(found: Monitoring, bands: pl.DataFrame) -> list[Section]:
    names = {"then": "Training, held out", "now": "Now"}
    each = {name: bands.filter(when=when) for when, name in names.items()}
    chart = charts.scatter(
        {name: (own["predicted"], own["observed"]) for name, own in each.items()},
        x=Axis("Bad rate that the scores promise", ".0%"),
        y=Axis("Bad rate observed", ".0%"),
        intervals={
            name: (own["low"].to_numpy(), own["high"].to_numpy()) for name, own in each.items()
        },
        diagonal=True,
    )
    figures = pl.DataFrame(
        (name, one.rows, one.auc, 1.96 * one.auc_error, one.expected, one.observed)
        for name, one in zip(names.values(), (found.then, found.now), strict=True)
        if one
    )
    figures.columns = ["When", "Borrowers", "AUC", "±", "Bads expected", "Bads observed"]
    formats = dict.fromkeys(["AUC", "±"], ".3f") | dict.fromkeys(figures.columns[-2:], ".1%")
    caption = "Each point is a tenth of the borrowers. A well calibrated model is on the line."
    blocks: list[Block] = [
        Table(figures, "Ranking and bad rate", "± is the 95% margin of AUC.", formats=formats),
        Chart(chart, "Calibration", caption),
    ]
    lead = "The outcome is in the file, so the model can be tested as it was in training."
    return [Section("Then and now", blocks, lead)]
