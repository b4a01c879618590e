"""The part of the result that draws the trees and prints the rules."""

from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from finmine._core.words import counted
from finmine.credit import MODELS, Comparison
from finmine.report import Block, Details, Preformatted, Section, Table, Tree
from finmine.studies._result import Part

if TYPE_CHECKING:
    from finmine.rules import RuleSet
    from finmine.tree import Outline

_TREES = ("hunt", "chaid")
_RULE_SETS = ("ripper", "rule_induction")
READABLE = (*_TREES, *_RULE_SETS)
_DRAWN_LEAVES = 24


def learned_part(comparison: Comparison) -> Part:
    """A text file for each tree and each set of rules, as fitted on every row."""
    models = {name: comparison.fitted[name] for name in READABLE if name in comparison.fitted}
    return Part(
        texts={f"{name}.txt": f"{model}\n" for name, model in models.items()},
        sections=partial(_sections, models, len(comparison.order)),
    )


def _sections(models: dict[str, Any], rows: int) -> list[Section]:
    blocks = [
        _tree(name, model.outline()) if name in _TREES else _rules(name, model.rules_, rows)
        for name, model in models.items()
    ]
    lead = (
        "These were fitted with no rows held out, so their counts only describe the table. "
        "How they do on new loans is in the comparison."
    )
    return [Section("Trees and rules", blocks, lead)] if blocks else []


def _tree(name: str, outline: "Outline") -> Block:
    depth = max(
        (d for d in range(outline.depth + 1) if _leaves(outline, d) <= _DRAWN_LEAVES), default=0
    )
    blocks: list[Block] = [_drawn(outline, max(depth, 1))]
    if depth < outline.depth:
        blocks.append(Details("The whole tree", [Preformatted(str(outline))]))
    leaves = counted(outline.leaves, "leaf", "leaves")
    return Details(f"{name}: {MODELS[name].about.lower()}, with {leaves}", blocks)


def _leaves(node: "Outline", depth: int) -> int:
    return sum(_leaves(child, depth - 1) for child in node.children) or 1 if depth else 1


def _drawn(node: "Outline", depth: int) -> Tree:
    loans = sum(node.counts)
    share = node.counts[1] / loans if loans else node.probabilities[1]
    hidden = f", {node.leaves} leaves below" if node.children and not depth else ""
    return Tree(
        f"{share:.0%} bad",
        [_drawn(child, depth - 1) for child in node.children if depth],
        branch=node.branch,
        detail=counted(round(loans), "loan") + hidden,
        share=share,
        tone="caution" if node.label == "bad" else "neutral",
    )


def _rules(name: str, rules: "RuleSet", loans: int) -> Block:
    rows = [
        {
            "If": rule.premise(rules.columns) or "none of the above",
            "Then": rules.classes[rule.label],
            "Good": round(rule.counts[0]),
            "Bad": round(rule.counts[1]),
            "Right": rule.correct / rule.covered if rule.covered else None,
        }
        for rule in (*rules.rules, rules.default)
    ]
    caption = "The first rule that holds decides."
    if loans > (most := MODELS[name].most_rows or loans):
        caption += f" The rules and their counts are from a sample of {most:,} loans."
    table = Table(pl.DataFrame(rows), "", caption, formats={"Right": ".0%"}, rest=f"{name}.txt")
    return Details(f"{name}: {counted(len(rules), 'rule')}", [table])
