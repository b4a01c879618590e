"""Applies printed rules as a reader would, knowing nothing but the words."""

import re
from itertools import pairwise
from statistics import correlation, fmean, linear_regression

SPAN = r"steps? (\d+)(?:-(\d+))?"


def moves(block):
    return [after - before for before, after in pairwise(block)]


def range_about_trend(block):
    slope, _ = linear_regression(range(len(block)), block)
    rests = [value - slope * step for step, value in enumerate(block)]
    return max(rests) - min(rests)


FIGURES = {
    "range about the trend": range_about_trend,
    "value": max,
    "high": max,
    "low": min,
    "mean": fmean,
    "range": lambda block: max(block) - min(block),
    "largest one-step rise": lambda block: max(moves(block)),
    "largest one-step fall": lambda block: max(-move for move in moves(block)),
    "mean one-step move": lambda block: fmean(map(abs, moves(block))),
}


def best_correlation(shape, series):
    """A shape of over 32 steps is compared by the means of its blocks."""
    width = -(-len(shape) // 32)

    def points(values):
        return [fmean(values[at : at + width]) for at in range(0, len(shape), width)]

    windows = (points(series[at:]) for at in range(len(series) - len(shape) + 1))
    own = points(shape)
    return max(
        correlation(own, each) if min(len(set(own)), len(set(each))) > 1 else 0 for each in windows
    )


def measure(name, series, training=()):
    if found := re.search(rf"{SPAN} of training series (\d+)", name):
        first, last, row = map(int, found.groups())
        return best_correlation(list(training[row - 1][first - 1 : last]), list(series))
    if found := re.fullmatch(r"(.*) of variable (\d+)", name):
        name, series = found[1], series[:, int(found[2]) - 1]
    blocks = [list(series[int(a) - 1 : int(b or a)]) for a, b in re.findall(SPAN, name)]
    if found := re.match(r"the change(?: in the (\w+))? from", name):
        figure = FIGURES[found[1] or "value"]
        return figure(blocks[1]) - figure(blocks[0])
    return FIGURES[re.match(r"the (.*?) (of|in|at) step", name)[1]](blocks[0])


def holds(clause, series, training):
    name, limits = re.split(r" is | \(correlation ", clause.removesuffix(")"))
    value = round(measure(name, series, training), 9)
    return all(
        value > float(number) if word == "above" else value <= float(number)
        for word, number in re.findall(r"(above|at most) (\S+)", limits)
    )


def first_verdict(printed, series, training):
    """The class of the first rule that holds, or None."""
    for premise, verdict in re.findall(r"IF (.*) THEN (.*)  \(", printed):
        if all(holds(clause, series, training) for clause in premise.split(" AND ")):
            return verdict
    return None
