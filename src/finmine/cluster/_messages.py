"""The kernel of affinity propagation (Frey and Dueck, 2007): one pass over memory a round."""

import math

import numpy as np

from finmine._core.arrays import Flags, Floats, Ints
from finmine._core.kernel import kernel


def pass_messages(
    similarities: Floats, preferences: Floats, damping: float, patience: int, max_iter: int
) -> tuple[Ints | None, int]:
    """The exemplars once they have held still for `patience` rounds, or None; and the rounds.

    The diagonal of `similarities` is not read: `preferences` stands in for it.
    """
    n = len(similarities)
    # Heavily damped messages leave zero so slowly that a first, lone exemplar can look settled.
    warm_up = min(math.log(0.01, damping), max_iter / 2)
    responsibilities, availabilities = np.zeros((2, n, n))
    support, leaders = np.zeros(n), np.tile(np.arange(2), (n, 1))
    exemplars, before, held = np.zeros(n, np.bool_), np.zeros(n, np.bool_), 0
    for rounds in range(1, max_iter + 1):
        messages = responsibilities, availabilities, support, leaders
        support = _one_round(similarities, preferences, damping, *messages, exemplars)
        held = held + 1 if np.array_equal(exemplars, before) else 1
        if rounds > max(patience, warm_up) and held >= patience and exemplars.any():
            return np.flatnonzero(exemplars), rounds
        exemplars, before = before, exemplars
    return None, max_iter


@kernel
def _one_round(
    similarities: Floats,
    preferences: Floats,
    damping: float,
    responsibilities: Floats,
    availabilities: Floats,
    support: Floats,
    leaders: Ints,
    exemplars: Flags,
) -> Floats:
    """Finish the last round's availabilities and update the responsibilities, a row at a time.

    `support[k]` is r(k, k) plus the others' positive responsibilities for k, and the new one is
    returned. `leaders[i]` holds the two best candidates of row i. They seldom change, and checking
    that they have not vectorises, which searching for them does not.
    """
    n, step = len(similarities), 1 - damping
    new_support, offers = np.zeros(n), np.empty(n)
    for i in range(n):
        s, r, a = similarities[i], responsibilities[i], availabilities[i]
        own = damping * a[i] + step * (support[i] - r[i])
        for k in range(n):
            a[k] = damping * a[k] + step * min(support[k] - max(r[k], 0.0), 0.0)
            offers[k] = a[k] + s[k]
        a[i], offers[i] = own, own + preferences[i]

        best, second = leaders[i, 0], leaders[i, 1]
        bar, rivals = min(offers[best], offers[second]), 0
        for k in range(n):
            rivals += offers[k] >= bar
        if offers[second] > offers[best]:
            best, second = second, best
        if rivals > 2:
            for k in range(n):
                if offers[k] > offers[second] and k != best:
                    best, second = (k, best) if offers[k] > offers[best] else (best, k)
        leaders[i, 0], leaders[i, 1] = best, second

        # Two entries break the row's rule, so they sit out the loop.
        top = offers[best]
        for_best = damping * r[best] + step * (s[best] - offers[second])
        for_self = damping * r[i] + step * (preferences[i] - offers[second if best == i else best])
        r[best] = r[i] = -np.inf
        for k in range(n):
            r[k] = damping * r[k] + step * (s[k] - top)
            new_support[k] += max(r[k], 0.0)
        r[best], r[i] = for_best, for_self
        new_support[i] += for_self
        if best != i:
            new_support[best] += max(for_best, 0.0)

    for k in range(n):
        own = responsibilities[k, k]
        exemplars[k] = own + damping * availabilities[k, k] + step * (new_support[k] - own) > 0
    return new_support
