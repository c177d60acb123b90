"""Melodies and accompaniments over a progression. Times are in beats."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from scripts.data.textures.harmony import Harmony

Chords = list[Harmony]


@dataclass(slots=True)
class Tone:
    start: float
    end: float
    pitch: int
    melody: bool = False


@dataclass(frozen=True)
class Manner:
    """What the parts of one passage share."""

    rng: Random
    beats: int  # in a bar
    division: int  # of a beat: 2 or 3
    unit: float  # the quickest note that the tempo allows in a figure
    low: int  # the bass lies in the octave above this
    middle: int  # chords lie above this


def above(pitch: int, classes: Iterable[int]) -> int:
    return min(pitch + (each - pitch) % 12 for each in classes)


def below(pitch: int, classes: Iterable[int]) -> int:
    return max(pitch - (pitch - each) % 12 for each in classes)


def nearest(pitch: int, classes: Iterable[int]) -> int:
    return min((pitch + (each - pitch + 6) % 12 - 6 for each in classes), key=lambda other: abs(other - pitch))


def onward(pitch: int, direction: int, classes: Iterable[int]) -> int:
    return above(pitch + 1, classes) if direction > 0 else below(pitch - 1, classes)


def close(chord: Harmony, floor: int) -> list[int]:
    return sorted(above(floor, [tone]) for tone in chord.tones)


def grid(chord: Harmony, unit: float) -> list[float]:
    return [chord.start + n * unit for n in range(max(int((chord.end - chord.start) / unit + 1e-6), 1))]


def strike(start: float, end: float, pitches: Iterable[int]) -> list[Tone]:
    return [Tone(start, end, pitch) for pitch in pitches]


RHYTHMS = {
    2: [
        (1,),
        (1,),
        (2,),
        (0.5, 0.5),
        (0.5, 0.5),
        (0.75, 0.25),
        (1.5, 0.5),
        (0.5, 0.25, 0.25),
        (0.5, 1, 0.5),
        (0.25,) * 4,
    ],
    3: [(1,), (2,), (2 / 3, 1 / 3), (2 / 3, 1 / 3), (1 / 3,) * 3, (1 / 3,) * 3, (0.5, 1 / 6, 1 / 3)],
}


def melody(manner: Manner, chords: Chords, centre: int, *, jazz: bool = False, rests: float = 0.07) -> list[Tone]:
    """Chord tones joined by passing and neighbouring notes, with runs, appoggiaturas, trills and doublings."""
    rng, starts, end = manner.rng, [chord.start for chord in chords], chords[-1].end
    run = (manner.unit,) * round(1 / manner.unit)
    cells = rng.sample(RHYTHMS[manner.division], 3) + [run] * rng.choice([0, 0, 1, 3, 20])
    leaps, leaning, doubling = (
        rng.choice([0.1, 0.25, 0.4, 0.9]),
        rng.choice([0, 0.15, 0.35]),
        rng.choice("----36cccc8" if jazz else "----36c8"),
    )
    now, pitch, direction, resolve, tones = starts[0], centre, 1, False, []
    # A bar that starts from the same seed has the same rhythm and much the same shape: a motif.
    motifs, bar = [rng.random() for _ in range(rng.choice([1, 2, 3, 50]))], -1
    while now < end - 1e-6:
        if bar != (bar := int((now + 1e-6) // manner.beats)):
            rng = Random(manner.rng.choice(motifs) if manner.rng.random() < 0.8 else manner.rng.random())
        if rests and rng.random() < rests:
            now, resolve = now + rng.choice([1, 1, 1, 2, 4]), False
            continue
        for n, length in enumerate(rng.choice(cells)):
            chord = chords[bisect_right(starts, now + 1e-6) - 1]
            stable = chord.tones if jazz else chord.tones[:4]
            if abs(pitch - centre) > 8 and not resolve:
                direction = 1 if pitch < centre else -1
            elif rng.random() < (0.15 if length < 0.3 else 0.35) and not resolve:
                direction = -direction
            stepped, strong = onward(pitch, direction, chord.scale), n == 0 or length >= 1
            if resolve or (strong and stepped % 12 in stable):
                pitch, resolve = stepped if stepped % 12 in stable else nearest(pitch, stable), False
            elif strong and length <= 1 and rng.random() < leaning:
                direction, target = rng.choice([-1, -1, 1]), nearest(stepped, stable)
                pitch = target - 1 if direction > 0 and rng.random() < 0.6 else onward(target, -direction, chord.scale)
                resolve = True
            elif (strong and (length > 0.3 or rng.random() < 0.5)) or (pitch % 12 in stable and rng.random() < leaps):
                pitch = onward(pitch + direction * rng.choice([-1, 0, 0, 0, 0, 3, 6]), direction, stable)
            else:
                pitch = pitch + direction if rng.random() < (0.2 if jazz else 0.04) else stepped
            until = min(now + length, end, chord.end + 0.5)
            if length >= 1 and not jazz and rng.random() < 0.04:
                shake, count = (onward(pitch, 1, chord.scale), pitch), 2 * rng.choice([2, round(length / manner.unit)])
                times = [now + k * manner.unit / 2 for k in range(count)] + [until]
                tones += [Tone(a, b, shake[k % 2], True) for k, (a, b) in enumerate(pairwise(times)) if a < b]
            elif now < until and not (n == 0 and length < 0.6 and rng.random() < rests):
                tones.append(Tone(now, until, pitch, True))
                tones += strike(now, until, _under(pitch, chord, doubling if length > 0.26 else "-", strong))
            now += length
    return tones


def _under(pitch: int, chord: Harmony, doubling: str, strong: bool) -> list[int]:
    if doubling == "c" and strong:
        ladder = [below(pitch - 3, chord.tones)]
        while len(ladder) < (2 if len(chord.tones) < 5 else 3):
            ladder.append(below(ladder[-1] - 2, chord.tones))
        return ladder
    if doubling in "36":
        return [below(pitch - (3 if doubling == "3" else 8), chord.tones if pitch % 12 in chord.tones else chord.scale)]
    return [pitch - 12] if doubling == "8" else []


def blocks(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Chords held or repeated, over a bass that may be held."""
    rng = manner.rng
    unit, held_bass, short = rng.choice([8, 8, 2, 1, 1 / manner.division]), rng.random() < 0.5, rng.choice([1, 1, 0.5])
    for chord in chords:
        bass = above(manner.low, [chord.bass])
        upper = [pitch for pitch in close(chord, max(manner.middle, bass + 1)) if pitch % 12 != chord.bass or held_bass]
        for start in grid(chord, unit):
            end = start + (min(start + unit, chord.end) - start) * short
            yield from strike(start, end, upper if held_bass else [bass, *upper])
        if held_bass:
            yield Tone(chord.start, chord.end, bass)


FIGURES = [(0, 2, 1, 2)] * 4 + [
    (0, 1, 2, 1),
    (0, 1, 2, 3),
    (0, 2),
    (0, 2, 3, 2),
    (0, 2, 3, 4),
    (0, 1, 2, 3, 4, 3, 2, 1),
]
TRIPLE_FIGURES = [(0, 1, 2), (0, 1, 2), (0, 2, 1), (0, 2, 1, 2, 1, 2), (0, 1, 2, 3, 2, 1), (0, 2, 3, 4, 3, 2)]


def broken(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Alberti basses and arpeggios."""
    rng = manner.rng
    figure = rng.choice(FIGURES if manner.division == 2 else TRIPLE_FIGURES)
    unit, legato = rng.choice([manner.unit, 1 / manner.division]), rng.choice([0, 0, 0, 1, 2])
    for chord in chords:
        ladder, tones = [above(manner.low + 5 * (max(figure) < 3), [chord.bass])], chord.tones
        if len(tones) > 3 and max(figure) < 3:
            spare = next(tones[n] for n in rng.choice([(2, 1), (2, 1), (1, 2)]) if tones[n] != chord.bass)
            tones = tuple(tone for tone in tones[:4] if tone != spare)
        while len(ladder) < 5:
            ladder.append(above(ladder[-1] + 1, tones))
        for n, start in enumerate(grid(chord, unit)):
            rung = figure[n % len(figure)]
            lasts = len(figure) - n % len(figure) if legato == 2 or (legato and rung == 0) else 1
            yield Tone(start, min(start + lasts * unit, chord.end), ladder[rung])


def stride(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """A bass note, then chords: stride, waltz and march."""
    rng = manner.rng
    unit = rng.choice([1, 1, 1 / manner.division])
    period = rng.choice([2, manner.beats]) if unit == 1 and manner.beats != 3 else 3 if unit == 1 else manner.division
    octave, alternates, lasts = rng.random() < 0.3, rng.random() < 0.4, rng.uniform(0.4, 1)
    for chord in chords:
        times = grid(chord, unit)
        for n, start in enumerate(times):
            bass = above(manner.low, [chord.tones[2] if alternates and n // period % 2 else chord.bass])
            pitches = [bass, bass + 12][: 1 + octave] if n % period == 0 else []
            if n % period or len(times) == 1:
                pitches += _voicing(rng, chord, manner.middle)
            yield from strike(start, start + unit * lasts, pitches)


def bass_line(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """One voice: long notes, drummed notes, broken octaves or thirds."""
    rng = manner.rng
    unit, shape = rng.choice([8, 8, 1, 1 / manner.division]), rng.choice(["one", "one", "octave", "rocking", "third"])
    lasts = rng.choice([1, 1, 0.5])
    for chord in chords:
        bass = above(manner.low + 3, [chord.bass])
        for n, start in enumerate(grid(chord, unit)):
            pitches = {
                "octave": [bass - 12, bass],
                "rocking": [bass + 12 * (n % 2)],
                "third": [bass, above(bass + 3, chord.tones)],
            }
            yield from strike(start, start + lasts * (min(start + unit, chord.end) - start), pitches.get(shape, [bass]))


def afterbeats(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """A short bass note or none on the beat, and then the chord's other notes, together or in turn."""
    rng = manner.rng
    unit, period = rng.choice([manner.unit, 1 / manner.division]), rng.choice([1, 1, 2, manner.beats])
    broken, silent, lasts = rng.random() < 0.5, rng.random() < 0.3, rng.choice([1, 1, period / unit])
    for chord in chords:
        upper = close(chord, manner.middle + rng.choice([0, 2]))[: rng.choice([2, 3, 4])]
        for n, start in enumerate(grid(chord, unit)):
            place = n % max(round(period / unit), 2)
            if place:
                yield from strike(start, start + unit, [upper[(place - 1) % len(upper)]] if broken else upper)
            elif not silent or n == 0:
                yield Tone(start, min(start + lasts * unit, chord.end), above(manner.low, [chord.bass]))


def punctuating(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """One short chord or octave at each change, and then a rest."""
    rng = manner.rng
    thick = rng.random() < 0.6
    for chord in chords:
        bass = above(manner.low + 3 * thick, [chord.bass])
        pitches = {bass, *close(chord, bass + 1)[: rng.choice([1, 2, 3])]} if thick else {bass, bass + 12}
        yield from strike(chord.start, min(chord.start + rng.choice([0.4, 0.9]), chord.end), sorted(pitches))


def inner_voice(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Counterpoint in the middle of the keyboard."""
    return (Tone(tone.start, tone.end, tone.pitch) for tone in melody(manner, chords, manner.middle + 7) if tone.melody)


def running(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """A second melody in the left hand, which starts each chord on its bass."""
    changes = {round(chord.start, 3): chord for chord in chords}
    for tone in melody(manner, chords, manner.low + 9, rests=0.02):
        if tone.melody:
            chord = changes.get(round(tone.start, 3))
            yield Tone(tone.start, tone.end, nearest(tone.pitch, [chord.bass]) if chord else tone.pitch)


def walking(manner: Manner, chords: Chords) -> Iterator[Tone]:
    rng, pitch = manner.rng, manner.low
    unit = rng.choice([1, 1, 1, 2])
    for chord, after in zip(chords, [*chords[1:], chords[0]], strict=True):
        times = grid(chord, unit)
        for n, start in enumerate(times):
            direction = 1 if pitch < manner.low + rng.randint(-4, 8) else -1
            if n == 0:
                pitch = nearest(
                    pitch + 2 * direction, [chord.bass if rng.random() < 0.9 else rng.choice(chord.tones[:3])]
                )
            elif n == len(times) - 1 and unit == 1 and rng.random() < 0.6:
                pitch = nearest(pitch, [after.bass]) + rng.choice([-1, -1, 1, 1, 2, -5])
            else:
                pitch = onward(pitch, direction, chord.scale if unit == 1 and rng.random() < 0.4 else chord.tones[:3])
            yield Tone(start, min(start + unit, chord.end), pitch)


def _voicing(rng: Random, chord: Harmony, floor: int) -> list[int]:
    """Close position. Richer chords leave out the root, and often the fifth, as jazz pianists do."""
    tones = list(chord.tones)
    if len(tones) > 4 and (tones[2] - chord.root) % 12 == 7 and (len(tones) > 5 or rng.random() < 0.4):
        del tones[2]
    if len(chord.tones) > 4 or (len(tones) == 4 and rng.random() < 0.5):
        del tones[0]
    return sorted(above(floor, [tone]) for tone in tones)


def comping(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Rootless voicings, off the beat and ahead of it."""
    rng, late = manner.rng, 1 - 1 / manner.division
    for chord in chords:
        pitches = _voicing(rng, chord, manner.middle + rng.randint(-2, 2))
        hits = rng.choice(
            [(0,), (0,), (0, 1 + late), (late - 1,), (late - 1, 1 + late), (late, 2), (1, 3), (0, 2 + late)]
        )
        times = [chord.start + hit for hit in hits if 0 <= chord.start + hit < chord.end] or [chord.start]
        for start, end in pairwise([*times, max(chord.end - 1 / manner.division, times[-1] + 0.3)]):
            yield from strike(start, rng.choice([end, min(start + 0.4, end)]), pitches)


def spread(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """A ballad: the root with its fifth, seventh or tenth, and the colours above, at once or one after another."""
    rng = manner.rng
    for chord in chords:
        bass, room = above(manner.low, [chord.bass]), (chord.end - chord.start) / 3
        wait = min(rng.choice([0, 0, 0, 1 / manner.division, 1]), room)
        yield Tone(chord.start, chord.end, bass)
        yield Tone(
            chord.start + wait * rng.choice([0, 0.5]), chord.end, above(bass + 6, [rng.choice(chord.tones[1:4])])
        )
        yield from strike(chord.start + wait, chord.end, _voicing(rng, chord, manner.middle + rng.randint(0, 5)))


def rippling(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """The root, then the whole chord swept up the keyboard."""
    rng = manner.rng
    for chord in chords:
        pitch, unit = above(manner.low, [chord.bass]), rng.choice([0.1, 0.17, 0.25, 1 / manner.division])
        for n, start in enumerate(grid(chord, unit)[: rng.randint(4, 11)]):
            yield Tone(start, chord.end if n < 3 else min(start + 3 * unit, chord.end), pitch)
            pitch = above(pitch + (6 if n == 0 else 2), chord.tones[:4] if n < 2 else chord.tones)


def shells(manner: Manner, chords: Chords) -> Iterator[Tone]:
    for chord in chords:
        bass = above(manner.low + 4, [chord.bass])
        guides = [chord.tones[1], chord.tones[min(3, len(chord.tones) - 1)]]
        yield from strike(chord.start, chord.end, [bass, *(above(bass + 3, [tone]) for tone in guides)])


def strums(manner: Manner, chords: Chords) -> Iterator[Tone]:
    rng = manner.rng
    pattern, lag = [True] + [rng.random() < 0.6 for _ in range(2 * manner.division - 1)], rng.uniform(0.008, 0.04)
    for chord in chords:
        strings = [above(40, [chord.bass])]
        while strings[-1] < 63:
            strings.append(above(strings[-1] + (5 if len(strings) == 1 else 2), chord.tones))
        hits = [(n, start) for n, start in enumerate(grid(chord, 1 / manner.division)) if pattern[n % len(pattern)]]
        for (n, start), (_, end) in pairwise([*hits, (0, chord.end)]):
            order = strings[:-5:-1] if n % 2 else strings
            yield from (Tone(start + k * lag, end, pitch) for k, pitch in enumerate(order))


def hymn(manner: Manner, chords: Chords) -> list[Tone]:
    """Four voices with passing notes, neighbours, suspensions and anticipations."""
    rng, homes = manner.rng, (49, 59, 64, 70)
    rows, last = [], list(homes)
    for chord in chords:
        row, missing = (
            [nearest((2 * last[0] + homes[0]) // 3, [chord.bass]), 0, 0, 0],
            set(chord.tones[:4]) - {chord.bass},
        )
        for placed, voice in enumerate([3, *rng.sample([1, 2], 2)]):
            choices = missing if len(missing) >= 3 - placed else chord.tones[:4]
            row[voice] = nearest(round((3 * last[voice] + homes[voice]) / 4 + rng.uniform(-3.5, 3.5)), sorted(choices))
            missing.discard(row[voice] % 12)
        rows.append(last := sorted(row))
    tones, busy = [], rng.choice([0.2, 0.7, 1, 1])
    for voice in range(4):
        line: list[Tone] = []
        for n, chord in enumerate(chords):
            pitch, target, start = rows[n][voice], rows[min(n + 1, len(rows) - 1)][voice], chord.start
            half, luck = (start + chord.end) / 2, rng.random() / busy * (2.5 if voice == 3 else 1)
            fall = line[-1].pitch - pitch if line else 0
            if chord.end - start < 1:
                line.append(Tone(start, chord.end, pitch))
            elif 0 < fall <= 2 and luck < (0.25 if voice else 0.08):
                if rng.random() < 0.7 and voice:
                    line[-1].end = half
                else:
                    line.append(Tone(start, half, line[-1].pitch))
                line.append(Tone(half, chord.end, pitch))
            elif luck < {0: 0.1, 3: 0.75, 4: 0.75}.get(abs(target - pitch), 0.12):
                direction = target - pitch or rng.choice([-1, -1, 1])
                between = onward(pitch, direction, chord.scale if abs(direction) < 5 else chord.tones)
                line += [Tone(start, half, pitch), Tone(half, chord.end, between)]
            else:
                line.append(Tone(start, chord.end, pitch))
        tones += [Tone(tone.start, tone.end, tone.pitch, voice == 3) for tone in line]
    return tones


def exercise(manner: Manner, chords: Chords) -> Iterator[Tone]:
    """Each chord alone, in close or open position, struck or rolled. No chord is a cluster or a glissando."""
    rng = manner.rng
    lag, lasts = rng.choice([0] * 7 + [0.03, 0.08, 0.2, 0.5]), min(rng.uniform(0.6, 1.4), 1)
    held: list[Tone] = []
    for chord in chords:
        if (
            held and held[0].pitch % 12 == chord.root and chord.type != "NC" and rng.random() < 0.7
        ):  # fingers stay on the notes that are kept
            kept = [tone for tone in held if tone.pitch % 12 in chord.tones]
            if new := set(chord.tones) - {tone.pitch % 12 for tone in kept}:
                for tone in kept:
                    tone.end = chord.start + lasts * (chord.end - chord.start)
                added = strike(chord.start, kept[0].end, [above(held[-1].pitch - 6, [tone]) for tone in sorted(new)])
                held = kept + added
                yield from added
                continue
        held = []
        end = chord.start + lasts * (chord.end - chord.start)
        bass = above(rng.choice([36, 43, 48, 55, 60]), [chord.bass])
        if chord.type == "NC":
            keys = rng.choice([range(12), (0, 2, 4, 5, 7, 9, 11)])
            pitches = [
                pitch for pitch in range(bass, min(bass + rng.choice([9, 14, 30, 60]), 109)) if pitch % 12 in keys
            ]
            if len(pitches) > 12 and rng.random() < 0.6:
                times = [chord.start + (end - chord.start) * n / len(pitches) for n in range(len(pitches) + 1)]
                yield from (
                    Tone(*span, pitch)
                    for span, pitch in zip(pairwise(times), pitches[:: rng.choice([1, -1])], strict=True)
                )
            else:
                yield from strike(chord.start, end, pitches)
            continue
        upper = close(chord, bass + rng.choice([1, 1, 7, 12, rng.randint(3, 19)]))
        if rng.random() < 0.6:
            upper = [pitch for pitch in upper if pitch % 12 != chord.bass]
        if chord.type in ("7", "min7") and chord.bass == chord.root and rng.random() < 0.2:
            upper = [pitch for pitch in upper if pitch % 12 != chord.tones[2]]
        step = min(lag, (end - chord.start) / 7)
        held = [Tone(chord.start + n * step, end, pitch) for n, pitch in enumerate([bass, *upper])]
        yield from held


Part = Callable[[Manner, Chords], Iterable[Tone]]
