"""Notes to the leading voice."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from forehear.jit import Floats
from forehear.nn.network import Model, Network, logistic
from forehear.signals import Control, Doubt, KeyDown, KeyUp, Note, Release
from forehear.stage import INSTANT, Items, Stage

# Seconds.
TOGETHER = 0.03
LEGATO = 0.15  # keys of one line overlap for less than this
HANDS_FORGOTTEN = 8.0  # playing is a single line again after this long without two voices at once
PAUSE = 2.0  # or after this long with no key down

PROVEN = 4  # notes of a single line, after which the next is not kept waiting for others
DROP = 9  # semitones; a note further below the line than this waits anyway, as it may be the left hand coming in
DOUBTFUL_LEAP = 15  # semitones; in fuller playing, half of such leaps are from one voice to another
FEATURES = 24


@dataclass(slots=True)
class _Finger:
    struck: float
    channels: int  # a bit for each that holds the key
    overlapped: float = math.inf  # when the next key went down


class _Part:
    """What the melody, or the accompaniment, has lately been doing."""

    def __init__(self, pitch: float) -> None:
        self.t, self.pitch, self.register, self.velocity = -math.inf, pitch, pitch, 0.0
        self._played: dict[int, float] = {}

    def add(self, key: KeyDown) -> None:
        share = 0.25 if self._played else 1.0
        self.register += share * (key.pitch - self.register)
        self.velocity += share * (key.velocity - self.velocity)
        self.t = self._played[key.pitch] = key.t_known
        self.pitch = key.pitch

    def compare(self, key: KeyDown) -> dict[str, float]:
        now, leap = key.t_known, key.pitch - self.pitch
        return {
            "leap": leap / 12,
            "nearness": 1 / (1 + abs(leap) / 2),
            "register": (key.pitch - self.register) / 12,
            "rest": math.log(min(now - self.t, 10) + 0.05) / 2,
            "loudness": (key.velocity - self.velocity) / 20 if self._played else 0,
            "repetition": math.exp((self._played.get(key.pitch, -math.inf) - now) / 2),
        }


class LeadingVoice(Stage):
    """Passes a single line note for note. In fuller playing a small network judges the top note of each onset."""

    def __init__(self, model: Model) -> None:
        self._network = Network(model)
        self._fingers: dict[int, _Finger] = {}  # by pitch
        self._group: list[KeyDown] = []
        self._sounding: tuple[int, int] | None = None  # the key of the latest event
        self._stopped: dict[tuple[int, int], float] = {}  # keys that stopped while the group was gathered
        self._latest = self._lifted = 0.0
        self._forget()

    def _forget(self) -> None:
        self._melody, self._rest = _Part(72), _Part(55)
        self._two_voices = self._onset = -math.inf
        self._alone, self._confidence = 0, 1.0
        self._slow_sky = self._quick_sky = 0.0

    def feed(self, item: Any) -> Items:
        if type(item) is KeyDown:
            return self._down(item)
        if type(item) is KeyUp:
            return self._up(item)
        if type(item) is Note:
            out = self._decide(item.t_known)
            self._sounding, self._latest = None, max(self._latest, item.t)
            return [*out, item]
        if type(item) is Control and item.action in ("gap", "piece"):
            out = list(self.close(item.t))
            self._fingers.clear()
            self._forget()
            return [*out, item]
        return (item,)

    def expire(self) -> Items:
        return self._decide(self.deadline)

    def close(self, time: float) -> Items:
        return [*self._decide(time), *self._release(time, time)]

    def leads(self, top: KeyDown, features: Floats) -> float:
        """The chance that the top note of an onset is the melody's. Training overrides this to collect examples."""
        return logistic(self._network.step(features).item())

    def warm(self) -> None:
        self._network.warm()

    def _down(self, key: KeyDown) -> Items:
        now, same = key.t_known, self._fingers.get(key.pitch)
        if not self._fingers and now - self._lifted > PAUSE - INSTANT:
            self._forget()
        for pitch, finger in self._fingers.items():
            together = now - finger.struck < TOGETHER - INSTANT
            # Two neighbouring keys at once are a slip or a grace note.
            if (together and abs(pitch - key.pitch) > 2) or now - finger.overlapped > LEGATO + INSTANT:
                self._two_voices, self._alone = now, 0
            if pitch != key.pitch:
                finger.overlapped = min(finger.overlapped, now)
        self._fingers[key.pitch] = _Finger(now, (same.channels if same else 0) | 1 << key.channel)
        if same and now - same.struck < TOGETHER - INSTANT:  # layered channels play each note twice
            return ()
        self._stopped.pop((key.pitch, key.channel), None)
        self._group.append(key)
        if len(self._group) > 1:
            return ()
        self.deadline = now + TOGETHER
        return self._decide(now) if self._alone >= PROVEN and key.pitch >= self._melody.pitch - DROP else ()

    def _up(self, key: KeyUp) -> Items:
        now, name = key.t_known, (key.pitch, key.channel)
        if finger := self._fingers.get(key.pitch):
            finger.channels &= ~(1 << key.channel)
            if not finger.channels:
                self._lifted = now
                del self._fingers[key.pitch]
            if now - finger.overlapped > LEGATO + INSTANT:
                self._two_voices, self._alone = now, 0
        if not self._group:
            return self._release(key.t, now) if name == self._sounding and not key.sustained else ()
        if not key.sustained:
            self._stopped[name] = key.t
        # A note that is over before another starts has nothing to wait for.
        return () if self._fingers else self._decide(now)

    def _decide(self, now: float) -> list[Any]:
        if not self._group:
            return []
        *others, top = sorted(self._group, key=lambda key: key.pitch)
        self._group, self.deadline = [], math.inf
        since = min(top.t_known - self._onset, 10)
        self._slow_sky, self._quick_sky = self._slow_sky - 2 * since, self._quick_sky - 10 * since
        single = now - self._two_voices > HANDS_FORGOTTEN - INSTANT
        out: list[Any] = []
        confidence = 1.0 if single else self.leads(top, self._features(top, others, since))
        if confidence > 0.5:
            self._sounding, self._latest = (top.pitch, top.channel), max(self._latest, top.t)
            doubt = None if single else self._doubt(top.pitch, confidence)
            note = Note(self._latest, now, top.pitch, velocity=top.velocity, cents=top.cents)
            note.confidence, note.doubt = confidence, doubt
            out.append(note)
            self._melody.add(top)
            self._confidence = confidence
        else:
            others.append(top)
        if others:
            self._rest.add(others[-1])
        self._onset, self._alone = top.t_known, self._alone + 1 if single else 0
        self._slow_sky, self._quick_sky = max(self._slow_sky, top.pitch), max(self._quick_sky, top.pitch)
        if self._sounding in self._stopped:
            out += self._release(self._stopped[self._sounding], now)
        self._stopped.clear()
        return out

    def _doubt(self, pitch: int, confidence: float) -> Doubt:
        """A note that may be another voice's than the last one was is judged, that far, by its pitch class alone."""
        leap = abs(pitch - self._melody.pitch) if self._melody.t > -math.inf else 0
        same_voice = confidence * self._confidence / (1 + (leap / DOUBTFUL_LEAP) ** 4)
        octaves = tuple(range(pitch % 12, 128, 12))
        return Doubt(octaves, tuple(1.0 if other == pitch else 1 - same_voice for other in octaves), confidence)

    def _features(self, top: KeyDown, others: list[KeyDown], since: float) -> Floats:
        pitch, held = top.pitch, self._fingers
        over = max(held, default=pitch)
        under = max((other for other in held if other < pitch), default=None)
        own = {
            "height": (pitch - 66) / 12,
            "notes struck with it": min(len(others), 4) / 2,
            "louder than the next": (top.velocity - others[-1].velocity) / 20 if others else 0,
            "lowest held": under is None,
            "gap below": 0 if under is None else min(pitch - under, 24) / 12,
            "held above": min(max(over - pitch, 0), 24) / 12,
            "freshness of that": math.exp(min(held[over].struck - top.t_known, 0) / 2) if over > pitch else 0,
            "melody still held": self._melody.pitch in held and self._melody.pitch != pitch,
            "under the slow skyline": max(self._slow_sky - pitch, -12) / 12,
            "under the quick skyline": max(self._quick_sky - pitch, -12) / 12,
            "interval": math.log(since + 0.02) / 2,
            "last onset was melody": self._melody.t == self._onset,
        }
        return np.array(
            (*self._melody.compare(top).values(), *self._rest.compare(top).values(), *own.values()), np.float32
        )

    def _release(self, t: float, now: float) -> list[Release]:
        if self._sounding is None:
            return []
        self._sounding, self._latest = None, max(self._latest, t)
        return [Release(self._latest, now)]
