"""Gradient-boosted trees for classification (Friedman 2001), grown on histograms with Newton steps."""

import numpy as np

from forehear.adapters.speech.classifiers import Trees
from forehear.jit import Floats, Ints, kernel

BINS = 48
RATE = 0.06
SHRINK = 5.0  # added to each leaf's curvature, so that a few syllables cannot make a large step
ROW_SHARE, FEATURE_SHARE = 0.6, 0.35


def fit_trees(values: Floats, wanted: Floats, trees: int = 250, depth: int = 4) -> Trees:
    """`wanted` has a column for each class. A row need not be all in one class, and its sum is its weight."""
    rng, (count, width) = np.random.default_rng(0), values.shape
    edges = np.quantile(values, np.arange(1, BINS) / BINS, axis=0).T.astype(np.float32)
    binned = np.array([np.searchsorted(edges[n], values[:, n].astype(np.float32)) for n in range(width)], np.uint8)
    nodes, wanted = 2**depth - 1, np.ascontiguousarray(wanted.T, float)
    features, cuts = np.zeros((2, trees, nodes), np.uint16)
    leaves, weights = np.zeros((trees, nodes + 1, len(wanted)), np.float32), wanted.sum(axis=0)
    prior = np.log(wanted.sum(axis=1) / weights.sum() + 1e-6)
    scores = np.tile(prior[:, None], count)
    for tree in range(trees):
        odds = np.exp(scores)
        chances, drawn = odds / odds.sum(axis=0), rng.random(count) < ROW_SHARE
        slopes, curves = (wanted - weights * chances) * drawn, weights * chances * (1 - chances) * drawn
        offered = rng.permutation(width)[: max(round(FEATURE_SHARE * width), depth)]
        reached = _grow(binned, slopes, curves.mean(axis=0), offered, features[tree], cuts[tree])
        for n in range(len(wanted)):
            slope, curve = (np.bincount(reached, terms[n], nodes + 1) for terms in (slopes, curves))
            leaves[tree, :, n] = RATE * (1 - 1 / len(wanted)) * slope / (curve + SHRINK)
            scores[n] += leaves[tree, reached, n]
    leaves[0] += prior
    return Trees(features, edges[features, cuts], leaves)


@kernel
def _grow(binned: Ints, slopes: Floats, curves: Floats, offered: Ints, features: Ints, cuts: Ints) -> Ints:
    """Choose each node's split, a level at a time, and give the leaf that each row reaches."""
    classes, count = slopes.shape
    place, level, drawn = np.zeros(count, np.int64), 1, np.flatnonzero(curves)
    while level <= len(features):
        best = np.full(level, -1.0)
        for feature in offered:
            sums = np.zeros((level, BINS, classes + 1))
            for row in drawn:
                at, step = place[row], binned[feature, row]
                sums[at, step, classes] += curves[row]
                for n in range(classes):
                    sums[at, step, n] += slopes[n, row]
            for node in range(level):
                gain, cut = _best_cut(sums[node])
                if gain > best[node]:
                    best[node], features[level - 1 + node], cuts[level - 1 + node] = gain, feature, cut
        for each in range(count):
            at = level - 1 + place[each]
            place[each] = 2 * place[each] + (binned[features[at], each] > cuts[at])
        level *= 2
    return place


@kernel
def _best_cut(sums: Floats) -> tuple[float, int]:
    """`sums` has each bin's slopes and then its curvature. It is left cumulative."""
    curve = sums.shape[1] - 1
    for step in range(1, BINS):
        for n in range(curve + 1):
            sums[step, n] += sums[step - 1, n]
    best, cut = 0.0, 0
    for step in range(BINS - 1):
        gain = 0.0
        for n in range(curve):
            gain += sums[step, n] ** 2 / (sums[step, curve] + SHRINK)
            gain += (sums[-1, n] - sums[step, n]) ** 2 / (sums[-1, curve] - sums[step, curve] + SHRINK)
        if gain > best:
            best, cut = gain, step
    return best, cut
