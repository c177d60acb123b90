"""The averaged HMPerceptron (Collins 2002; Esposito and Radicioni 2007), for labels that are a root and a kind.

Label `root * kinds + kind` is a chord, and the last label is no chord. Features are given relative to each root and
weights are shared among the roots, so what is learned in one key holds in all.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from forehear.adapters.chords.carpediem import CarpeDiem
from forehear.jit import Floats, Ints

UNKNOWN = -1
RUN = 16  # events to an update; one update for a whole piece would overshoot
FROM_ROOT = (np.arange(12)[:, None] + np.arange(12)) % 12


class Observed(NamedTuple):
    """What is known of a sequence of events."""

    by_root: Floats  # (events, 12, features): vertical features that bear on one root
    by_class: Floats  # (events, 12, features): those of a pitch class, which every root sees at its own interval
    of_change: Floats  # (events, features): horizontal features that apply when the label changes

    def vertical(self) -> Floats:
        """All vertical features for each root. They are spelt out only when needed, being ten times the size."""
        return np.concatenate([self.by_root, self.by_class[:, FROM_ROOT].reshape(len(self.by_root), 12, -1)], axis=2)


class Perceptron(NamedTuple):
    """The weights. Along an axis of kinds, the last entry is for no chord."""

    vertical: Floats  # (features, kinds + 1)
    moves: Floats  # (kinds + 1, 12, kinds + 1): from a kind, by an interval between roots, to a kind
    change: Floats  # (features,)

    @classmethod
    def blank(cls, example: Observed, kinds: int) -> "Perceptron":
        """Weights of zero, shaped for the features of `example` and so many kinds of chord."""
        shapes = (example.vertical().shape[2], kinds + 1), (kinds + 1, 12, kinds + 1), example.of_change.shape[1]
        return cls(*(np.zeros(shape, np.float32) for shape in shapes))

    def scores(self, observed: Observed) -> Floats:
        """The vertical score of each label at each event."""
        each = observed.vertical() @ self.vertical
        return np.concatenate([each[..., :-1].reshape(len(each), -1), each[..., -1].mean(1, keepdims=True)], axis=1)

    def horizontal(self) -> Floats:
        """The score of each move between labels, as [from, to]."""
        return self.moves.ravel()[_move_places(len(self.moves) - 1)]

    def label(self, observed: Observed) -> Ints:
        """The best label for each event, by decoding the whole sequence."""
        return CarpeDiem(self.horizontal()).decode(self.scores(observed), observed.of_change @ self.change)


@cache
def _move_places(kinds: int) -> Ints:
    """For each pair of labels, where the weight of the move lies in `moves`."""
    root, kind = np.divmod(np.arange(12 * kinds + 1), kinds)
    kind[-1] = kinds
    interval = (root - root[:, None]) % 12
    interval[-1] = interval[:, -1] = 0
    return (kind[:, None] * 12 + interval) * (kinds + 1) + kind


def _counts(observed: Observed, path: Ints, kinds: int) -> Perceptron:
    """The features summed along a path, in the shape of the weights."""
    chosen = np.zeros((len(path), 12, kinds + 1), np.float32)
    chords = np.flatnonzero(path < 12 * kinds)
    chosen[chords, path[chords] // kinds, path[chords] % kinds] = 1
    chosen[path == 12 * kinds, :, kinds] = 1 / 12
    moves = np.bincount(_move_places(kinds)[path[:-1], path[1:]], minlength=12 * (kinds + 1) ** 2)
    return Perceptron(
        observed.vertical().reshape(12 * len(path), -1).T @ chosen.reshape(-1, kinds + 1),
        moves.reshape(kinds + 1, 12, kinds + 1).astype(np.float32),
        observed.of_change[1:][path[1:] != path[:-1]].sum(axis=0),
    )


def calibrated(perceptron: Perceptron, examples: Sequence[tuple[Observed, Ints]]) -> Perceptron:
    """The same decisions, with weights scaled so that vertical scores serve best as log probabilities."""
    scales, fit = np.geomspace(0.1, 2, 14, dtype=np.float32), np.zeros(14)
    for observed, labels in examples:
        sample = np.flatnonzero(labels != UNKNOWN)[:: 1 + len(labels) // 200]
        if len(sample):
            scores = scales[:, None, None] * perceptron.scores(Observed(*(part[sample] for part in observed)))
            fit += (scores[:, np.arange(len(sample)), labels[sample]] - np.logaddexp.reduce(scores, axis=2)).sum(axis=1)
    return Perceptron(*(part * scales[fit.argmax()] for part in perceptron))


def train(
    examples: Sequence[tuple[Observed, Ints]], start: Perceptron, *, epochs: int, rate: float = 1.0
) -> Perceptron:
    """After each wrong path, move the weights towards the right one; give their average over all of training.

    An event whose label is `UNKNOWN` takes the decoded one.
    """
    runs = [
        (Observed(*(part[first : first + RUN] for part in observed)), labels[first : first + RUN])
        for observed, labels in examples
        for first in range(0, len(labels), RUN)
    ]
    kinds, rng = len(start.moves) - 1, np.random.default_rng(0)
    weights = Perceptron(*(part.copy() for part in start))
    totals = [np.zeros(part.shape) for part in start]
    for n in np.concatenate([rng.permutation(len(runs)) for _ in range(epochs)]):
        observed, labels = runs[n]
        guess = weights.label(observed)
        truth = np.where(labels == UNKNOWN, guess, labels)
        if (truth != guess).any():
            for part, right, wrong in zip(
                weights, _counts(observed, truth, kinds), _counts(observed, guess, kinds), strict=True
            ):
                part += rate * (right - wrong)
        for total, part in zip(totals, weights, strict=True):
            total += part
    return Perceptron(*((total / (epochs * len(runs))).astype(np.float32) for total in totals))
