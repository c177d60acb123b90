"""Prosodic categories as clusters of syllables (Schweitzer 2010, section 6.2)."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2, vq

from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.jit import Floats, Ints
from forehear.offline.speech.labelled import read_labelled

COUNTS = (6, 12, 24, 48)
UNLABELLED_COUNT = 12
FOLDS = 5
MEMBERS = 5  # syllables that there must be for each cluster
NONE = "none"
# The dimensions of the space: tune, length and loudness for accents; and for boundaries, what happens at the end.
DIMENSIONS = {
    "accent": (
        *("rise", "fall", "peak", "pitch_z", "pitch_200_before", "pitch_slope", "pitch_at_end", "pitch_160_after"),
        *("pitch_over_previous", "pitch_over_next", "nucleus_z", "energy", "energy_over_next", "stress"),
    ),
    "boundary": ("pause", "final_z", "final", "break", "pitch_end_z", "pitch_at_end", "pitch_reset", "dip"),
}


@dataclass(frozen=True)
class Cluster:
    """Syllables that are alike in tune, length and loudness."""

    members: list[tuple[str, float, float]]  # recording, start and end; the most typical first
    labels: dict[str, int]  # commonest first; empty if the syllables have no labels
    contour: list[list[float]]  # the quartiles of `Described.outline`

    @property
    def make_up(self) -> str:
        """Its three commonest labels with their shares, as text."""
        return ", ".join(f"{name} {count / len(self.members):.0%}" for name, count in list(self.labels.items())[:3])


@dataclass(frozen=True)
class Discovery:
    """The clusters of so many `syllables`, for an `event` that is "accent" or "boundary"."""

    event: str
    syllables: int
    accuracy: dict[int, float]  # cross-validated, for each number of clusters
    majority_accuracy: float | None
    clusters: list[Cluster]

    @property
    def headline(self) -> str:
        """One line that sums it up."""
        text = f"{self.syllables} syllables in {len(self.clusters)} {self.event} clusters"
        if self.majority_accuracy is None:
            return f"{text}; no {self.event} labels to score them by"
        best = max(self.accuracy.values())
        return (
            f"{text}; classification accuracy {best:.1%}, against {self.majority_accuracy:.1%} for the commonest label"
        )


def discover(paths: Iterable[Path], settings: SpeechSettings, event: str, counts: Sequence[int] = COUNTS) -> Discovery:
    """Cluster with the count that classifies best. Labels only ever score the clusters; they do not shape them."""
    paths = list(paths)
    recordings = read_labelled(paths, settings, needed=False)
    places = [(str(recording.path), one) for recording in recordings for one in recording.heard.syllables]
    labels = np.array([label or NONE for recording in recordings for label in recording.heard.labels[event]])
    possible = sorted({count for count in counts if count * MEMBERS <= len(places)})
    if not possible:
        raise InputError(f"{paths[0]}: {len(places)} syllables were heard, too few for {min(counts)} clusters")
    values = np.array([[one.features[name] for name in DIMENSIONS[event]] for _, one in places])
    values = np.clip((values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9), -4, 4)

    accuracy, majority = {}, None
    if (labels != NONE).any():
        accuracy = {count: _cross_validated(values, labels, count) for count in possible}
        majority = max(Counter(labels.tolist()).values()) / len(labels)
    count = max(possible, key=lambda count: accuracy.get(count, -abs(count - UNLABELLED_COUNT)))
    nearest, distances = vq(values, _centres(values, count))
    clusters = []
    for number in np.unique(nearest):
        rows = np.flatnonzero(nearest == number)
        members = [places[row] for row in rows[np.argsort(distances[rows])]]
        cluster = Cluster(
            members=[(name, round(one.t, 3), round(one.end, 3)) for name, one in members],
            labels=dict(Counter(labels[rows].tolist()).most_common()) if accuracy else {},
            contour=np.percentile([one.outline for _, one in members], (25, 50, 75), axis=0).round(2).tolist(),
        )
        clusters.append(cluster)
    clusters.sort(key=lambda cluster: (cluster.labels.get(NONE, 0) / len(cluster.members), -len(cluster.members)))
    return Discovery(event, len(places), accuracy, majority, clusters)


def _centres(values: Floats, count: int) -> Floats:
    with warnings.catch_warnings(action="ignore"):  # of an empty cluster, which does no harm
        return kmeans2(values, count, iter=25, minit="++", seed=0)[0]


def _cross_validated(values: Floats, labels: np.ndarray, count: int) -> float:
    """Each cluster predicts its commonest label (6.2.1). Folds are runs of neighbouring syllables."""
    classes: Ints = np.unique(labels, return_inverse=True)[1]
    folds, right = np.arange(len(values)) * FOLDS // len(values), 0
    for fold in range(FOLDS):
        held = folds == fold
        nearest = vq(values, _centres(values[~held], count))[0]
        table = np.zeros((count, classes.max() + 1))
        np.add.at(table, (nearest[~held], classes[~held]), 1)
        right += int((table.argmax(axis=1)[nearest[held]] == classes[held]).sum())
    return right / len(values)
