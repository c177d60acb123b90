"""Known tunes drawn on recorded speech, after the schematics of Schweitzer 2010, figures 3.1 and 3.2.

The tune replaces the F0 that the front end measured. The recording keeps its voicing, timing, loudness and the small
movements that its consonants cause.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from forehear.adapters.speech.frames import FRAME
from scripts.data.speech import Unit

ACCENTS = {"H*L": 0.42, "H*": 0.25, "L*H": 0.25, "L*": 0.08}
NUCLEAR = {"H*L": 0.62, "H*": 0.08, "L*H": 0.24, "L*": 0.06}
FULL_PAUSE = 0.15  # seconds; a boundary with less after it is intermediate


def choose_tones(units: Sequence[Unit], rng: np.random.Generator) -> tuple[dict[int, str], dict[int, str]]:
    """An accent type for the most prominent syllables, and a tone for each boundary, by the units' places."""
    accents, boundaries, first = {}, {}, 0
    for last, unit in enumerate(units):
        pause = units[last + 1].start - unit.end if last + 1 < len(units) else 1.0
        if unit.boundary != 1 and pause < FULL_PAUSE and not _could_end(unit, last - first, rng):
            continue
        weights = {n: np.nan_to_num(units[n].prominence, nan=0.4) for n in range(first, last + 1) if units[n].stressed}
        places = [n for n, weight in weights.items() if weight > rng.uniform(0.45, 0.7)]
        places = [n for n in places if n + 1 not in places] or [max(weights, key=weights.get, default=last)]
        for place in places:
            kinds = NUCLEAR if place == places[-1] else ACCENTS
            accents[place] = str(rng.choice(list(kinds), p=list(kinds.values())))
        high = accents[places[-1]] in ("L*H", "H*") or rng.random() < (0.3 if pause >= FULL_PAUSE else 0.65)
        boundaries[last], first = "LH"[high] + "-%"[pause >= FULL_PAUSE], last + 1
    return accents, boundaries


def _could_end(unit: Unit, place: int, rng: np.random.Generator) -> bool:
    """Some long word-final syllables are made to end a phrase by their tune alone."""
    rhyme = unit.end - unit.nucleus[0]
    return unit.word_final and place >= 2 and rng.random() < min((rhyme - 0.1) * 3, 0.5) + np.nan_to_num(unit.boundary)


def tune(
    units: Sequence[Unit], accents: dict[int, str], boundaries: dict[int, str], count: int, rng: np.random.Generator
) -> np.ndarray:
    """Semitones above the floor of the voice, for `count` frames."""
    points: list[tuple[float, float]] = []
    span, first = rng.uniform(4, 11), 0

    def target(time: float, height: float) -> None:
        points.append((max(time, points[-1][0] + 0.02) if points else time, height))

    for last, tone in boundaries.items():
        start, end, opening = units[first].start, units[last].end, len(points)
        target(start, span * (rng.uniform(0.6, 0.9) if rng.random() < 0.12 else rng.uniform(0.05, 0.35)))
        top, places = span * rng.uniform(0.8, 1.15), [n for n in accents if first <= n <= last]
        for place, following in zip(places, [*places[1:], None], strict=True):
            (onset, offset), kind, before = units[place].nucleus, accents[place], points[-1][1]
            room = (units[following].start if following else end) - onset
            low, length = span * rng.uniform(0, 0.2), min(offset - onset, 0.16)
            if kind[0] == "H":
                plateau = before > 0.6 * top and kind == "H*L" and rng.random() < 0.5
                if not plateau and onset - 0.14 > points[-1][0]:
                    target(onset - rng.uniform(0.08, 0.16), min(before, rng.uniform(0.2, 0.7) * top))
                late = (
                    rng.uniform(-0.3, 0.2)
                    if plateau
                    else rng.uniform(0.1, 0.8)
                    if kind == "H*L"
                    else rng.uniform(0.5, 1.2)
                )
                target(onset + late * length, min(before, top) if plateau else top)
                if kind == "H*L":
                    target(points[-1][0] + min(rng.uniform(0.12, 0.3), 0.6 * room), low)
            else:
                target(onset - 0.12, max(before, 0.35 * span) if kind == "L*" else before)
                target(onset + rng.uniform(0.1, 0.6) * length, low - 0.15 * span)
                if kind == "L*H":
                    target(points[-1][0] + min(rng.uniform(0.13, 0.28), 0.7 * room), top)
            top *= rng.uniform(0.7, 1.05)
        held, (onset, _) = points[-1][1], units[last].nucleus
        target(max(onset, end - rng.uniform(0.15, 0.3)), held)
        if tone[0] == "L":
            target(end, held - rng.uniform(0, 3))
        else:
            target(end - 0.03, held + (rng.uniform(3, 9) if held < 0.4 * span else rng.choice((0, rng.uniform(2, 6)))))
        slope = min(rng.uniform(0.2, 1.5), 3 / (end - start))
        points[opening:] = [(time, height + slope * (end - time)) for time, height in points[opening:]]
        first = last + 1
    return gaussian_filter1d(np.interp(np.arange(count) * FRAME, *np.array(points).T), 2.5)


def redrawn(hz: np.ndarray, semitones: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    voiced = np.flatnonzero(hz)
    real = 12 * np.log2(hz[voiced])
    detail = real - median_filter(real, 17) + 0.15 * (real - median_filter(real, 61))
    out = np.zeros_like(hz)
    out[voiced] = 2 ** ((np.percentile(real, 15) + semitones[voiced] + detail * rng.uniform(0.6, 1)) / 12)
    return out
