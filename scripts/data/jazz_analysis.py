"""A textbook analysis of a whole jazz tune into local keys and cadences, made with hindsight.

No open corpus has such labels, so these rules label the tunes from which the phrasing network for chords learns.
"""

from itertools import groupby, pairwise

import numpy as np

FAMILY = {"7": "7", "alt": "7", "aug": "7", "sus": "sus", "maj": "maj", "maj6": "maj", "min7": "min7", "min": "min"}
FAMILY |= {"min#5": "min", "halfdim": "halfdim", "dim": "dim", "special": "other", "NC": "other"}
MINOR = ("min7", "min")
FOREIGN, MODULATION = 4.0, 0.9

# The cost of hearing a chord on each degree of a major key, then of a minor key.
DEGREES = {
    "maj": ({0: 0, 5: 1.8, 1: 2.2, 8: 2.2, 10: 2.2, 3: 2.4}, {8: 1.3, 1: 1.8, 3: 2.2}),
    "7": ({7: 0, 1: 1.6, 10: 1.6, 5: 1.8, 0: 2.2, 3: 2.0, 8: 2.2}, {7: 0, 1: 1.6, 8: 2.0, 5: 2.0}),
    "sus": ({7: 0.2, 0: 1.2, 2: 1.6}, {7: 0.5, 0: 1.0}),
    "min7": ({2: 0.3, 4: 1.6, 9: 1.6, 5: 1.6, 8: 2.2}, {0: 0.4, 5: 1.2, 2: 1.0, 7: 2.0}),
    "min": ({2: 0.7, 4: 1.2, 9: 1.2, 5: 1.4}, {0: 0, 5: 1.2, 7: 2.0}),
    "halfdim": ({2: 0.5, 11: 1.8, 6: 2.2}, {2: 0.1, 9: 1.6}),
    "dim": ({11: 0.8, 0: 1.2, 1: 1.4, 3: 1.2, 6: 1.4, 8: 1.6}, {11: 0.6, 2: 1.2, 0: 1.6, 8: 1.6, 5: 1.6}),
}


def _costs(chords, home):
    """Chords by 24 keys, minor ones last. Cadences lower the cost of the key that they point to."""
    costs = np.full((len(chords), 2, 12), FOREIGN)
    for n, (root, family) in enumerate(chords):
        if family == "other":
            costs[n] = 0
        for minor, degrees in enumerate(DEGREES.get(family, ())):
            for degree, cost in degrees.items():
                costs[n, minor, (root - degree) % 12] = cost
    for n, ((root, family), (after, next_family)) in enumerate(pairwise(chords)):
        move = (after - root) % 12
        if family in (*MINOR, "halfdim") and next_family in ("7", "sus") and move in (5, 11):
            costs[n : n + 2, :, (root - 2) % 12] -= 0.8
        elif family in ("7", "sus", *MINOR) and next_family in ("maj", *MINOR) and move == 5:
            costs[n : n + 2, :, after] -= 1.0
        elif family == "7" and (move == 11 or (move in (2, 4) and next_family == "maj")):
            costs[n, :, (root + 5) % 12] += 1.0  # a substitute or back-door dominant does not mean its own tonic
            costs[n, :, after] -= 0.8
    if home is not None:
        costs[:, :, home] -= 0.05
        for n, chord in enumerate(chords):
            if chord == (home, "7") and (home, "maj") not in chords and (home, "min7") not in chords:
                costs[n, 0, home] = -0.3  # a blues has sevenths for tonics
    return costs.reshape(-1, 24)


def _cheapest_keys(costs):
    tonics = np.arange(24) % 12
    moves = np.where(tonics[:, None] == tonics, 0.3, MODULATION) - 0.3 * np.eye(24)
    total, came_from = costs[0], []
    for row in costs[1:]:
        paths = total[:, None] + moves
        came_from.append(paths.argmin(0))
        total = paths.min(0) + row
    keys = [total.argmin()]
    for step in reversed(came_from):
        keys.append(step[keys[-1]])
    return np.array(keys[::-1]) % 12


def analyse(roots, types, home=None):
    """The tonal centre of each chord, and whether a chunk starts there: at a new key, or at a second cadence."""
    runs = [(chord, len(list(run))) for chord, run in groupby(zip(roots, map(FAMILY.get, types), strict=True))]
    chords = [chord for chord, _ in runs]
    centres = _cheapest_keys(_costs(chords, home))
    starts, cadenced = [], False
    for n, ((root, family), centre) in enumerate(zip(chords, centres, strict=True)):
        degree = (root - centre) % 12
        suspended = n > 0 and chords[n - 1][0] == root
        resolved = n > 0 and chords[n - 1][0] == centre
        leaves = degree != 0 and (resolved or (degree != 7 and family != "7"))
        start = n == 0 or centre != centres[n - 1] or (cadenced and leaves)
        cadenced = (cadenced and not start) or (degree == 7 and not suspended)
        starts.append(start)
    counts = [count for _, count in runs]
    first = np.zeros(len(roots), bool)
    first[np.cumsum([0, *counts[:-1]])] = starts
    return np.repeat(centres, counts), first
