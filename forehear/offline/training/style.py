"""From a corpus to a style."""

from collections.abc import Callable, Iterator

import numpy as np

from forehear import models
from forehear.adapters.key.finder import KeyFinder
from forehear.config.preset import Preset, load_preset
from forehear.engine import memory
from forehear.engine.mixer.features import Plan
from forehear.engine.mixer.lag_memory import WINDOW
from forehear.engine.style import Style, check_preset
from forehear.engine.viewpoints import keys
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Rows, Vocabulary
from forehear.engine.viewpoints.tables import parse
from forehear.errors import InputError
from forehear.jit import Floats
from forehear.modes import ALPHABETS
from forehear.offline.corpus import Corpus
from forehear.offline.progress import progress
from forehear.offline.training.folds import Fold, check_usable
from forehear.offline.training.mixer import Fit

FROZEN_SHARE = 0.15
LOOP_SHARE = 0.04
LONG_LOOPS = 0.03  # of them are too long for the lags, so that the mixer learns to trust the PPM of the piece
UNEVENNESS = 0.06  # of a player's inter-onset intervals, as the deviation of their logarithms
LEAST_USUAL_SURPRISE = 1.0  # keeps `level` useful for a style trained on a handful of loops
Advance = Callable[[float], None]


def train(corpus: Corpus, preset: Preset, *, fewest: int = 1, absolute: bool = False) -> Style:
    """Counts found in fewer than `fewest` pieces are pruned. Unless `absolute`, a mixer hears every key alike."""
    if not preset.mixer:
        check_preset(preset)
    if not preset.mixer and fewest > 1:
        raise InputError("--prune needs a preset with a mixer: the published systems keep every count")
    check_usable(corpus, preset)
    with progress("Training", 1) as advance:
        rhythm, share = None, 0.2 if corpus.kind == "melody" else 0.0
        if share and len(beats := _rhythm_of(corpus)):
            rhythm = _mixed(beats, load_preset("default", "rhythm"), fewest, None, lambda done: advance(share * done))
        if not preset.mixer:
            return _weighted(corpus, preset, rhythm)
        preset = preset if absolute else in_any_key(preset)
        return _mixed(corpus, preset, fewest, rhythm, lambda done: advance((1 - share) * done))


def in_any_key(preset: Preset) -> Preset:
    """Without the viewpoints and cues that change when the music is transposed."""
    assert preset.mixer

    def relative(viewpoint: str) -> bool:
        return not any(part.primitive.absolute for part in parse(preset.mode, viewpoint))

    kept = [pair for pair in zip(preset.viewpoints, preset.mixer.orders, strict=True) if relative(pair[0])]
    if not kept:
        raise InputError("every viewpoint of this preset depends on the key; add --absolute to train it")
    viewpoints, orders = zip(*kept, strict=True)
    mixer = preset.mixer.model_copy(update={"orders": orders, "cues": tuple(filter(relative, preset.mixer.cues))})
    return preset.model_copy(update={"viewpoints": viewpoints, "mixer": mixer})


def _weighted(corpus: Corpus, preset: Preset, rhythm: Style | None) -> Style:
    alphabets = Alphabets.of(corpus.kind, corpus.events, every_symbol=True)
    usual = np.concatenate(Fold(corpus, alphabets, 0, 10).surprises(preset)).mean()
    profile = keys.fit_profile(corpus.kind, corpus.events)
    return Style(preset, alphabets, profile, corpus.events, max(float(usual), LEAST_USUAL_SURPRISE), rhythm)


def _mixed(corpus: Corpus, preset: Preset, fewest: int, rhythm: Style | None, advance: Advance) -> Style:
    alphabets = Alphabets.of(corpus.kind, corpus.events, every_symbol=True)
    profile = keys.fit_profile(corpus.kind, corpus.events)
    vocabulary, random = Vocabulary.of(corpus.kind, alphabets, profile, stated_key=True), np.random.default_rng(0)
    versions = [list(_as_played(corpus, corpus.events[first:last], random)) for first, last in corpus.spans]
    heard = [version for piece in versions for version in piece]
    played = Corpus.of(corpus.kind, [*heard, *_loops(corpus, int(LOOP_SHARE * sum(map(len, heard))), random)])
    spans = iter(played.spans)
    pieces = [[next(spans) for _ in piece] for piece in versions]
    plan, rows = Plan.of(preset, alphabets, vocabulary), Rows.of(vocabulary, _in_heard_keys(played))
    fit = Fit(plan, rows, pieces, list(spans), fewest, FROZEN_SHARE, lambda done: advance(done / 2))
    network, usual = fit.tested_network()
    advance(0.5)
    return Style(preset, alphabets, profile, fit.mixer(network), max(usual, LEAST_USUAL_SURPRISE), rhythm)


def _as_played(corpus: Corpus, piece: Floats, random: np.random.Generator) -> Iterator[Floats]:
    """A piece as it is written, and as it may arrive with no clock."""
    yield piece
    bare = piece.copy()
    bare[:, [memory.POSITION, memory.BAR_LENGTH]] = -1
    if corpus.kind == "melody":
        gaps = np.diff(piece[:, memory.ONSET]) * random.lognormal(0, UNEVENNESS * random.uniform(0, 2), len(piece) - 1)
        # A few are given no times at all, as `Predictor.step` allows.
        bare[:, memory.ONSET] = np.cumsum([0, *gaps]) if random.random() < 0.9 else -1
    if corpus.kind == "melody" or (piece[:, memory.POSITION] >= 0).any():
        yield bare
    if corpus.kind == "chords" and not (changes := np.diff(bare[:, memory.SYMBOL], prepend=-1) != 0).all():
        yield bare[changes]  # with no clock, a held chord is not counted again


def _in_heard_keys(corpus: Corpus) -> Floats:
    """The events, each in the key that those before it showed. Most playing comes with no stated key."""
    events = corpus.events.copy()
    events[:, [memory.TONIC, memory.MINOR]] = -1
    if ALPHABETS[corpus.kind].tonal:
        finder, is_note = KeyFinder(models.model("key-finder")), corpus.kind == "melody"
        for first, last in corpus.spans:
            finder.reset()
            heard = events[first : last - 1, [memory.SYMBOL, memory.ONSET]].tolist()
            keys = [finder.hear(int(symbol), is_note, t) for symbol, t in heard]
            events[first + 1 : last, [memory.TONIC, memory.MINOR]] = np.reshape(keys, (-1, 2))
    return events


def _loops(corpus: Corpus, events: int, random: np.random.Generator) -> Iterator[Floats]:
    """Loops of anything at all, as a sequencer may send. Real music never shows that the oddest loop will go on."""
    symbols = np.unique(corpus.events[:, memory.SYMBOL])
    while True:
        period, turns = random.integers(1, 17), random.integers(6, 10)
        if random.random() < LONG_LOOPS and events > 3 * WINDOW:
            period, turns = random.integers(WINDOW + 1, 3 * WINDOW // 2), random.integers(2, 3)
        if (events := events - int(period * turns)) < 0:
            return
        loop = np.full((period * turns, len(memory.COLUMNS)), -1.0)
        loop[:, memory.PIECE_START] = np.arange(len(loop)) == 0
        loop[:, memory.SYMBOL] = np.tile(random.choice(symbols, period), turns)
        loop[:, memory.ONSET] = np.cumsum(np.tile(random.choice([1, 1, 2, 3], period), turns))
        yield loop


def _rhythm_of(corpus: Corpus) -> Corpus:
    """Each ratio of inter-onset intervals as a symbol, with the timing of the note before."""
    pieces, every_stride = [], corpus.contexts()["stride"]
    for first, last in corpus.spans:
        strides = every_stride[first + 1 : last]
        if len(piece := corpus.events[first : last - 1][strides >= 0]):
            piece[:, memory.SYMBOL], piece[0, memory.PIECE_START] = strides[strides >= 0], 1
            pieces.append(piece)
    return Corpus.of("rhythm", pieces)
