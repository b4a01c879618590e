"""The part of the result that says which model to trust."""

from functools import partial

import polars as pl

from finmine._core.words import counted, listed
from finmine.credit import MODELS, Comparison
from finmine.metrics import two_sided
from finmine.report import Block, Details, Finding, Headline, Note, Section, Table
from finmine.studies._credit.page_curves import curves
from finmine.studies._result import Part

_LEVEL = 0.05
_BASELINE = "no model"


def comparison_part(comparison: Comparison, time: pl.Series | None) -> Part:
    """The table `comparison`. `time` follows the comparison's `order`."""
    best, trial = comparison.evaluations[comparison.best], _trial(comparison, time)
    failures = [
        Finding(f"{name} failed, and is left out. {reason}", "caution")
        for name, reason in comparison.failures.items()
    ]
    baseline = comparison.baseline
    facts = {
        "tested_on": trial,
        "best": comparison.best,
        "best_without_hindsight": comparison.best_without_hindsight,
        "beats_chance": _beats_chance(comparison),
        "as_good": _as_good(comparison),
        "models": comparison.table.to_dicts(),
        "baseline": {"accuracy": baseline.accuracy, "cost": baseline.cost(comparison.cost)},
        "failures": comparison.failures,
    }
    headlines = [Headline("Best AUC", f"{best.auc.value:.3f}", f"{comparison.best}, held out")]
    card = comparison.evaluations.get("scorecard")
    if card and card is not best:
        headlines.append(
            Headline("Scorecard's AUC", f"{card.auc.value:.3f}", f"Gini {card.auc.gini:.3f}")
        )
    return Part(
        findings=[*_verdict(comparison, trial), *failures],
        headlines=headlines,
        facts={"comparison": facts},
        tables={"comparison": comparison.table},
        sections=partial(_sections, comparison, trial),
    )


def _trial(comparison: Comparison, time: pl.Series | None) -> str:
    tested, folds = len(comparison.tested), int(comparison.held_out.fold.max()) + 1
    if time is not None:
        return f"the latest {tested:,} loans, from {time.top_k(tested).min()!s} on"
    return f"{folds} held-out folds" if folds > 1 else f"{tested:,} loans held out at random"


def _beats_chance(comparison: Comparison) -> bool:
    """Whether the best AUC stands out from 0.5, allowing for its being the best of several."""
    area = comparison.evaluations[comparison.best].auc
    bads = int(comparison.held_out.is_bad.sum())
    goods = len(comparison.tested) - bads
    # DeLong's error shrinks to nothing on a few lucky rows; that of a useless score does not.
    error = max(area.error, ((goods + bads + 1) / (12 * goods * bads)) ** 0.5)
    return area.value > 0.5 and two_sided(area.value - 0.5, error) * len(comparison.table) < _LEVEL


def _as_good(comparison: Comparison) -> list[str]:
    return comparison.table.filter(pl.col("delong_p") >= _LEVEL)["model"].to_list()


def _verdict(comparison: Comparison, trial: str) -> list[Finding]:
    name, count = comparison.best, len(comparison.evaluations)
    area = comparison.evaluations[name].auc
    figure = "an AUC of {:.3f} (95% interval {:.3f} to {:.3f})".format(area.value, *area.interval)
    if not _beats_chance(comparison):
        text = (
            f"No model clearly beat chance on {trial}. The highest, {name}, has {figure}, where "
            "guessing has 0.5. Do not lend on these scores."
        )
        return [Finding(text, "caution")]
    rank = f"is the best of {counted(count, 'model')}, with" if count > 1 else "has"
    text = f"On {trial}, {name} {rank} {figure}."
    if as_good := _as_good(comparison):
        text += f" {listed(as_good)} cannot be told from it."
    elif count > 1:
        text += " Its lead over the rest is more than chance."
    card = comparison.evaluations.get("scorecard")
    if card and name != "scorecard":
        gap = area.value - card.auc.value
        shown = f"{gap:.3f}" if gap >= 0.001 else "under 0.001"
        text += f" The scorecard, which a bank can explain, gives up {shown} of AUC."
    return [Finding(text, "good"), _saving(comparison)]


def _saving(comparison: Comparison) -> Finding:
    name, cost, baseline = comparison.best, comparison.cost, comparison.baseline
    decided = comparison.evaluations[name].decisions
    saved = 1 - decided.cost(cost) / baseline.cost(cost)
    blanket = "refusing everyone" if baseline.tp else "approving everyone"
    premise = f"If approving a bad borrower costs {cost:.3g} times as much as refusing a good one"
    if saved <= 0:
        return Finding(f"{premise}, {name} does no better than {blanket}.", "caution")
    return Finding(
        f"{premise}, {name} refuses {decided.recall:.0%} of the bads, and costs {saved:.0%} less "
        f"than {blanket}."
    )


def _sections(comparison: Comparison, trial: str) -> list[Section]:
    lead = (
        f"Every figure is from {trial}. Bins, scaling and settings were all fitted without the "
        "rows that they were tested on."
    )
    ranking: list[Block] = [_ranking(comparison)]
    honest = comparison.best_without_hindsight
    if honest is not None and honest < comparison.evaluations[comparison.best].auc.value - 5e-4:
        ranking.append(
            Note(
                "Picking the highest of several figures flatters it. When each fold takes the "
                f"model that the other folds prefer, the AUC is {honest:.3f}."
            )
        )
    about = {"Model": list(comparison.evaluations)}
    about["What it is"] = [MODELS[name].about for name in comparison.evaluations]
    charts, decision_charts = curves(comparison)
    decisions_lead = (
        f"Approving a bad borrower costs {comparison.cost:.3g}, and refusing a good one costs 1 "
        "(--cost). Each row was decided by a cut-off chosen on other rows. Such a cut-off aims at "
        "the least cost, so it may be less accurate than approving everyone."
    )
    return [
        Section(
            "Models", [*ranking, charts, Details("The models", [Table(pl.DataFrame(about))])], lead
        ),
        Section("Decisions", [_decisions(comparison), decision_charts], decisions_lead),
    ]


def _ranking(comparison: Comparison) -> Table:
    rows = [
        {
            "Model": row["model"],
            "AUC": row["auc"],
            "95% interval": f"{row['auc_low']:.3f}–{row['auc_high']:.3f}",
            "Gini": row["gini"],
            "KS": row["ks"],
            "Brier": row["brier"],
            "p": _p_value(row["delong_p"]),
            "Fit, seconds": comparison.evaluations[row["model"]].seconds,
        }
        for row in comparison.table.iter_rows(named=True)
    ]
    baseline = comparison.baseline
    rate = (baseline.tp + baseline.fn) / baseline.total
    rows.append(
        {"Model": _BASELINE, "AUC": 0.5, "Gini": 0.0, "KS": 0.0, "Brier": rate * (1 - rate)}
    )
    caption = (
        "AUC is the chance that a bad borrower gets a higher risk than a good one, and Gini is 2 × "
        "AUC − 1. KS is the most by which a cut-off refuses a greater share of bads than of goods. "
        "Brier is the squared error of the probabilities: lower is better. A p under 0.05 means "
        "that the AUC is below the best by more than chance (DeLong's test, Holm's correction)."
    )
    formats = dict.fromkeys(["AUC", "Gini", "KS", "Fit, seconds"], ".3f") | {"Brier": ".4f"}
    return Table(
        pl.DataFrame(rows), "How well each ranks risk", caption, formats=formats, highlight=[0]
    )


def _decisions(comparison: Comparison) -> Table:
    rows = [
        {
            "Model": row["model"],
            "Refuse from": row["cutoff"],
            "Cost": row["cost"],
            "Accuracy": row["accuracy"],
            "95% interval": f"{row['accuracy_low']:.1%}–{row['accuracy_high']:.1%}",
            "Precision": row["precision"],
            "Recall": row["recall"],
            "F": row["f1"],
            "p": _p_value(row["mcnemar_p"]),
        }
        for row in comparison.table.iter_rows(named=True)
    ]
    baseline = comparison.baseline
    cost = baseline.cost(comparison.cost)
    rows.append({"Model": _BASELINE, "Cost": cost, "Accuracy": baseline.accuracy})
    caption = (
        "A model refuses from that probability of bad. Cost is for each borrower. Precision, "
        "recall and F are of the bads. A p under 0.05 means that the accuracy differs from the "
        "first row's by more than chance (McNemar's test, with Holm's correction)."
    )
    shares = ["Refuse from", "Accuracy", "Precision", "Recall", "F"]
    formats = dict.fromkeys(shares, ".1%") | {"Cost": ".3f"}
    return Table(
        pl.DataFrame(rows), "At each model's cut-off", caption, formats=formats, highlight=[0]
    )


def _p_value(p: float | None) -> str | None:
    return None if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
