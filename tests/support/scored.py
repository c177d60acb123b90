"""Scored events made without a predictor, for testing the stage that follows it."""

import numpy as np

from forehear.chains.structure import stages
from forehear.config.settings import Settings
from forehear.engine.scored import Prediction, Scored
from forehear.music.spelling import parse_chord
from forehear.signals import Chord, Note, Release, Syllable
from tests.support.stages import run


def scored(seq, event, surprise=2.0, entropy=2.0):
    odds = [("x", 1.0)]
    return Scored(
        seq, event, Prediction(str(event.symbol), surprise, entropy, 1.0, 3.0, 0.5, odds, 2.5, 0.5, odds, None)
    )


def played(events, ends):
    """Each event and, where it ends before the next, its release."""
    signals = []
    for seq, (event, end) in enumerate(zip(events, ends, strict=True)):
        signals.append(scored(seq, event))
        if seq + 1 == len(events) or end < events[seq + 1].t:
            signals.append(Release(end, end))
    return signals


def tune(pitches, beats, tempo=0.5, velocities=None):
    onsets = (np.cumsum([0, *beats]) * tempo).tolist()
    velocities = velocities or [None] * len(pitches)
    notes = [Note(t, t, pitch, velocity=v) for t, pitch, v in zip(onsets[:-1], pitches, velocities, strict=True)]
    return played(notes, [t + 0.9 * tempo * length for t, length in zip(onsets[:-1], beats, strict=True)])


def changes(text, seconds=2.0, shift=0):
    parts = [(root if root < 0 else (root + shift) % 12, kind) for root, kind in map(parse_chord, text.split())]
    chords = [Chord(n * seconds, n * seconds, *chord) for n, chord in enumerate(parts)]
    return played(chords, [(n + 1) * seconds for n in range(len(chords))])


def syllables(surprises, entropies=None):
    pairs = zip(surprises, entropies or surprises, strict=True)
    return [scored(n, Syllable(n / 4, n / 4, n % 3), *pair) for n, pair in enumerate(pairs)]


def hear(mode, signals, kind=None, end=None, **settings):
    end = signals[-1].t_known if end is None else end
    messages = run(stages(Settings.model_validate(settings), mode, "s"), signals, end)
    return [message for message in messages if kind in (None, message.kind)]
