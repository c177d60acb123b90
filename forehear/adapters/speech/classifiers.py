"""The two kinds of classifier that a tagger may be made of. Each gives a chance for every class."""

from typing import NamedTuple

import numpy as np

from forehear.jit import Floats, Ints, kernel, vector_kernel

NEIGHBOURS = 30  # as in Schweitzer 2010, section 6.3.1


class Trees(NamedTuple):
    """Boosted trees, all full and of one depth. Node n has the children 2n + 1 and, above its threshold, 2n + 2."""

    features: Ints  # tree, node
    thresholds: Floats  # tree, node
    leaves: Floats  # tree, leaf, class: terms of the log odds

    def chances(self, values: Floats) -> Floats:
        """The probability of each class, given one syllable's features."""
        odds = _walk(self.features, self.thresholds, self.leaves, values)
        return odds / odds.sum()


class Exemplars(NamedTuple):
    """Remembered syllables, of which the nearest vote."""

    scales: Floats  # feature
    points: Floats  # exemplar, feature: already scaled
    votes: Floats  # exemplar, class

    def chances(self, values: Floats) -> Floats:
        """The share of the nearest exemplars' votes for each class, given one syllable's features."""
        distances = _distances(self.points, values * self.scales)
        count = min(NEIGHBOURS, int(len(distances) ** 0.5))  # in a small set, thirty would drown the rare classes
        votes = self.votes[np.argpartition(distances, count - 1)[:count]].sum(axis=0, dtype=float)
        return votes / votes.sum()


Classifier = Trees | Exemplars


@kernel
def _walk(features: Ints, thresholds: Floats, leaves: Floats, values: Floats) -> Floats:
    trees, nodes = features.shape
    odds = np.zeros(leaves.shape[2])
    for tree in range(trees):
        node = 0
        while node < nodes:
            node = 2 * node + 1 + (values[features[tree, node]] > thresholds[tree, node])
        for n in range(len(odds)):
            odds[n] += leaves[tree, node - nodes, n]
    for n in range(len(odds)):
        odds[n] = np.exp(odds[n])
    return odds


@vector_kernel
def _distances(points: Floats, values: Floats) -> Floats:
    """Manhattan distances, which the outliers among PaIntE parameters disturb less than Euclidean ones."""
    out = np.empty(len(points), np.float32)
    for point in range(len(points)):
        total = np.float32(0)
        for n in range(len(values)):
            total += abs(points[point, n] - values[n])
        out[point] = total
    return out
