"""The upper layer of IDyOT and of the Tonal Chunker (Hedges 2017, 10.3 and 11.3): chunks that predict their events.

A symbol here is an index into the corpus's alphabet, and an element is what a chunk's viewpoint makes of a symbol.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from forehear.jit import Floats, Ints

# From counts, the number of kinds counted and a lower-order estimate, to an estimate that need not sum to one.
Estimator = Callable[[Floats, int, Floats | float], Floats]


def witten_bell(counts: Floats, kinds: int, lower: Floats | float) -> Floats:
    """Interpolated smoothing with escape method C (eq. 10.2)."""
    kinds = max(kinds, 1)
    return (counts + kinds * lower) / (counts.sum(-1, keepdims=True) + kinds)


def normalised(weights: Floats) -> Floats:
    """The weights scaled to sum to one along the last axis."""
    return weights / weights.sum(-1, keepdims=True)


def entropy(distributions: Floats) -> Floats:
    """In bits, of each distribution along the last axis."""
    return -(distributions * np.log2(np.maximum(distributions, 1e-300))).sum(-1)


def combine(first: Floats, second: Floats, bias: float) -> Floats:
    """The geometric mean, weighted towards the more certain (eqs. 3.7 and 3.11). Either may be a stack of rows."""
    ratio = np.maximum(entropy(first), 1e-9) / np.maximum(entropy(second), 1e-9)
    share = np.asarray(1 / (1 + ratio**bias))[..., None]
    return normalised(first**share * second ** (1 - share))


def spread(by_element: Floats, elements: Ints, prior: Floats) -> Floats:
    """Share each element's probability among its symbols, in proportion to `prior` (eq. 6.2)."""
    return normalised(by_element[..., elements] * (prior / np.bincount(elements, prior)[elements]))


class Layer:
    """What both layers share: a first-order model of labels, and the sum over the hidden label."""

    def __init__(self, labels: int, chunk_bias: float, event_bias: float, estimate: Estimator) -> None:
        self._chunk_bias, self._event_bias, self._estimate = chunk_bias, event_bias, estimate
        self.counts = np.zeros(labels)
        self._follows: defaultdict[int, Counter[int]] = defaultdict(Counter)
        self.previous: int | None = None  # the label of the chunk before the open one

    def predict(self, chunk: Sequence[int], surface: Floats, prior: Floats, ongoing: bool) -> Floats:
        """The distribution of the symbol after those of the open chunk (eq. 10.7).

        With `ongoing` the symbol is known to belong to that chunk.
        """
        given_label = self.event_given_label(chunk, prior)
        if given_label is None:
            return surface
        rows, row_of_label = given_label
        labels = self._possible(chunk) if ongoing else slice(None)
        by_context, by_previous = self.label_given_context(chunk)[labels], self.label_given_previous()[labels]
        belief = combine(normalised(by_context), normalised(by_previous), self._chunk_bias)
        weights = np.bincount(row_of_label[labels], belief, len(rows))
        used = weights > 0
        return weights[used] @ combine(surface, rows[used], self._event_bias)

    def learn(self, chunk: Sequence[int]) -> int | None:
        """Store a finished chunk and give its label, or None if it has none."""
        label = self._store(chunk)
        if label is not None:
            self.counts[label] += 1
            if self.previous is not None:
                self._follows[self.previous][label] += 1
        self.previous = label
        return label

    def end_epoch(self) -> None:
        """Called after each pass over the training pieces."""

    def label_given_previous(self) -> Floats:
        """Eq. 10.2."""
        estimate = self._smoothed(self.counts)
        if self.previous is not None and (follows := self._follows[self.previous]):
            counts = np.zeros(len(self.counts))
            counts[list(follows)] = list(follows.values())
            estimate = self._estimate(counts, len(follows), estimate)
        return normalised(estimate)

    def label_given_context(self, chunk: Sequence[int]) -> Floats:
        """Eqs. 10.6 and 11.4."""
        return normalised(self._smoothed(self._matches(chunk)))

    def event_given_label(self, chunk: Sequence[int], prior: Floats) -> tuple[Floats, Ints] | None:
        """Distributions of the next symbol, and which of them each label gives. None if the viewpoint is undefined."""
        raise NotImplementedError

    def _matches(self, chunk: Sequence[int]) -> Floats:
        """For each label, how many stored chunks began as this one has."""
        raise NotImplementedError

    def _store(self, chunk: Sequence[int]) -> int | None:
        raise NotImplementedError

    def _possible(self, chunk: Sequence[int]) -> Ints | slice:
        return slice(None)

    def _smoothed(self, counts: Floats) -> Floats:
        unseen = len(self.counts) - np.count_nonzero(self.counts)
        return self._estimate(counts, int(np.count_nonzero(counts)), 1 / (unseen + 1))


class SequenceLayer(Layer):
    """Chunks with the same elements share a label, from an alphabet of limited size (10.3.4).

    `elements[a, b]` is the element of symbol b after a, and the last row is for the first symbol of a chunk. With
    `relative` that row lacks an interval, and so predicts nothing.
    """

    def __init__(
        self,
        elements: Ints,
        relative: bool,
        size: int,
        chunk_bias: float,
        event_bias: float,
        estimate: Estimator = witten_bell,
    ) -> None:
        super().__init__(size + 1, chunk_bias, event_bias, estimate)  # the last label stands for any other chunk
        self._elements, self._relative = elements, relative
        self._domain = int(elements[:-1].max()) + 1
        self._labels: dict[tuple[int, ...], int] = {}
        self._free = list(reversed(range(size)))
        self._by_prefix: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
        self._by_place: list[Ints] = []  # the element of each label at each place, or -1
        self._seen: set[int] = set()

    def event_given_label(self, chunk: Sequence[int], prior: Floats) -> tuple[Floats, Ints] | None:
        """Eq. 10.3. Labels that expect the same element equally strongly share a row."""
        if self._relative and not chunk:
            return None
        expected = self._at(len(chunk))
        keys = np.where(expected >= 0, self.counts.astype(np.int64) * self._domain + expected, 0)
        keys, row_of_label = np.unique(keys, return_inverse=True)
        counts = np.zeros((len(keys), self._domain))
        counts[np.arange(len(keys)), keys % self._domain] = keys // self._domain
        by_element = self._estimate(counts, 1, 1 / (self._domain - len(self._seen) + 1))
        return spread(by_element, self._elements[chunk[-1] if chunk else -1], prior), row_of_label

    def end_epoch(self) -> None:
        """Forget chunks heard only once, to free their labels (10.6.2)."""
        rare = {label for label in self._labels.values() if self.counts[label] == 1}
        self._labels = {sequence: label for sequence, label in self._labels.items() if label not in rare}
        self._free += sorted(rare, reverse=True)
        for array, empty in (self.counts, 0), *((place, -1) for place in self._by_place):
            array[list(rare)] = empty
        for labels in self._by_prefix.values():
            labels[:] = [label for label in labels if label not in rare]
        for previous, follows in self._follows.items():
            for label in list(follows) if previous in rare else rare & follows.keys():
                del follows[label]

    def _sequence(self, chunk: Sequence[int]) -> tuple[int, ...]:
        return tuple(map(self._elements.item, (-1, *chunk), chunk))

    def _at(self, place: int) -> Ints:
        return self._by_place[place] if place < len(self._by_place) else np.full(len(self.counts), -1)

    def _matches(self, chunk: Sequence[int]) -> Floats:
        counts, labels = np.zeros(len(self.counts)), self._by_prefix.get(self._sequence(chunk), [])
        counts[labels] = self.counts[labels]
        return counts

    def _possible(self, chunk: Sequence[int]) -> Ints:
        """The chunks that begin like this one and go on (10.3.2), and the label for any other."""
        labels = np.array(self._by_prefix.get(self._sequence(chunk), []), np.int64)
        return np.append(labels[self._at(len(chunk))[labels] >= 0], len(self.counts) - 1)

    def _store(self, chunk: Sequence[int]) -> int | None:
        sequence = self._sequence(chunk)
        if sequence not in self._labels and self._free:
            label = self._labels[sequence] = self._free.pop()
            self._by_place += map(self._at, range(len(self._by_place), len(sequence)))
            for place, element in enumerate(sequence):
                self._by_place[place][label] = element
            for length in range(len(sequence) + 1):
                self._by_prefix[sequence[:length]].append(label)
            self._seen.update(sequence[self._relative :])
        return self._labels.get(sequence)


class TonalLayer(Layer):
    """A chunk's label is its tonal centre, and its elements are relative to that (11.3).

    `elements[v, b]` is the element of symbol b around centre v, and `centre` names the centre of a finished chunk.
    """

    def __init__(
        self,
        elements: Ints,
        centre: Callable[[Sequence[int]], int],
        chunk_bias: float,
        event_bias: float,
        estimate: Estimator = witten_bell,
    ) -> None:
        super().__init__(len(elements), chunk_bias, event_bias, estimate)
        self._elements, self._centre = elements, centre
        self._nodes: dict[tuple[int, int], int] = {}  # the prefix tree: parent and element to child; the root is 0
        self._passes = [0]
        self._by_place: defaultdict[int, Floats] = defaultdict(lambda: np.zeros(elements.max() + 1))
        self._nodes_by_place: Counter[int] = Counter()
        self._seen: set[int] = set()

    def event_given_label(self, chunk: Sequence[int], prior: Floats) -> tuple[Floats, Ints]:
        """Eq. 11.6, with the lowest order spread over elements as in eq. 10.3; the thesis prints labels there."""
        counts = self._by_place[len(chunk)]
        by_element = self._estimate(counts, self._nodes_by_place[len(chunk)], 1 / (len(counts) - len(self._seen) + 1))
        rows = [spread(by_element, elements, prior) for elements in self._elements]
        return np.array(rows), np.arange(len(rows))

    def _matches(self, chunk: Sequence[int]) -> Floats:
        counts = np.zeros(len(self.counts))
        for centre, elements in enumerate(self._elements):
            node = 0
            for symbol in chunk:
                if (node := self._nodes.get((node, elements.item(symbol)), -1)) < 0:
                    break
            else:
                counts[centre] = self._passes[node]
        return counts

    def _store(self, chunk: Sequence[int]) -> int:
        centre, node = self._centre(chunk), 0
        self._passes[0] += 1
        for place, symbol in enumerate(chunk):
            element = self._elements.item(centre, symbol)
            node = self._nodes.setdefault((node, element), len(self._passes))
            if node == len(self._passes):
                self._passes.append(0)
                self._nodes_by_place[place] += 1
            self._passes[node] += 1
            self._by_place[place][element] += 1
            self._seen.add(element)
        return centre
