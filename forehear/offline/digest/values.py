"""What concepts and cuts are worth: by frequency, by surprise, or by weights on their features."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from forehear.errors import InputError
from forehear.io.results.overwriting import protect
from forehear.io.results.products import stored_as
from forehear.io.store import stored
from forehear.jit import Floats, Ints
from forehear.offline.digest.text import Text

KIND = "digest weights"
PRODUCT = stored_as(KIND)
CUT_SECONDS = 0.25  # a cut where there is no boundary at all costs this much of an ideal digest
OPENING = 8  # tokens at the start of a piece, or after a long rest


def by_frequency(text: Text) -> tuple[Ints, Floats]:
    """The concept of each token with the next, and the value of each concept."""
    values = text.counts.astype(float)
    if text.are_words:
        common = _common(text)
        values[[set(pair) <= common for pair in text.bigrams]] = 0  # "of the" says nothing about a talk
    return text.bigram, values


def by_surprise(text: Text) -> tuple[Ints, Floats]:
    """A bigram counts only where it was most surprising. The square puts one shock before many mild surprises."""
    bits = np.append(text.surprise[1:], 0)
    order = np.argsort(-bits, kind="stable")
    bigrams, first = np.unique(text.bigram[order], return_index=True)
    peaks = order[first[bigrams >= 0]]
    concept = np.full(len(bits), -1)
    concept[peaks] = text.bigram[peaks]
    return concept, np.maximum(bits[peaks] - np.median(text.surprise), 0) ** 2


def cut_costs(text: Text, edges: Ints, values: Floats, seconds: float) -> Floats:
    """Cuts cost more the weaker their boundary, on a scale that suits any values and any tempo."""
    room = seconds * len(text.t) / max((text.end - text.t).sum(), seconds)
    ideal = np.sort(values)[::-1][: max(round(room), 1)].sum() / seconds
    return CUT_SECONDS * ideal * np.append(0, 1 - text.strength[edges[1:] - 1])


def _common(text: Text) -> set[str]:
    """The stop words of any language, or of music: tokens that make up a large share of the text."""
    share = 0.01 if text.are_words else 0.1
    return {token for token, count in Counter(text.tokens).items() if count >= max(10, share * len(text.tokens))}


def bigram_features(text: Text) -> Iterator[list[str]]:
    """The lecture's count, stop word and position, with surprise; their conjunctions; a bias; and the tokens."""
    places = np.flatnonzero(text.bigram >= 0)
    bigram, counts, common = text.bigram[places], text.counts, _common(text)
    bits = np.bincount(bigram, text.surprise[places + 1], len(counts)) / counts
    starts = np.append(0, np.flatnonzero(text.breaks) + 1)
    opening = set(bigram[places - starts[np.searchsorted(starts, places, side="right") - 1] < OPENING].tolist())
    for n, (first, second) in enumerate(text.bigrams):
        simple = [
            f"count {min(int(counts[n]).bit_length(), 7)}",
            f"common {(first in common) + (second in common)}",
            f"opening {n in opening}",
            f"surprise {min(int(bits[n] / 2), 6)}",
        ]
        joint = [" & ".join(some) for size in (1, 2, 3) for some in combinations(simple, size)]
        yield ["bigram", *joint, f"from {first}", f"to {second}", f"move {first} {second}"]


def cut_features(text: Text, edges: Ints) -> Iterator[list[str]]:
    """The names of the features of a cut at each of `edges`. One at a break has none."""
    yield []
    for last in (edges[1:] - 1).tolist():
        place = "between chunks" if text.chunk_ends[last] else "inside a chunk"
        yield [] if text.breaks[last] else ["cut", f"cut {place}", f"cut strength {int(text.strength[last] * 4)}"]


def kind_of(text: Text, mode: str) -> str:
    """What the tokens are: "words", or else the mode."""
    return "words" if text.are_words else mode


@dataclass(frozen=True)
class Weights:
    """A weight for each named feature, learned on one `kind` of token: chords, melody, speech or words."""

    kind: str
    features: dict[str, float] = field(repr=False)

    def values(self, featured: Iterator[list[str]]) -> Floats:
        """The sum of the weights for each list of features. One that was never learned counts 0."""
        return np.array([sum(self.features.get(name, 0.0) for name in names) for names in featured], float)

    def save(self, path: Path | str, *, force: bool = False) -> None:
        """Write them for `--weights`. Without `force`, only earlier weights are replaced."""
        protect(Path(path), PRODUCT, force=force)
        weights = np.array(list(self.features.values()))
        stored.save(Path(path), KIND, {"weights": weights}, {"kind": self.kind, "features": list(self.features)})

    @classmethod
    def load(cls, path: Path | str) -> "Weights":
        """Read what `save` or `--save-weights` wrote."""
        arrays, facts = stored.load(Path(path), KIND)
        try:
            return cls(facts["kind"], dict(zip(facts["features"], arrays["weights"].tolist(), strict=True)))
        except (KeyError, ValueError):
            raise InputError(f"{path}: this {KIND} file is damaged") from None
