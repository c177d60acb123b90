"""Rhythms, lines and accompaniments of classical keyboard music, over a progression. Times are in beats."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np

from scripts.data.textures import harmony, parts
from scripts.data.textures.parts import Chords, Manner, Tone, nearest, onward

ACCOMPANIMENTS = (
    *[[parts.broken]] * 6,
    *[[parts.blocks], [parts.bass_line]] * 3,
    *[[parts.stride], [parts.afterbeats], [parts.punctuating]] * 2,
    [parts.bass_line, parts.afterbeats],
    [parts.rippling],
)


Rhythm = list[tuple[float, float]]  # starts and ends


def _divided(rng: Random, length: float, division: int, finest: float, busy: float) -> list[float]:
    """The lengths of the notes in a span that starts on a beat or on a part of one."""
    if length < finest * 1.5 or rng.random() > (busy + 0.25 * (length > 1) + 0.2 * (length > 2)):
        return [length]
    if length == 3 or (length == 1 and division == 3):
        shares = rng.choice([(2, 1), (2, 1), (1, 1, 1), (1, 1, 1), (1, 1, 1), (1.5, 0.5, 1), (1, 2), (1, 1, 1)])
    elif round(length / finest) == 3:
        shares = (1, 1, 1)
    else:
        shares = rng.choice([(1, 1)] * 12 + [(3, 1)] * 3 + [(1, 2, 1)]) if length > finest * 2.5 else (1, 1)
    whole = [length * share / sum(shares) for share in shares]
    plain = min(shares) if length != 3 and sum(shares) != 3 else 1
    return [
        each
        for n, (share, part) in enumerate(zip(shares, whole, strict=True))
        for each in (
            _divided(rng, part, division, finest, busy * (1.1 if n else 0.8))
            if share == plain or (length == 3 and share == 2 and rng.random() < 0.4)
            else [part]
        )
    ]


def bar_rhythm(rng: Random, manner: Manner, busy: float) -> Rhythm:
    """With some notes tied to the one before, and some left out."""
    lengths = _divided(rng, manner.beats, manner.division, manner.unit, busy)
    rhythm: Rhythm = []
    ties, rests = rng.choice([0, 0, 0.1, 0.35]), rng.choice([0, 0, 0.1, 0.3])
    for start, end in pairwise(np.cumsum([0, *lengths]).round(6).tolist()):
        if rhythm and start % 1 == 0 and end - start < 1 and rng.random() < ties:
            rhythm[-1] = (rhythm[-1][0], end)
        elif rng.random() > rests * (1 if start % 1 == 0 else 0.3):
            rhythm.append((start, end))
    return rhythm or [(0, 1)]


def even(manner: Manner, unit: float, offset: float = 0) -> Rhythm:
    return [(offset + n * unit, offset + (n + 1) * unit) for n in range(max(round(manner.beats / unit), 1))]


def _contour(rng: Random, rhythm: Rhythm) -> list[int]:
    """A move for each note: 1 is a step of the scale, 2 or more a leap within the chord. Figures repeat and run on."""
    kind, way = rng.random(), rng.choice([-1, 1])
    if kind < 0.2 and len(rhythm) > 5:
        leap, turn = rng.choice([1, 1, 1, 2]), rng.choice([4, 6, 8, 12, 16, 99])
        return [leap * way * (-1) ** (n // turn) for n in range(len(rhythm))]
    moves = rng.choice(
        [(-1, 1, -1, 1, -1, 0, 2, -2), (-1, 1, -1, 1, 2, -2, 3, -3), (-2, 2, -2, 2, 3, -3, 1), (0, 0, 1, -1, 2)]
    )
    in_beat = max(sum(start < 1 for start, _ in rhythm), 2)
    figure = rng.choices(moves, k=in_beat * rng.choice([1, 1, 2]) if kind < 0.65 else len(rhythm))
    return [figure[n % len(figure)] for n in range(len(rhythm))]


def _chord_at(chords: Chords, starts: list[float], time: float) -> harmony.Harmony:
    return chords[max(bisect_right(starts, time + 1e-4) - 1, 0)]


def voice(manner: Manner, chords: Chords, rhythms: list[Rhythm], centre: int, *, bass: bool = False) -> list[Tone]:
    """A voice that takes up its few ideas bar by bar, as in a a b or a b a b."""
    rng, starts = manner.rng, [chord.start for chord in chords]
    ideas = [(rhythm, _contour(rng, rhythm)) for rhythm in rhythms]
    plan, leaning = (
        rng.choice(["0", "001", "0012", "01", "0102", "01012212", "012", "0011"]),
        rng.choice([0.05, 0.15, 0.35]),
    )
    tones, pitch, resolve = [], centre, False
    for number, bar in enumerate(range(round(starts[0]), round(chords[-1].end), manner.beats)):
        rhythm, moves = ideas[int(plan[number % len(plan)]) % len(ideas)]
        turned = -1 if (pitch - centre) * sum(moves) > 25 else 1
        for (start, end), move in zip(rhythm, moves, strict=True):
            chord, way = _chord_at(chords, starts, bar + start), turned if move > 0 else -turned
            way = way if abs(pitch + way - centre) < 15 else 1 if pitch < centre else -1
            for _ in range(1 if resolve else max(abs(move) - 1, abs(move) > 0)):
                pitch = onward(pitch, -1 if resolve else way, chord.scale if abs(move) < 2 or resolve else chord.tones)
            resolve = False
            if bass and abs(chord.start - bar - start) < 1e-4 and rng.random() < 0.8:
                pitch = nearest((pitch + centre) // 2, [chord.bass])
            elif end - start >= 1 or (start % 1 == 0 and (end - start > 0.3 or rng.random() < 0.6)):
                pitch, resolve = nearest(pitch, chord.tones), not bass and rng.random() < leaning
                pitch = onward(pitch, 1, chord.scale) if resolve else pitch
            tones.append(Tone(bar + start, bar + end, pitch, not bass))
    return tones


def thickened(line: list[Tone], chords: Chords, voices: int, shortest: float, bass: int | None) -> Iterator[Tone]:
    starts = [chord.start for chord in chords]
    for tone in line:
        chord, pitch = _chord_at(chords, starts, tone.start), tone.pitch
        if tone.end - tone.start >= shortest or tone.start % 1 == 0:
            for _ in range(voices):
                yield Tone(tone.start, tone.end, pitch := parts.below(pitch - 3, chord.tones))
            if bass:
                yield from parts.strike(tone.start, tone.end, [parts.above(bass - n, [chord.bass]) for n in (0, 12)])


def figuration(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """One pattern of chord tones over and over, as in a prelude or a study, perhaps in both hands."""
    rng, starts = manner.rng, [chord.start for chord in chords]
    length = max(round(rng.choice([1, 1, 2 if manner.beats != 3 else 3, manner.beats]) / manner.unit), 2)
    arch = [min(n, length - n) % 11 for n in range(length)]
    rungs = rng.choice(
        [arch, [max(arch) - n for n in arch], [n % 8 for n in range(length)], rng.choices(range(6), k=length)]
    )
    floor, doubled, top = rng.randint(45, 66), rng.choice([0, 0, 0, 1, 3]), rng.random() < 0.3
    for n in range(round((chords[-1].end - starts[0]) / manner.unit)):
        start = starts[0] + n * manner.unit
        chord = _chord_at(chords, starts, start)
        ladder = [parts.above(floor, [chord.bass])]
        while len(ladder) <= rungs[n % length] + doubled:
            ladder.append(parts.above(ladder[-1] + 1, chord.tones))
        yield from parts.strike(start, start + manner.unit, {ladder[rungs[n % length]], ladder[-1]})
        if top and n % length == 0:
            yield Tone(start, start + length * manner.unit, parts.above(floor + 16, chord.tones), True)


def waves(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Wide arpeggios from a deep bass, which may divide the beat otherwise than the tune does."""
    rng, starts = manner.rng, [chord.start for chord in chords]
    span = rng.choice([1, 2 if manner.beats != 3 else 3, manner.beats])
    count = max(round(span * rng.choice([1 / manner.unit] * 3 + [manner.division, 3])), 3) + (rng.random() < 0.08)
    falls, deep = rng.random() < 0.7, rng.randint(28, 42)
    for first in range(round(starts[0]), round(chords[-1].end), span):
        chord = _chord_at(chords, starts, first)
        ladder = [parts.above(deep, [chord.bass])]
        for n in range(count):
            ladder.append(parts.above(ladder[-1] + max(7 - 2 * n, 2), chord.tones))
            rung = min(n, count - n) if falls else n
            yield Tone(first + span * n / count, first + span * (n + 1) / count, ladder[rung % 14])


def octaves(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Full chords in both hands: hammered, in turn, or as a tremolo."""
    rng = manner.rng
    unit, turns = rng.choice([manner.unit, 1 / manner.division]), rng.choice([0, 2, 2, manner.division])
    for chord in chords:
        bass, floor = parts.above(manner.low - 8, [chord.bass]), manner.middle + rng.choice([0, 5, 12])
        for n, start in enumerate(parts.grid(chord, unit)):
            low = [bass, bass + 12] if (n % turns if turns else start % 1) == 0 else []
            yield from parts.strike(start, start + unit, low if low and turns else low + parts.close(chord, floor))


def accompaniment(manner: Manner, chords: Chords) -> list[Tone]:
    """A figure of the usual kinds, or one bar's rhythm of bass and chords that comes again and again."""
    rng, starts = manner.rng, [chord.start for chord in chords]
    if rng.random() < 0.72:
        return [tone for part in rng.choice(ACCOMPANIMENTS) for tone in part(manner, chords)]
    step, tones = rng.choice([1, 1 / manner.division]), []
    shapes = [bar_rhythm(rng, manner, rng.uniform(0.3, 0.8)), even(manner, step)[1:], even(manner, step, step / 2)]
    rhythm, voices, under = rng.choices(shapes, [6, 2, 0.7])[0], rng.choice([1, 2, 3, 3]), rng.random() < 0.6
    for bar in range(round(starts[0]), round(chords[-1].end), manner.beats):
        for start, end in rhythm:
            chord = _chord_at(chords, starts, bar + start)
            tones += parts.strike(bar + start, bar + end, parts.close(chord, manner.middle - 2)[:voices])
    return tones + [Tone(c.start, c.end, parts.above(manner.low - 5, [c.bass])) for c in chords if under]


def ornamented(rng: Random, tones: list[Tone], period: float, share: float) -> Iterator[Tone]:
    """Trills, turns and grace notes, which take their speed from the fingers and not from the beat."""
    for tone in tones:
        quick, start = rng.uniform(0.055, 0.1) / period, tone.start
        if tone.melody and tone.end - start > 3 * quick and rng.random() < share:
            count = rng.choice([1, 1, 2, 3, 4, int((tone.end - start) / quick) - 1])
            start -= count * quick * (count < 4 and rng.random() < 0.5)
            for n in range(min(count, int((tone.end - start) / quick) - 1), 0, -1):
                yield Tone(start, start := start + quick, tone.pitch + 2 * (n % 2), True)
        yield Tone(start, tone.end, tone.pitch, tone.melody)


def within(chords: Chords, start: float, end: float, division: int) -> Chords:
    """Changes in the middle of a compound beat are moved to its last third."""

    def moved(time: float) -> float:
        return min(max(time + (time % 1 == 0.5) * (division == 3) / 6, start), end)

    return [replace(c, start=moved(c.start), end=moved(c.end)) for c in chords if c.start < end and c.end > start]


def rows(tones: Iterator[Tone], loudness: float = 64) -> list[tuple]:
    return [(t.start, t.end, min(max(t.pitch, 21), 108), loudness, t.melody) for t in tones if t.end > t.start]
