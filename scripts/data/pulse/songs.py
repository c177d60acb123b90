"""Real tunes with made-up accompaniments."""

import math
from random import Random

import numpy as np

from scripts.data.pulse import voices
from scripts.data.pulse.piece import Piece
from scripts.data.textures import harmony
from scripts.data.textures.parts import Chords, Manner, Tone

BEATS = 130  # at most, of a tune


def song(rng: Random, tune: dict) -> Piece:
    """A real tune, over the triads of its key that fit it best."""
    count, ticks, onsets = tune["count"], tune["ticks"], np.array(tune["onset"])
    first = rng.choice([0, rng.randrange(len(onsets) // 2)])
    starts = (onsets - onsets[first] // tune["bar"] * tune["bar"])[first:] / ticks
    kept = slice(first, first + int(np.searchsorted(starts, BEATS)))
    starts, lengths, pitches = (
        starts[: kept.stop - first],
        np.array(tune["dur"][kept]) / ticks,
        np.array(tune["pitch"][kept]),
    )
    period = min(max(60 / (tune.get("bpm") or 90) * ticks / 24 * rng.uniform(0.55, 1.1), 0.25), 2.1)
    key = tune["key_pc"] + 12 * (tune["mode"] == "minor")
    spellings = [harmony.GRAMMAR[name][2 * (key >= 12) :][:2] for name in ("I", "V7", "IV", "ii", "vi", "II7", "iii")]
    span = rng.choice([count, count, 2 if count == 4 else count, 1 if period > 0.5 else count])
    chords: Chords = []
    for start in range(0, math.ceil((starts[-1] + 1) / count) * count, span):
        sounds = np.clip(np.minimum(starts + lengths, start + span) - np.maximum(starts, start), 0, 9)
        heard = np.bincount(pitches % 12, sounds, 12).tolist()
        options = [
            harmony.build(start, start + span, key + root, kind, harmony.PLAIN[kind][0]) for root, kind in spellings
        ]
        fits = [
            sum(heard[tone] for tone in c.tones) / span - 0.03 * n + rng.gauss(0, 0.06) for n, c in enumerate(options)
        ]
        chords.append(harmony.in_key(options[int(np.argmax(fits))], key))
    division, lift = 3 if ticks == 36 else 2, rng.choice([0, 5, 12])
    unit = 1 / division / (2 if period / division > 0.2 else 1)
    tones = [
        Tone(a, a + b, p + lift // 12 * 12, True) for a, b, p in zip(starts, lengths, pitches.tolist(), strict=True)
    ]
    tones += list(voices.thickened(tones, chords, rng.choice([0, 0, 1, 2]), 0.4, None))
    for start in range(0, round(chords[-1].end), bars := count * rng.choice([4, 8, 32])):
        manner = Manner(rng, count, division, unit, rng.randint(36, 44) + lift // 2, rng.randint(48, 53) + lift // 2)
        tones += voices.accompaniment(manner, voices.within(chords, start, start + bars, division))
    marks = {
        "changes": np.array([c.start for c in chords]),
        "phrases": starts[np.array(tune["phrase_start"][kept]) > 0],
    }
    return Piece.written(
        voices.rows(voices.ornamented(rng, tones, period, rng.choice([0, 0, 0.05]))),
        count,
        period,
        division=division,
        **marks,
    )
