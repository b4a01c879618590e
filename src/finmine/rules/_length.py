"""Description lengths in bits, after Cohen (1995)."""

import math


def rule_bits(n_conditions: int, n_possible: int) -> float:
    """The bits that state a rule, halved because many rules say the same.

    >>> round(rule_bits(2, 64), 2)
    6.92
    """
    count = math.log2(n_conditions)
    count += 2 * math.log2(count) if count > 1 else 0
    return (count + _subset_bits(n_possible, n_conditions)) / 2


def exception_bits(covered: float, uncovered: float, false_alarms: float, misses: float) -> float:
    """The bits that point out a rule set's errors, among the rows that it covers and the rest.

    >>> exception_bits(10, 8, false_alarms=0, misses=4)
    8.0
    """
    return _subset_bits(covered, false_alarms) + _subset_bits(uncovered, misses)


def _subset_bits(size: float, chosen: float) -> float:
    return sum(part * math.log2(size / part) for part in (chosen, size - chosen) if 0 < part < size)
