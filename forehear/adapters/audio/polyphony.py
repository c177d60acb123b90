"""Polyphonic audio to the keys that a MIDI keyboard would have sent."""

import math
from typing import Any, NamedTuple

import numpy as np

from forehear.adapters.audio.resample import RATE
from forehear.adapters.audio.spectra import HOP, KEYS, LOWEST, Spectra
from forehear.adapters.audio.stage import AudioStage
from forehear.config.transcription import TranscriberSettings
from forehear.jit import Floats, Ints, kernel
from forehear.messages import HeardNote
from forehear.nn.network import Model, Network
from forehear.signals import Audio, KeyDown, KeyUp, Sound
from forehear.stage import Items

DELAY = 0.115  # seconds from the moment that the network describes to the end of its frame
MUSIC = 0.0  # the log odds of music under which no note starts
SURE = 4.0  # and under which it is kept from the chords, since a vowel or a drum can pass for a note at first
FADED = -0.8  # the log odds of sounding under which a note ends
SHORTEST = 3  # frames from an onset to the key's release or its next onset
_STRIDE = 32 * HOP  # samples at a time, which keeps the spectra in the processor's cache


class Outputs(NamedTuple):
    """The network's, with a row for each frame and a column for each key. All but `velocity` are log odds."""

    onset: Floats
    sounding: Floats
    velocity: Floats  # 0..1
    music: Floats  # one value a frame: that an instrument is being played at all

    @classmethod
    def of(cls, rows: Floats) -> "Outputs":
        """From the network's flat rows: three values for each key, and then `music`."""
        onset, sounding, velocity = rows[:, :-1].reshape(-1, KEYS, 3).transpose(2, 0, 1).copy()
        return cls(onset, sounding, velocity, rows[:, -1].copy())


class _Change(NamedTuple):
    t: float
    pitch: int
    velocity: int  # 0 for a release


class Polyphony(AudioStage):
    """Takes `Audio` and gives `HeardNote`, `KeyDown`, `KeyUp` and `Sound`, 125 to 145 ms after the fact."""

    def __init__(self, model: Model, settings: TranscriberSettings, stream: str) -> None:
        super().__init__()
        self._model, self._settings, self._stream = model, settings, stream
        self._threshold = math.log(settings.threshold / (1 - settings.threshold))

    def begin(self) -> None:
        self._spectra, self._network = Spectra(self._settings.tuning), Network(self._model)
        self._frames, self._woken = 0, False
        self._recent = np.full((3, KEYS), -20, np.float32)  # onset odds one and two frames ago, and the last velocity
        self._ages = np.zeros(KEYS, np.int64)  # frames for which each key has been down
        self._doubted: dict[int, HeardNote] = {}  # sounding, but not yet passed on as keys
        self._down: set[int] = set()

    def hear(self, samples: Floats) -> Items:
        out: list[Any] = []
        for first in range(0, len(samples), _STRIDE):
            for known, changes, sure in self._follow(samples[first : first + _STRIDE]):
                out += self._tell(known, changes, sure)
        return out

    def end(self, time: float) -> Items:
        out: list[Any] = []
        last = min(self.time(self._frames * HOP), time)
        for _, changes, sure in self._follow(np.zeros(round(DELAY * RATE) + HOP, np.float32)):
            # Any nearer the end, and the cut itself may pass for a note.
            out += self._tell(time, [change for change in changes if change.velocity and change.t < last - 0.05], sure)
        return out + self._tell(time, [_Change(last, pitch, 0) for pitch in sorted(self._down)], False)

    def warm(self) -> None:
        Polyphony(self._model, self._settings, self._stream).feed(Audio(0.0, np.ones(2 * HOP, np.float32), RATE))

    def _follow(self, samples: Floats) -> list[tuple[float, list[_Change], bool]]:
        """For each frame that these samples complete: its end, the keys that moved, and whether it is surely music."""
        frames = self._spectra.feed(samples)
        if not self._woken:  # the network starts with the first sound, so that the silence before it changes nothing
            silent = next((n for n, frame in enumerate(frames) if frame.any()), len(frames))
            frames, self._frames, self._woken = frames[silent:], self._frames + silent, silent < len(frames)
        if not len(frames):
            return []
        found = np.empty((len(frames) * KEYS, 4))
        onset, sounding, velocity, music = Outputs.of(self._network.run(frames))
        count = _pick(onset, sounding, velocity, music, self._threshold, self._recent, self._ages, found)
        ends = [(self._frames + n + 1) * HOP for n in range(len(frames))]
        changes: list[list[_Change]] = [[] for _ in ends]
        for frame, shift, key, strength in sorted(found[:count].tolist()):
            t = self.time(ends[int(frame)] + round(shift * HOP) - DELAY * RATE)
            changes[int(frame)].append(_Change(t, LOWEST + int(key), int(strength)))
        self._frames += len(frames)
        return list(zip(map(self.time, ends), changes, (music > SURE).tolist(), strict=True))

    def _tell(self, known: float, changes: list[_Change], sure: bool) -> list[Any]:
        out: list[Any] = []
        sounded = bool(self._down)
        for t, pitch, velocity in changes:
            self._doubted.pop(pitch, None)
            if pitch in self._down:
                self._down.remove(pitch)
                out.append(KeyUp(t, known, pitch))
            if velocity:
                self._doubted[pitch] = HeardNote(
                    stream=self._stream, t=t, t_known=known, pitch=pitch, velocity=velocity
                )
                out.append(self._doubted[pitch])
        if sure and self._doubted:
            keys = [KeyDown(note.t, known, note.pitch, note.velocity) for note in self._doubted.values()]
            out += keys if sounded else [Sound(keys[0].t, known, True), *keys]
            self._down.update(self._doubted)
            self._doubted.clear()
        if sounded and not self._down:
            out.append(Sound(changes[-1].t, known, False))
        return out


@kernel
def _pick(
    onset: Floats,
    sounding: Floats,
    velocity: Floats,
    music: Floats,
    threshold: float,
    recent: Floats,
    ages: Ints,
    found: Floats,
) -> int:
    """Fill rows of `found` with frame, frames from there to the change, key and velocity, and give their number."""
    count, last, before, touch = 0, recent[0], recent[1], recent[2]
    for frame in range(len(onset)):
        for key in range(KEYS):
            now, peak, free = onset[frame, key], last[key], ages[key] == 0 or ages[key] >= SHORTEST
            strength, shift = -1.0, -0.5
            if free and peak > threshold and peak > before[key] and peak >= now and music[frame] > MUSIC:
                # The apex of a triangle through the three probabilities, which is the shape that was trained.
                a, b, c = 1 / (1 + math.exp(-before[key])), 1 / (1 + math.exp(-peak)), 1 / (1 + math.exp(-now))
                shift = 0.5 * (c - a) / (b - min(a, c) + 1e-9) - 1
                strength, ages[key] = min(max(127 * touch[key], 1.0), 127.0), 1
            elif ages[key] and free and sounding[frame, key] < FADED:
                strength, ages[key] = 0.0, 0
            elif ages[key]:
                ages[key] += 1
            if strength >= 0:
                found[count, 0], found[count, 1], found[count, 2], found[count, 3] = frame, shift, key, strength
                count += 1
            before[key], last[key], touch[key] = peak, now, velocity[frame, key]
    return count
