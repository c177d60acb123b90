"""Made-up playing as a beginner or a singer at the piano does it: a note to the beat or fewer, at any tempo.

The real sets have little of it. Without it, crotchets at 110 are taken for the quavers of a ballad at 55.
"""

import math
from dataclasses import replace
from itertools import cycle
from random import Random

import numpy as np

from scripts.data.pulse import voices
from scripts.data.pulse.piece import Piece
from scripts.data.textures import harmony, parts
from scripts.data.textures.parts import Chords, Manner, Tone

BEATS = 130
PERIODS = 0.36, 0.85  # seconds
# What the hands strike on each beat of a bar of four, and of three: Bass, Fifth, Chord, All, or a Note of the chord.
FIGURES = {
    4: ("AAAA", "ACCC", "BCCC", "BCFC", "BCBC", "BNNN", "A.C.", "A.A.", "A...", "A..C", "BC.C", "BFBF", "CCCC", "BCC."),
    3: ("BCC", "BCC", "ACC", "AAA", "BNN", "A..", "A.C", "BC.", "CCC"),
}


def _progression(rng: Random, count: int) -> Chords:
    """A loop or a long progression, with chords that mostly last a bar."""
    source = harmony.tonal(rng, count, hymn=False)
    spans = rng.choice([[count]] * 5 + [[2 * count], [count, count, 2 * count], [count, 2, count - 2, count, count]])
    chords: Chords = []
    for chord, span in zip(cycle(source[: rng.choice([4, 4, 8, 99])]), cycle(spans)):
        if (start := chords[-1].end if chords else 0) >= BEATS:
            break
        chords.append(replace(chord, start=start, end=start + span))
    return chords


def _hands(manner: Manner, chords: Chords) -> list[Tone]:
    rng, tones = manner.rng, []
    figure, lasting = rng.choice(FIGURES[manner.beats]), rng.random() < 0.4
    for chord in chords:
        bass, close = parts.above(manner.low, [chord.bass]), parts.close(chord, manner.middle)
        for beat in range(round(chord.start), round(chord.end)):
            place = beat % manner.beats
            stroke = "A" if beat == chord.start and place else figure[place]
            pitches = {"B": [bass], "F": [parts.above(bass - 7, chord.tones[2:3])], "C": close, "A": [bass, *close]}
            end = min(beat + len(figure[place:]) - len(figure[place + 1 :].lstrip(".")), chord.end)
            for pitch in (pitches | {"N": [close[place % len(close)]], ".": []})[stroke]:
                tones.append(Tone(beat, chord.end if lasting and pitch == bass else end, pitch))
    return tones


def compose(rng: Random) -> Piece:
    count, period = rng.choice([4, 4, 4, 3]), math.exp(rng.uniform(*map(math.log, PERIODS)))
    chords, tones, section = _progression(rng, count), [], count * rng.choice([8, 16, 99])
    manner = Manner(rng, count, 2, 0.5, rng.randint(31, 45), rng.randint(52, 60))
    for start in range(0, round(chords[-1].end), section):
        passage = voices.within(chords, start, start + section, 2)
        tones += _hands(manner, passage)
        if rng.random() < 0.65:
            rhythms = [voices.bar_rhythm(rng, manner, rng.uniform(0.15, 0.5)) for _ in range(3)]
            tones += voices.voice(manner, passage, rhythms, rng.randint(70, 78))
    changes = np.array([chord.start for chord in chords])
    return Piece.written(voices.rows(tones), count, period, division=2, changes=changes, strict=True)
