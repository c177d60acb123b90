"""Training and testing IDyOT and the Tonal Chunker (Hedges 2017, 10.3.5)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from forehear.config.preset import Preset
from forehear.config.structure import IdyotSettings
from forehear.engine.idyom import kernels
from forehear.engine.idyom.chunk_layer import Layer, SequenceLayer, TonalLayer, entropy, normalised, witten_bell
from forehear.engine.idyom.combine import BOTH
from forehear.engine.idyom.targets import targets_of
from forehear.engine.structure.chunks import Mechanism
from forehear.engine.viewpoints import keys
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Rows, Vocabulary
from forehear.engine.viewpoints.primitives import PRIMITIVES, root
from forehear.errors import InputError
from forehear.jit import Bools, Floats, Ints
from forehear.offline.corpus import Corpus
from forehear.piece import Piece
from forehear.symbols import NO_CHORD, chord_index

VIEWPOINTS = PRIMITIVES["chords"]
LONGEST = 256  # events in a chunk: the cost of a prediction grows with its place in one


@dataclass(frozen=True)
class Parse:
    """An entry for each event of a piece. Surprise is in bits, with the chunk layer and without it.

    A label is that of the event's chunk, and -1 for none. The Tonal Chunker's labels are tonal centres, 0 to 11.
    """

    surprise: Floats
    surface_surprise: Floats
    chunk_start: Bools
    label: Ints


def parse(train: Sequence[Piece], test: Sequence[Piece], preset: Preset) -> list[Parse]:
    """Hear `train` for the preset's epochs, or until its chunks settle; then chunk each test piece, still learning."""
    if not preset.idyot or preset.mode != "chords" or [set(t) for t in targets_of(preset)] != [{"root", "type"}]:
        raise InputError("chunking needs a preset that predicts 'root x type' of chords and has an [idyot] table")
    settings, corpus = preset.idyot, Corpus.from_pieces([*train, *test])
    spans = corpus.spans
    surface = _Surface(corpus, len(train), preset, settings.epochs)
    chunker = Chunker(layer_for(settings, surface.symbols), settings, len(surface.symbols))
    before = None
    for _ in range(settings.epochs if train else 0):
        parses = [chunker.hear(*surface.hear(*span), scoring=False) for span in spans[: len(train)]]
        chunker.layer.end_epoch()
        starts = np.concatenate([one.chunk_start for one in parses])
        if before is not None and kappa(before, starts) > settings.settled:
            break
        before = starts
    return [chunker.hear(*surface.hear(*span)) for span in spans[len(train) :]]


def fold_surprises(train: Sequence[Piece], test: Sequence[Piece], preset: Preset) -> list[Floats]:
    return [one.surprise for one in parse(train, test, preset)]


def kappa(first: Any, second: Any) -> float:
    """Cohen's kappa between two rows of labels (eq. 10.18)."""
    first, second = np.asarray(first), np.asarray(second)
    chance = sum(np.mean(first == label) * np.mean(second == label) for label in np.unique(first))
    return float((np.mean(first == second) - chance) / (1 - chance)) if chance < 1 else 1.0


class Chunker:
    """Cuts pieces where a boundary strength peaks (10.3.2), and stores the chunks in the layer."""

    def __init__(self, layer: Layer, settings: IdyotSettings, symbols: int) -> None:
        self.layer, self._settings = layer, settings
        self._tallies = np.zeros(symbols)

    def hear(self, symbols: Ints, surface: Floats, scoring: bool = True) -> Parse:
        """`surface` has the distribution before each event. Without `scoring`, the layer predicts only if it must."""
        layer, measure = self.layer, self._settings.measure
        mechanism = Mechanism(self._settings.mechanism, self._settings.threshold)
        kinds = int(np.count_nonzero(self._tallies))
        prior = witten_bell(self._tallies, kinds, 1 / (len(self._tallies) + 1 - kinds))
        bits = _bits(surface[np.arange(len(symbols)), symbols])
        out = Parse(bits.copy(), bits, np.zeros(len(symbols), bool), np.full(len(symbols), -1))
        # Only the surface's entropy is known before the event, so only it can end a chunk in time to be of use.
        prospective, layered = measure == "surface_entropy", not measure.startswith("surface")
        strengths = (entropy(surface) if prospective else bits).tolist()
        chunk: list[int] = []
        layer.previous = None

        def cut_before(n: int) -> None:
            if chunk and (label := layer.learn(chunk)) is not None:
                out.label[n - len(chunk) : n] = label
            chunk.clear()

        for n, symbol in enumerate(symbols.tolist()):
            if prospective and mechanism.peak(strengths[n]):
                cut_before(n)
            if scoring or layered:
                distribution = layer.predict(chunk, surface[n], prior, ongoing=prospective)
                out.surprise[n] = _bits(distribution[symbol])
                if layered:
                    strengths[n] = float(entropy(distribution) if measure == "entropy" else out.surprise[n])
            if (not prospective and mechanism.peak(strengths[n])) or len(chunk) == LONGEST:
                cut_before(n)
            out.chunk_start[n] = not chunk
            chunk.append(symbol)
        cut_before(len(symbols))
        self._tallies += np.bincount(symbols, minlength=len(self._tallies))
        if self._settings.centre:
            out.label[out.label == 12] = -1
        return out


def _bits(probability: Floats) -> Floats:
    """Rounding can take a certainty just past 1, and surprise is never negative."""
    return np.abs(np.log2(probability))


def layer_for(settings: IdyotSettings, symbols: Ints) -> Layer:
    """An empty layer over these chords, which it knows by their place in `symbols`."""
    kinds = VIEWPOINTS[settings.types].value(symbols)

    def linked(roots: Ints) -> Ints:
        pairs = 100 * roots + kinds
        return np.unique(pairs, return_inverse=True)[1].reshape(pairs.shape)

    biases = settings.chunk_bias, settings.event_bias
    if settings.centre:
        tonics = np.append(12 * np.arange(12), NO_CHORD)[:, None]
        centres = root(symbols) % 13  # the thirteenth is for no chord
        if settings.centre == "LastRootTonal":  # eq. 11.2
            function = VIEWPOINTS["FunctionType"].value
            centres = np.where(
                function(symbols) == function(np.array(chord_index(0, "7"))), (centres + 5) % 12, centres
            )
        place = 0 if settings.centre == "FirstRoot" else -1
        degrees = VIEWPOINTS["RootInt"].value(symbols, tonics)
        return TonalLayer(linked(degrees), lambda chunk: centres.item(chunk[place]), *biases)
    if relative := settings.roots != "Root":
        steps = VIEWPOINTS[settings.roots].value(symbols, symbols[:, None])
        roots = np.vstack([steps, np.full(len(symbols), 12)])  # a value of its own for the missing first interval
    else:
        roots = np.tile(root(symbols), (len(symbols) + 1, 1))
    return SequenceLayer(linked(roots), relative, settings.alphabet, *biases)


class _Surface:
    """The preset's multiple-viewpoint system, which learns all that it hears."""

    def __init__(self, corpus: Corpus, trained: int, preset: Preset, epochs: int) -> None:
        alphabets = Alphabets.of("chords", corpus.events, every_symbol=False)
        profile = keys.fit_profile("chords", corpus.events[: corpus.starts[trained]])
        self._rows = Rows.of(Vocabulary.of("chords", alphabets, profile, True), corpus.events)
        self._design = kernels.Design.of(preset, targets_of(preset)[0], alphabets)
        longest = int(np.diff(corpus.starts).max())
        self._memories = kernels.empty_memories(self._design, preset, longest, (epochs + 1) * len(corpus.events))
        self._work = kernels.ViewpointBuffers.of(self._design)
        self.symbols = alphabets.symbols[np.argsort(self._design.grid.classes[0, alphabets.symbols])]

    def hear(self, first: int, last: int) -> tuple[Ints, Floats]:
        """Each event of one piece as a place in `symbols`, and the distribution before it."""
        heard = np.empty(last - first, np.int64)
        logs = np.empty((len(heard), BOTH + 1, len(self.symbols)), np.float32)
        kernels.begin_piece(self._memories)
        kernels.score(self._design, self._memories, True, self._rows, first, self._work, logs, heard)
        return heard, normalised(np.exp2(logs[:, BOTH], dtype=np.float64))
