"""A performance read as a text: its events or words are the tokens, and its chunks the sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from forehear.jit import Bools, Floats, Ints
from forehear.offline.analysis.result import Result

LONG_REST = 2.0  # seconds; no passage or bigram reaches over one
PAUSE = 0.3  # seconds; words on either side of one make no bigram, as at a full stop
WEAKEST_CUT = 0.1  # the boundary strength that allows a cut inside a chunk


@dataclass(frozen=True)
class Text:
    """Arrays with an entry for each token. The last four describe the place after it."""

    tokens: list[str]
    are_words: bool
    t: Floats
    end: Floats
    surprise: Floats
    strength: Floats  # of a boundary
    chunk_ends: Bools
    breaks: Bools  # a long rest, a new piece, lost input or the end
    bigram: Ints  # of this token and the next, as an index into `bigrams`; -1 for none
    bigrams: list[tuple[str, str]]

    @property
    def counts(self) -> Ints:
        """How often each of `bigrams` occurs."""
        return np.bincount(self.bigram[self.bigram >= 0], minlength=len(self.bigrams))

    def units(self, compress: bool, longest: float) -> Ints:
        """The first token of each run that is kept or dropped whole, and then the number of tokens."""
        cuts = self.chunk_ends | self.breaks | (compress & (self.strength >= WEAKEST_CUT))
        edges = [0, *(np.flatnonzero(cuts) + 1).tolist()]
        return np.array([0, *(edge for run in pairwise(edges) for edge in self._split(*run, longest))])

    def _split(self, first: int, after: int, longest: float) -> Iterator[int]:
        """A run that is too long to be of use is cut at its strongest boundary, or else nearest its middle."""
        if after - first == 1 or self.end[after - 1] - self.t[first] <= longest:
            yield after
            return
        off_centre = np.abs(np.linspace(-1, 1, after - first + 1)[1:-1])
        cut = first + 1 + int(np.argmax((self.strength[first : after - 1] + 0.01) * (1 - off_centre**2)))
        yield from self._split(first, cut, longest)
        yield from self._split(cut, after, longest)


def text_of(result: Result, longest: float) -> Text:
    """No token lasts over `longest` seconds: one that is held for longer is cut short. There must be an event."""
    rows, words = result.rows, result.of_kind("word")
    if words:
        place = {row.event.seq: n for n, row in enumerate(rows)}
        spans = [(place[word.first_seq], place[word.last_seq]) for word in words]
        tokens = [re.sub(r"^\W+|\W+$", "", word.text.casefold()) or word.text for word in words]
        times = [(word.t, word.end, word.boundary_strength) for word in words]
    else:
        spans = [(n, n) for n in range(len(rows))]
        tokens = [row.event.symbol for row in rows]
        times = [(row.event.t, row.end, row.labels.boundary_strength if row.labels else 0.0) for row in rows]
    t, end, strength = np.array(times).T
    t = np.maximum.accumulate(t)
    following = np.append(t[1:], np.inf)
    end = np.clip(end, t, following)
    held = end - t > longest
    end = np.minimum(end, t + longest)

    stops = sorted(mark.t for mark in result.of_kind("mark") if mark.what in ("piece", "gap"))
    breaks = held | (following - end >= LONG_REST)
    breaks[:-1] |= np.diff(np.searchsorted(stops, t, side="right")) > 0
    chunk = list(accumulate(row.event.chunk_start for row in rows))
    chunk_ends = np.append(np.diff([chunk[first] for first, _ in spans]) > 0, True)
    surprise = np.array([max(row.event.surprise for row in rows[first : last + 1]) for first, last in spans])

    apart = breaks | (bool(words) & (following - end >= PAUSE))
    index: dict[tuple[str, str], int] = {}
    pairs = zip(pairwise(tokens), apart.tolist(), strict=False)
    bigram = np.array([*(-1 if broken else index.setdefault(pair, len(index)) for pair, broken in pairs), -1])
    strength = np.where(breaks, 1.0, strength)
    return Text(tokens, bool(words), t, end, surprise, strength, chunk_ends, breaks, bigram, list(index))
