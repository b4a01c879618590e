"""A card as a PMML 4.4 Scorecard, which reads the same cells as the SQL.

A cell that matches no attribute of its characteristic makes the result invalid, as the standard has
it, and so gives no score.
"""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, indent, tostring

from finmine import __version__
from finmine._core.errors import InputError
from finmine.binning import Bins, NumericBins
from finmine.credit._deploy.spellings import BLANKS, Categories
from finmine.credit._scorecard.card import MOST_REASONS, Characteristic, Reason

if TYPE_CHECKING:
    from finmine.credit._deploy.deployment import Deployment

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_TYPES = {"number": "double", "date": "date", "category": "string"}
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_PLAIN = "#not plain"  # which no plain text equals, since "#" is in no alphabet
_BLANK_SPELLINGS = sorted({*BLANKS, *map(str.upper, BLANKS), "NaN"})


def card_pmml(deployment: "Deployment") -> str:
    """The document of a deployed card."""
    card, outputs = deployment.card, list(_outputs(deployment))
    if not card.characteristics:
        raise InputError("The scorecard has no variables, and a PMML Scorecard needs one.")
    taken = {"score", *(output.attrib["name"] for output in outputs)}
    fields = [f"{name} (input)" if name in taken else name for name in card.columns.names]
    data, derived, characteristics = [], [], []
    for field, one, reasons in zip(fields, card.characteristics, card.bin_reasons, strict=True):
        bins = one.binned.bins
        data.append(_data_field(field, bins))
        if isinstance(bins, NumericBins):
            tests = _ranges(field, bins)
        else:
            categories = Categories.of(bins)
            derived.append(_spelling(field, categories))
            tests = _groups(derived[-1].attrib["name"], categories, bins.missing)
        characteristics.append(_characteristic(one, reasons, tests))
    data.append(_node("DataField", name="score", optype="continuous", dataType="double"))
    scorecard = _node(
        "Scorecard",
        _node(
            "MiningSchema",
            *(_node("MiningField", name=field) for field in fields),
            _node("MiningField", name="score", usageType="target"),
        ),
        _node("Output", *outputs),
        _node("LocalTransformations", *derived),
        _node("Characteristics", *characteristics),
        modelName="scorecard",
        functionName="regression",
        initialScore=card.base,
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="other",
    )
    header = _node("Header", _node("Application", name="finmine", version=__version__))
    dictionary = _node("DataDictionary", *data, numberOfFields=len(data))
    root = _node("PMML", header, dictionary, scorecard, xmlns=_NAMESPACE, version="4.4")
    indent(root)
    document = tostring(root, "unicode")
    if _NOT_IN_XML.search(document):
        raise InputError(
            "A column's name or a category holds a control character, which XML cannot. "
            "Remove it from the table, and fit again."
        )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{document}\n'


def _data_field(field: str, bins: Bins) -> Element:
    kind = bins.column.kind
    optype = "categorical" if kind == "category" else "continuous"
    valid = []
    if kind == "number":
        ends = {"leftMargin": -sys.float_info.max, "rightMargin": sys.float_info.max}
        valid.append(_node("Interval", closure="closedClosed", **ends))
    blanks = [_node("Value", value=blank, property="missing") for blank in _BLANK_SPELLINGS]
    return _node("DataField", *valid, *blanks, name=field, optype=optype, dataType=_TYPES[kind])


def _ranges(field: str, bins: NumericBins) -> Iterator[tuple[Element, int]]:
    """Each bin's predicate. The first that holds decides."""

    def shown(mark: float) -> str:
        return bins.column.show(math.ceil(mark) if bins.column.kind == "date" else mark)

    yield _predicate(field, "isMissing"), bins.missing
    for place, code in enumerate(bins.special, bins.ordinary):
        yield _predicate(field, "equal", value=shown(code)), place
    for place, cut in enumerate(bins.cuts):
        yield _predicate(field, "lessThan", value=shown(cut)), place
    yield _node("True"), len(bins.cuts)


def _groups(field: str, categories: Categories, missing: int) -> Iterator[tuple[Element, int]]:
    yield _predicate(field, "isMissing"), missing
    yield _is_among(field, BLANKS[1:]), missing
    for place, spellings in categories.listed.items():
        yield _is_among(field, spellings), place
    yield _predicate(field, "notEqual", value=_NOT_PLAIN), categories.other


def _spelling(field: str, categories: Categories) -> Element:
    """The field that holds the spelling which `categories` may list."""
    text = _apply("trimBlanks", _node("FieldRef", field=field))
    lowered, plain = _apply("lowercase", text), categories.plain
    odd = _constant(f"[^{plain.character_class}]|  |^'|^$")
    is_plain = _apply(
        "and",
        _apply("not", _apply("matches", text, odd)),
        _apply("isNotIn", lowered, *map(_constant, (_NOT_PLAIN, *plain.doubtful))),
    )
    value = _apply("if", is_plain, lowered, _constant(_NOT_PLAIN))
    if categories.exact:
        value = _apply("if", _apply("isIn", text, *map(_constant, categories.exact)), text, value)
    value = _apply("if", _apply("isNotMissing", _node("FieldRef", field=field)), value)
    name = f"{field} (spelling)"
    return _node("DerivedField", value, name=name, optype="categorical", dataType="string")


def _characteristic(
    one: Characteristic, reasons: Sequence[Reason], tests: Iterable[tuple[Element, int]]
) -> Element:
    attributes = [
        _node("Attribute", test, partialScore=one.points[place], reasonCode=reasons[place].code)
        for test, place in tests
    ]
    # An evaluator ranks a loss of 0 too. Half a point less makes a variable at its best no reason.
    return _node("Characteristic", *attributes, name=one.binned.name, baselineScore=one.best - 0.5)


def _outputs(deployment: "Deployment") -> Iterator[Element]:
    def output(name: str, kind: str, *value: Element, **more: object) -> Element:
        optype = "continuous" if kind == "double" else "categorical"
        return _node("OutputField", *value, name=name, optype=optype, dataType=kind, **more)

    def banded(names: Sequence[str], lowest_scores: Sequence[int]) -> Element:
        value = _constant(names[-1])
        for name, lowest in reversed(list(zip(names, lowest_scores, strict=False))):
            reaches = _apply("greaterOrEqual", points, _constant(lowest))
            value = _apply("if", reaches, _constant(name), value)
        return value

    scale, points = deployment.card.scale, _node("FieldRef", field="total_points")
    yield output("total_points", "double", feature="predictedValue", isFinalResult="false")
    above_even = _apply("-", points, _constant(scale.even_score))
    odds = _apply("exp", _apply("/", above_even, _constant(scale.factor)))
    probability = _apply("/", _constant(1), _apply("+", _constant(1), odds))
    yield output("probability", "double", probability, feature="transformedValue")
    if deployment.lowest_approved is not None:
        decision = banded(("approve", "refuse"), [deployment.lowest_approved])
        yield output("decision", "string", decision, feature="transformedValue")
    if grades := deployment.grades:
        grade = banded(grades.names, grades.lowest_scores)
        yield output("grade", "string", grade, feature="transformedValue")
    for rank in range(1, MOST_REASONS + 1):
        yield output(f"reason_{rank}_code", "string", feature="reasonCode", rank=rank)


def _node(tag: str, *children: Element, **attributes: object) -> Element:
    node = Element(tag, {name: str(value) for name, value in attributes.items()})
    node.extend(map(deepcopy, children))
    return node


def _predicate(field: str, operator: str, **value: str) -> Element:
    return _node("SimplePredicate", field=field, operator=operator, **value)


def _is_among(field: str, texts: Sequence[str]) -> Element:
    # An Array is shorter, but has no way to write a text that ends in a backslash.
    if any("\\" in text for text in texts):
        equals = [_predicate(field, "equal", value=text) for text in texts]
        return _node("CompoundPredicate", *equals, _node("False"), booleanOperator="or")
    array = _node("Array", type="string", n=len(texts))
    array.text = " ".join('"' + text.replace('"', '\\"') + '"' for text in texts)
    return _node("SimpleSetPredicate", array, field=field, booleanOperator="isIn")


def _apply(function: str, *arguments: Element) -> Element:
    return _node("Apply", *arguments, function=function)


def _constant(value: str | float) -> Element:
    node = _node("Constant", dataType="string" if isinstance(value, str) else "double")
    node.text = str(value)
    return node
