"""Made-up keyboard music in the manner of the 18th and 19th centuries, with its rhythm as the point.

A movement has a metre, a tempo and a stock of rhythms. It goes in phrases that repeat and vary their ideas, start on
upbeats, come to rest at cadences, and change their texture. Times are in beats.
"""

import math
from dataclasses import replace
from itertools import pairwise
from random import Random
from typing import NamedTuple

import numpy as np

from scripts.data.pulse import voices
from scripts.data.pulse.piece import Piece
from scripts.data.pulse.voices import Rhythm
from scripts.data.textures import harmony, parts
from scripts.data.textures.parts import Chords, Manner, Tone

BEATS = 130  # or a few more, in a movement


class Movement(NamedTuple):
    count: int
    division: int
    periods: tuple[float, float]  # seconds to a beat
    runs: tuple[int, ...]  # into how many notes a run may divide a beat
    weight: float


MOVEMENTS = (
    Movement(4, 2, (0.28, 0.56), (4, 4, 4, 4, 3, 2, 6), 16),  # allegro
    Movement(4, 2, (0.5, 1.05), (4, 4, 4, 4, 4, 3, 6, 8), 11),  # moderato
    Movement(4, 2, (1.0, 2.1), (4, 4, 8, 6, 3), 4),  # adagio
    Movement(2, 2, (0.38, 0.95), (4, 4, 4, 6, 8), 8),  # alla breve
    Movement(2, 2, (0.36, 0.8), (4, 4, 4, 4, 3, 6, 8), 12),  # rondo
    Movement(2, 2, (0.8, 2.1), (4, 8, 8, 6), 6),  # andante
    Movement(3, 2, (0.18, 0.34), (2, 2, 1), 4),  # scherzo, waltz
    Movement(3, 2, (0.32, 0.6), (4, 4, 2, 2, 3), 11),  # minuet, allegro
    Movement(3, 2, (0.6, 1.7), (4, 4, 4, 8, 3, 6), 10),  # andante, sarabande
    Movement(2, 3, (0.38, 0.85), (3, 6, 6), 6),  # jig, finale
    Movement(2, 3, (0.85, 2.1), (6, 6, 12), 4),  # siciliana, barcarolle
    Movement(4, 3, (0.4, 1.5), (3, 6), 2),
    Movement(3, 3, (0.45, 1.4), (3, 6), 1.5),
)
# Preludes, fugues and dances keep one texture, and a stricter time.
BAROQUE_SHARE = 0.2
BAROQUE = (
    Movement(4, 2, (0.42, 1.25), (4, 4, 4, 4, 4, 4, 6, 8), 12),
    Movement(2, 2, (0.5, 1.3), (4, 4, 2), 3),
    Movement(3, 2, (0.3, 1.0), (4, 4, 2), 4),
    Movement(2, 3, (0.45, 1.4), (6, 6, 3), 1.5),
    Movement(4, 3, (0.4, 1.1), (3, 3, 6), 1),
    Movement(3, 3, (0.45, 1.2), (3, 6), 0.5),
)
TEXTURES = {
    "tune": 9,
    "runs": 4,
    "runs below": 1.5,
    "counterpoint": 2,
    "chords": 2,
    "unison": 1,
    "figure": 2,
    "waves": 2,
    "octaves": 1,
}


def _phrase(manner: Manner, chords: Chords, texture: str, stock: list[Rhythm]) -> list[Tone]:
    rng, centre = manner.rng, manner.rng.randint(68, 80)
    run, plain = voices.even(manner, manner.unit), voices.even(manner, rng.choice([1, 1 / manner.division]))
    runs = [rng.choice([run, run, run, run[1:]]), run, rng.choice([run, *stock])]
    ideas = rng.choices(stock, k=3)
    if texture == "figure":
        return [
            *voices.figuration(manner, chords),
            *rng.choice([parts.bass_line, parts.punctuating, lambda *_: ()])(manner, chords),
        ]
    if texture == "counterpoint":
        tones, centres = [], rng.choice([(72, 50), (74, 62, 48), (74, 62, 48), (75, 66, 57, 46)])
        for entry, home in enumerate(rng.sample(centres, len(centres))):
            own = rng.choices([*stock, run, plain, plain], k=3)
            line = voices.voice(manner, chords, own, home, bass=home == centres[-1])
            enters = chords[0].start + (entry * manner.beats * rng.choice([1, 2]) if chords[0].start == 0 else 0)
            tones += [replace(tone, melody=home == centres[0]) for tone in line if tone.start >= enters]
        return tones
    line = voices.voice(
        manner, chords, runs if texture == "runs" or (texture == "unison" and rng.random() < 0.4) else ideas, centre
    )
    if texture == "unison":
        return line + [Tone(t.start, t.end, t.pitch - drop) for drop in rng.choice([(), (12,), (12, 24)]) for t in line]
    if texture == "chords":
        return [*line, *voices.thickened(line, chords, rng.choice([1, 2, 3]), rng.choice([0, 0.5]), manner.low + 6)]
    doubling = rng.random()
    if doubling < 0.3 and texture != "runs":
        line += list(voices.thickened(line, chords, rng.choice([1, 1, 2]), 0.3, None))
    elif doubling < 0.4:
        line += [Tone(tone.start, tone.end, tone.pitch - 12) for tone in line]
    if texture in ("waves", "octaves"):
        return line + list((voices.waves if texture == "waves" else voices.octaves)(manner, chords))
    if texture == "runs below":
        return line + voices.voice(manner, chords, runs, manner.low + 8, bass=True)
    if rng.random() < 0.15:
        return line + voices.voice(manner, chords, [plain, plain, ideas[0]], manner.low + 8, bass=True)
    return line + voices.accompaniment(manner, chords)


def _harmonies(rng: Random, count: int, period: float) -> Chords:
    """Quick movements hold their harmonies for more beats."""
    chords = harmony.tonal(rng, count, hymn=False)
    if period * count < rng.uniform(0.4, 1.6):
        return [replace(chord, start=2 * chord.start, end=2 * chord.end) for chord in chords]
    return chords


def compose(rng: Random) -> Piece:
    baroque = rng.random() < BAROQUE_SHARE
    kinds = BAROQUE if baroque else MOVEMENTS
    movement = rng.choices(kinds, [each.weight for each in kinds])[0]
    count, period = movement.count, math.exp(rng.uniform(*map(math.log, movement.periods)))
    runs = [n for n in movement.runs if period / n > 0.062] or [movement.division]
    chords, run = _harmonies(rng, count, period), rng.choice(runs)
    manner = Manner(rng, count, movement.division, 1 / run, 40, 52)
    written = replace(manner, unit=1 / run if movement.division == 3 or run % 3 else 1.5 / run)
    busy = min(rng.uniform(0.35, 0.75) + 0.25 * math.log(period / 0.5), 0.92)
    stock = [voices.bar_rhythm(rng, written, busy + rng.uniform(-0.15, 0.15)) for _ in range(rng.choice([2, 4, 7]))]
    lasting = rng.choice(
        ["counterpoint"] * 3 + ["figure"] if baroque else [None] * 9 + ["figure", "tune", "waves", "runs"]
    )
    upbeat = rng.choice([0, 0, 1 / movement.division, 1 / movement.division, 1, 1, 0.25 * (movement.division == 2)])
    ornaments, rows, phrases, now, seed = rng.choice([0, 0.02, 0.06, 0.15]), [], [], 0, 0.0
    while now < min(BEATS / max(period, 0.7) ** 0.5, chords[-1].end - 2 * count):
        end = min(
            now + count * rng.choice([2, 4, 4, 4, 6, 8]) * (1 + (period * count < 1)), chords[-1].end // count * count
        )
        seed = seed if now and rng.random() < 0.35 else rng.random()  # the same seed makes much the same phrase
        own = Random(seed)
        unit = 1 / (own.choice(runs) if own.random() < 0.25 and not lasting else run)
        texture = (
            lasting
            or own.choices(list(TEXTURES), [w * (3 if now == 0 and t == "tune" else 1) for t, w in TEXTURES.items()])[0]
        )
        division = 3 if round(1 / unit) % 3 == 0 else movement.division
        manner = replace(
            manner, rng=own, division=division, unit=unit, low=own.randint(36, 52), middle=own.randint(50, 60)
        )
        passage = voices.within(chords, now, end, movement.division)
        tones = _phrase(manner, passage, texture, stock)
        lead = upbeat if rng.random() < 0.7 else 0
        if rng.random() < (0.1 if lasting in ("counterpoint", "figure", "runs") else 0.6):
            close = end - rng.choice([count, count, count - 1, max(count // 2, 1)])
            tones = [replace(t, end=min(t.end, close + 1)) for t in tones if t.start <= close + 1e-4]
            tones = [replace(t, end=close + min(1, end - close - lead)) if t.start > close - 1e-4 else t for t in tones]
        if top := next((tone.pitch for tone in tones if tone.melody), None):
            steps = own.choice([1, 1, 2]) if upbeat >= 0.5 else 1
            times = np.linspace(now - upbeat, now, steps + 1).tolist()
            tones += [Tone(a, b, top + own.choice([-5, -2, -1, 0, 2]), True) for a, b in pairwise(times) if lead]
        rows += voices.rows(voices.ornamented(rng, tones, period, ornaments), 64 + own.choice([-10, -5, 0, 10, 18]))
        phrases.append(now - lead)
        now = round(end)
    # A bar before the first makes room for the upbeat.
    rows = [(start + count, end + count, *rest) for start, end, *rest in rows if start > -count]
    marks = {"changes": np.array([c.start for c in chords]) + count, "phrases": np.array(phrases) + count}
    return Piece.written(rows, count, period, division=3 if run == 3 else movement.division, strict=baroque, **marks)
