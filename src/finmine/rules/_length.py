"""Description lengths in bits, after Quinlan (1995) and Cohen (1995)."""

import math


def rule_bits(n_conditions: int, n_possible: int) -> float:
    """The bits that state a rule, halved because many rules say the same.

    >>> round(rule_bits(2, 64), 2)
    6.92
    """
    count = math.log2(n_conditions)
    count += 2 * math.log2(count) if count > 1 else 0
    return (count + _subset_bits(n_possible, n_conditions, n_conditions)) / 2


def exception_bits(
    covered: float, uncovered: float, false_alarms: float, misses: float, alarm_share: float
) -> float:
    """The bits that point out a rule set's errors, if `alarm_share` of them should be false alarms.

    The larger side's errors follow from the smaller side's, which punishes a lopsided rule set.
    """
    errors = false_alarms + misses
    expected_alarms, expected_misses = false_alarms, (1 - alarm_share) * errors
    if covered > uncovered:
        expected_alarms, expected_misses = alarm_share * errors, misses
    return (
        math.log2(covered + uncovered + 1)
        + _subset_bits(covered, false_alarms, expected_alarms)
        + _subset_bits(uncovered, misses, expected_misses)
    )


def _subset_bits(size: float, chosen: float, expected: float) -> float:
    if size <= 0:
        return 0.0
    share = min(max(expected / size, 1e-12), 1 - 1e-12)
    return -chosen * math.log2(share) - (size - chosen) * math.log2(1 - share)
