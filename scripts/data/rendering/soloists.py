"""One line of melody: sung or blown by a model that glides between notes, or played from samples."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from scripts.data.rendering import scenes
from scripts.data.rendering.instruments import Instrument
from scripts.data.rendering.scenes import RATE, pick, unit
from scripts.data.rendering.scores import Random

STEP = 16  # samples to a step of the control curves: a millisecond
HUM = partial(scenes.hum, late=0)  # switched on later, it could not be told from a bass note
KINDS = {"voice": 0.4, "wind": 0.27, "held": 0.17, "guitar": 0.04, "piano": 0.03, "bass": 0.03, "nothing": 0.06}


def line(rng: Random, tune: dict, seconds: float, centre: float) -> np.ndarray:
    """Onset, end, pitch and velocity, at any tempo, with breaths."""
    first = rng.integers(max(len(tune["pitch"]) - 30, 1))
    ticks, pitches = np.diff(tune["onset"][first:][:100]), np.array(tune["pitch"][first:][:100], float)[:-1]
    lengths = ticks / max(np.median(ticks), 1) * np.exp(rng.uniform(np.log(0.14), np.log(0.75)))
    lengths = np.clip(lengths * rng.lognormal(0, 0.1, len(ticks)), 0.09, 2.0)
    rests = np.where(rng.random(len(ticks)) < 0.12, rng.uniform(0.1, 0.7, len(ticks)), 0)
    onsets = rng.uniform(0.05, 0.6) + np.cumsum(lengths + rests) - lengths - rests
    pitches += round(centre - pitches.mean())
    notes = np.stack([onsets, onsets + lengths, pitches, np.clip(rng.normal(85, 9, len(ticks)), 40, 120)], 1)
    return notes[(onsets < seconds - 0.3) & (pitches >= 28) & (pitches <= 95)]


def _wander(rng: Random, count: int, milliseconds: float) -> np.ndarray:
    knots = rng.normal(size=int(count / milliseconds) + 3)
    return ndimage.uniform_filter1d(np.interp(np.arange(count) / milliseconds, np.arange(len(knots)), knots), 9)


def _curves(rng: Random, notes: np.ndarray, steps: int, voice: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pitch, amplitude and hiss for each millisecond."""
    t = np.arange(steps)
    pitch, level, hiss = np.full(steps, notes[0, 2]), np.zeros(steps), np.zeros(steps)
    glide = rng.uniform(8, 36) if voice else rng.uniform(1, 7)
    depth, speed = rng.uniform(0, 0.9 if voice else 0.35) * (rng.random() < 0.7), rng.uniform(4.5, 7) / 1000
    detached, bends, dips = rng.uniform(0.15, 0.75), np.zeros(steps), np.ones(steps)
    unbroken = rng.choice([0, 0, 0.5, 1])  # how much vibrato a note has from its start
    for n, (onset, end, key, velocity) in enumerate(notes * [1000, 1000, 1, 1]):
        age, joined = t[int(onset) : int(end)] - onset, n > 0 and onset - notes[n - 1, 1] * 1000 < 1
        span = slice(int(onset), int(onset) + len(age))
        swell = rng.normal(-1, 3) * age / max(end - onset, 300) + (velocity - 85) / 4
        level[span] = 10 ** (swell / 20)
        bends[span] = depth * np.clip(age / rng.uniform(80, 500), unbroken, 1) * np.sin(2 * np.pi * speed * t[span])
        fresh, room = not joined or rng.random() < detached, 450 * (notes[n - 1, 1] - notes[n - 1, 0]) if n else 0
        gap = min(rng.uniform(15, 130 if voice else 70), room) if joined else rng.uniform(10, 100)
        before = slice(max(int(onset - gap), 0), int(onset))
        if fresh:
            level[before], hiss[before] = 0, rng.uniform(0, 0.6 if voice else 0.1) ** 2
            rough = not joined and rng.random() < 0.5  # a creak or a scrape, before there is any pitch
            start = rng.uniform(0.1, 0.8 if voice else 0.25) * rough
            if rough:
                level[before] = np.linspace(start / 3, start, len(level[before]))
                bends[before] = 4 * _wander(rng, len(level[before]), 5)
            level[span] *= 1 - (1 - start) * np.exp(-(age + 2) / rng.uniform(4, 45 if joined or voice else 130))
            scoop = (rng.normal(-0.7, 1.2) if voice else rng.normal(-0.05, 0.25)) * rng.choice([0.2, 1, 1])
            bends[span] += scoop * np.exp(-age / rng.uniform(15, 100))
        elif voice and rng.random() < (0.7 if round(key - notes[n - 1, 2]) == 0 else 0.35):  # a voiced consonant
            arch = np.hanning(len(level[before]) + 2)[1:-1] ** 0.5
            level[before] *= 1 - arch * rng.uniform(0.4, 0.9)
            bends[before] -= arch * rng.uniform(0, 2.5)
        elif round(key - notes[n - 1, 2]) == 0 or rng.random() < 0.5:
            dip = np.exp(-(((t - onset + (25 if voice else 10)) / rng.uniform(15, 45)) ** 2))
            dips *= 1 - dip * rng.uniform(0.45, 0.9)
            bends -= dip * rng.uniform(0, 1.3 if voice else 0.1)
        if voice and rng.random() < 0.45:
            bends[span] += rng.normal(-1.1, 1.3) * np.exp((age - end + onset) / rng.uniform(15, 60))
        if voice and len(age) > 300 and rng.random() < 0.3:  # the vowel changes
            dip = np.exp(-(((age - rng.uniform(120, len(age) - 120)) / rng.uniform(20, 50)) ** 2))
            level[span] *= 1 - dip * rng.uniform(0.1, 0.45)
            bends[span] -= dip * rng.uniform(0, 0.6)
        pitch[max(int(onset - (gap if fresh else 0)), 0) :] = key
    smooth = ndimage.gaussian_filter1d(pitch, glide)
    pitch = smooth + rng.uniform(0, 0.5) * (smooth - ndimage.gaussian_filter1d(pitch, 2.5 * glide))  # overshoot
    unsteady = rng.uniform(0.05, 0.22) if voice else rng.uniform(0.01, 0.06)
    pitch += ndimage.uniform_filter1d(bends, 9) + unsteady * (_wander(rng, steps, 150) + 0.5 * _wander(rng, steps, 25))
    level *= dips * 10 ** (rng.uniform(0.3, 2.2) * (_wander(rng, steps, 130) + 0.4 * _wander(rng, steps, 30)) / 20)
    return pitch, signal.lfilter([0.15], [1, -0.85], level), hiss


def glided(rng: Random, notes: np.ndarray, count: int, voice: bool) -> np.ndarray:
    """Harmonics under resonances that move if it is a voice."""
    steps = count // STEP
    pitch, level, hiss = _curves(rng, notes, steps, voice)
    hz, fine = 440 * 2 ** ((pitch - 69) / 12), np.arange(count) / STEP
    phase = np.cumsum(np.interp(fine, np.arange(steps), hz)) / RATE
    formants = [
        centre * np.exp(rng.normal(0, 0.25) + 0.25 * voice * _wander(rng, steps, 220)) for centre in (550, 1400, 2700)
    ]
    turn = np.exp(2j * np.pi * phase).astype(np.complex64)
    out, harmonic, slope, even = np.zeros(count, np.float32), turn, rng.uniform(0.5, 1.8), rng.choice([1, 1, 1, 0.15])
    for n in range(1, min(int(3800 / hz.min()), 20) + 1):
        gain = 0.3 + sum(2 / (1 + ((n * hz - centre) / (50 + 0.1 * centre)) ** 2) for centre in formants)
        gain *= level * (n * hz < 7000) / n**slope * (1 if n % 2 or voice else even)
        out += harmonic.imag * gain.astype(np.float32).repeat(STEP)
        harmonic = harmonic * turn
    breath = (hiss + level * 10 ** (rng.uniform(-40, -14) / 20)).repeat(STEP)
    return unit(out) + breath * rng.standard_normal(count)


class Soloists:
    """Makes recordings of the melodies under `train`."""

    def __init__(self, train: Path, orchestra: dict[str, list[Instrument]], share: slice = slice(0, None, 2)) -> None:
        self.orchestra = orchestra
        books = sorted(train.glob("melodies/*.jsonl"))
        self.tunes = [json.loads(text) for path in books for text in path.read_text().splitlines()[share]]

    def record(self, rng: Random, seconds: float, kind: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Samples, and notes whose pitch is fractional, as it was sounded."""
        count, kind, notes = int(seconds * RATE), kind or pick(rng, KINDS), np.zeros((0, 4))
        centre = rng.uniform(
            *{"voice": (46, 72), "bass": (34, 46), "wind": (34, 84), "guitar": (50, 72)}.get(kind, (46, 80))
        )
        while kind != "nothing" and not len(notes):
            notes = line(rng, pick(rng, self.tunes), seconds, centre)
        tuning = rng.normal(0, 0.15)
        if kind == "nothing":
            dry = pick(rng, [HUM, HUM, scenes.applause, scenes.noise])(rng, count)
        elif kind in ("voice", "wind"):
            notes[:, 2] += tuning + rng.normal(0, 0.18 if kind == "voice" else 0.07, len(notes))
            dry = glided(rng, notes, count, kind == "voice")
        else:
            notes[:, 1] -= rng.uniform(0.02, 0.07, len(notes))
            dry = scenes.sound(rng, pick(rng, self.orchestra[kind]), notes, count, 100 * tuning, release=0.015)
            notes[:, 2] += tuning
        mix = unit(scenes.room(rng, dry.astype(np.float32), wet=(-32, -3)))
        mix += scenes.noise(rng, count) * 10 ** (rng.uniform(-60, -22) / 20)
        if rng.random() < 0.2:
            mix += HUM(rng, count) * 10 ** (rng.uniform(-50, -22) / 20)
        return (mix * 10 ** (rng.uniform(-48, -16) / 20)).astype(np.float32), notes
