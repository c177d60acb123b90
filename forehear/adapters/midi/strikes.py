"""Keys to steps: the moments at which the chord labeller listens, and what it hears at each."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forehear.jit import Floats, fixed, lean_kernel
from forehear.signals import Control, Heard, KeyDown, KeyUp, Salience, Tick
from forehear.stage import INSTANT, Items, Stage

# What is known of each pitch class at a step.
(
    STRUCK,
    DOUBLED,
    FORCE,
    STRUCK_DEPTH,
    LOWEST_STRUCK,
    HIGHEST_STRUCK,
    NEAR_FLOOR,
    REACHED_BY_STEP,
    LEFT_BY_STEP,
    HELD,
    PEDALLED,
    HELD_DEPTH,
    LOWEST_HELD,
    HIGHEST_HELD,
    LASTED,
    RECENT,
    TONALITY,
    LONG_TONALITY,
    BASS_HABIT,
    TOP_HABIT,
    LAST_BASS,
) = range(21)
CLASS_FEATURES = LAST_BASS + 1


class General(NamedTuple):
    """What is known of a step as a whole, each scaled to about -1..1. Intervals are between strikes, as logarithms."""

    struck: bool
    waited: float  # since the strike, in a pause
    interval: float
    slowing: float
    pace: float  # the recent intervals
    notes: float
    fingers: float
    damped: float  # notes that the pedal let go since the last step
    floor: float  # where the bass has lately been
    complete: bool  # no more notes were on their way when the strike was closed
    transcribed: bool
    since_bass: float
    bass_on_time: float  # how nearly that equals the time between the last two bass notes
    newness: float  # of the piece


GENERAL_FEATURES = len(General._fields)
GENERAL = 12 * CLASS_FEATURES  # where they begin

# Seconds. Notes are struck together while each follows within the first time, up to the second in all.
PLAYED_TOGETHER = 0.035, 0.055
TRANSCRIBED_TOGETHER = 0.055, 0.08
# That nothing follows a strike is evidence too, so the labeller listens again this long after it.
PAUSES = 0.2, 0.44
ROLL = 0.15  # the notes of a rolled chord come closer together than this
LINE = 0.8  # one or two notes that are followed by more within this are part of a tune or a figure
TUNE_FORGOTTEN = 2.0  # and this long after that, the playing is chords alone again
STALE = 10.0  # a key down for longer may be stuck, and is no longer taken as the bass or the top
AFRESH = 8.0  # by default, after this long with nothing sounding, what came before is no guide
SWAMPED = 24  # nor is it after more keys than this were down at once, which is not playing
LONG_AGO = -1e6


@dataclass(slots=True)
class Step(Heard):
    """Notes struck together at `t`, or with `struck` empty a pause after them."""

    features: Floats  # those of each pitch class, and then the general ones
    struck: tuple[int, ...]
    held: tuple[int, ...]  # every key that is down
    velocity: float
    rolling: bool  # notes are piling up, so the chord may not be whole yet
    chordal: bool  # what is held is a chord and nothing else, with no tune passing through it
    struck_at: float  # the onset of the latest strike
    fresh: bool  # the first of a piece, or after a long silence or a gap
    salience: Floats | None = None  # the latest, if the notes come from sound

    @property
    def classes(self) -> Floats:
        """A row of features for each pitch class."""
        return self.features[:GENERAL].reshape(12, CLASS_FEATURES)


@fixed
@lean_kernel
def describe(
    now: float,
    before: float,
    floor: float,
    strikes: int,
    struck: Floats,
    lifted: Floats,
    ended: Floats,
    force: Floats,
    previous: Floats,
    out: Floats,
) -> None:
    """Fill `out` from the times at which each key was last struck, lifted and damped.

    `force` is above 0 for the keys struck since `before`, the time of the step that `previous` describes.
    """
    low_struck = high_struck = low_held = high_held = -1
    for pitch in range(128):
        if ended[pitch] <= before + INSTANT and force[pitch] == 0:
            continue
        row, age, depth = out[pitch % 12], now - struck[pitch], min(max((90 - pitch) / 48, 0.05), 1.3)
        if force[pitch] > 0:
            low_struck, high_struck = pitch if low_struck < 0 else low_struck, pitch
            row[DOUBLED], row[STRUCK] = row[STRUCK], 1
            row[FORCE] = max(row[FORCE], force[pitch])
            row[STRUCK_DEPTH] = max(row[STRUCK_DEPTH], depth)
            row[NEAR_FLOOR] = max(row[NEAR_FLOOR], math.exp(min(floor - pitch, 0.0) / 5))
            for near in range(max(pitch - 2, 0), min(pitch + 3, 128)):
                if near != pitch and force[near] == 0 and max(lifted[near] + 0.25, struck[near] + 0.5) > now + INSTANT:
                    row[REACHED_BY_STEP] = out[near % 12, LEFT_BY_STEP] = 1
        else:
            row[LASTED] = max(row[LASTED], (min(lifted[pitch], now) - before) / max(now - before, 1e-3))
            if lifted[pitch] > now:
                row[HELD] = max(row[HELD], 1 / (1 + age / 3))
            elif ended[pitch] > now:
                row[PEDALLED] = max(row[PEDALLED], math.exp(-age / 1.5))
        if (lifted[pitch] > now or force[pitch] > 0) and age < STALE - INSTANT:
            low_held, high_held = pitch if low_held < 0 else low_held, pitch
            row[HELD_DEPTH] = max(row[HELD_DEPTH], depth)
    if low_struck >= 0:
        out[low_struck % 12, LOWEST_STRUCK] = out[high_struck % 12, HIGHEST_STRUCK] = 1
    if low_held >= 0:
        out[low_held % 12, LOWEST_HELD] = out[high_held % 12, HIGHEST_HELD] = 1
    fading, forgetting = math.exp((before - now) / 0.6), 0.04 if low_struck >= 0 else 0.0
    new_bass = out[low_struck % 12, NEAR_FLOOR] if low_struck >= 0 else 0.0
    slowly = max(1 / (strikes + 3), 0.005) if low_struck >= 0 else 0.0
    for n in range(12):
        recent = previous[n, RECENT] * fading
        tonality = previous[n, TONALITY] * (1 - forgetting) + 3 * forgetting * out[n, STRUCK]
        # Cut to zero, because arithmetic on numbers that have faded almost to nothing is very slow.
        out[n, RECENT] = max(recent if recent > 1e-3 else 0.0, out[n, STRUCK])
        out[n, TONALITY] = tonality if tonality > 1e-3 else 0.0
        bass = out[n, LOWEST_STRUCK] * out[n, NEAR_FLOOR]
        habits = (LONG_TONALITY, 3 * out[n, STRUCK]), (BASS_HABIT, 12 * bass), (TOP_HABIT, 6 * out[n, HIGHEST_STRUCK])
        for habit, news in habits:
            out[n, habit] = previous[n, habit] + slowly * (news + 1e-6 - previous[n, habit])
        out[n, LAST_BASS] = previous[n, LAST_BASS] * (1 - new_bass) + bass + 1e-6


class Strikes(Stage):
    """Gathers notes that are struck together. It runs on `t_known`, so notes that are reported late stay in order."""

    def __init__(self, *, transcribed: bool = False, afresh: float = AFRESH) -> None:
        self._transcribed, self._afresh = transcribed, afresh
        self._apart, self._spread = TRANSCRIBED_TOGETHER if transcribed else PLAYED_TOGETHER
        self._salience: Floats | None = None
        self._clear()

    def _clear(self) -> None:
        self.deadline = math.inf
        self._gathering = math.inf  # the onset of the notes that are being gathered
        self._struck, self._lifted, self._ended = np.full((3, 128), LONG_AGO)
        self._force = np.zeros(128)
        self._fingers: dict[int, int] = {}  # for each pitch, a bit for each channel
        self._strings: dict[int, int] = {}
        self._group: dict[int, int] = {}  # pitch: velocity
        self._previous: tuple[int, ...] = ()
        self._classes: Floats = np.zeros((12, CLASS_FEATURES), np.float32)
        self._opened = self._before = self._quiet_since = LONG_AGO
        self._interval = self._earlier_interval = self._pace = 0.5
        self._floor, self._loudness = 60.0, 0.0
        self._pauses = self._damped = self._strikes = 0
        self._bass_at, self._bass_interval = LONG_AGO, 1.0
        self._complete = self._fresh = True
        self._swamped = self._lone = False
        self._struck_at = self._line_at = LONG_AGO

    def feed(self, item: Any) -> Items:
        if type(item) is KeyDown:
            self._down(item)
        elif type(item) is KeyUp:
            self._up(item)
        elif type(item) is Salience:
            self._salience = item.classes
        elif type(item) is Control and item.action in ("gap", "piece"):
            pending = self.close(item.t)
            self._fresh = True
            if item.action == "gap":
                self._clear()
            return [*pending, item]
        elif type(item) is Tick:
            return (Tick(item.t, min(item.undecided, self._gathering)),)
        else:
            return (item,)
        return ()

    def expire(self) -> Items:
        step = self._step(self.deadline)
        self._pauses = 0 if step.struck else self._pauses + 1
        self.deadline = self._opened + PAUSES[self._pauses] if self._pauses < len(PAUSES) else math.inf
        return (step,)

    def close(self, time: float) -> Items:
        self.deadline = math.inf
        return (self._step(time),) if self._group else ()

    def warm(self) -> None:
        any_step()

    def _down(self, key: KeyDown) -> None:
        now, pitch = key.t_known, key.pitch
        if not self._group:
            if not self._strings and (self._swamped or now - self._quiet_since > self._afresh - INSTANT):
                self._clear()
            self._earlier_interval, self._interval = self._interval, min(max(now - self._opened, 0.02), 4.0)
            self._opened = now
        self._group[pitch] = max(key.velocity, 1)
        self._fingers[pitch] = self._fingers.get(pitch, 0) | 1 << key.channel
        self._strings[pitch] = self._strings.get(pitch, 0) | 1 << key.channel
        self._swamped |= len(self._fingers) > SWAMPED
        self._struck[pitch] = now
        self._lifted[pitch] = self._ended[pitch] = math.inf
        self._gathering = min(self._gathering, key.t)
        self.deadline = min(now + self._apart, self._opened + self._spread)
        self._complete = self._opened + self._spread - now > 0.02 + INSTANT

    def _up(self, key: KeyUp) -> None:
        now, pitch = key.t_known, key.pitch
        pedalled = pitch not in self._fingers
        if _let_go(self._fingers, key):
            self._lifted[pitch] = now
        if not key.sustained and _let_go(self._strings, key):
            self._ended[pitch] = self._quiet_since = now
            self._damped += pedalled

    def _step(self, now: float) -> Step:
        group, onset = self._group, min(self._gathering, now)
        struck, velocity = tuple(sorted(group)), 0.0
        if group:
            velocity = sum(group.values()) / len(group)
            self._loudness += 0.1 * (velocity - self._loudness) if self._loudness else velocity
            self._pace *= (self._interval / self._pace) ** 0.15
            for pitch, each in group.items():
                self._force[pitch] = min(each / self._loudness, 2.0)
        # The floor is where the bass has lately been: it drops to any lower note, and drifts up.
        self._floor = min(self._floor + 3 * (now - self._before), struck[0] if group else 84)
        before, self._before = max(self._before, now - 4), now
        features = np.zeros(GENERAL + GENERAL_FEATURES, np.float32)
        classes = features[:GENERAL].reshape(12, CLASS_FEATURES)
        describe(
            now,
            before,
            float(self._floor),
            self._strikes,
            self._struck,
            self._lifted,
            self._ended,
            self._force,
            self._classes,
            classes,
        )
        self._strikes += bool(group)
        since_bass = min(max(self._opened - self._bass_at, 0.05), 8.0)
        features[GENERAL:] = General(
            struck=bool(group),
            waited=0.0 if group else 2 * (now - self._opened),
            interval=math.log(self._interval * 4) / 2,
            slowing=math.log(self._interval / self._earlier_interval) / 2,
            pace=math.log(self._pace * 4) / 2,
            notes=min(len(group), 12) / 4,
            fingers=min(len(self._fingers), 12) / 4,
            damped=min(self._damped, 4) / 4,
            floor=(self._floor - 48) / 12,
            complete=self._complete,
            transcribed=self._transcribed,
            since_bass=math.log(since_bass) / 2,
            bass_on_time=math.exp(-((4 * math.log(since_bass / self._bass_interval)) ** 2)),
            newness=1 / (1 + self._strikes / 16),
        )
        if group and struck[0] < self._floor + 4 - INSTANT and since_bass > 0.1 + INSTANT:
            self._bass_at, self._bass_interval = self._opened, since_bass
        held = tuple(self._fingers)
        piling = self._interval < ROLL - INSTANT and all(
            pitch in self._fingers and pitch not in group for pitch in self._previous
        )
        if group:
            if self._lone and not piling and self._interval < LINE - INSTANT:
                self._line_at = self._struck_at
            self._struck_at, self._lone = onset, len(group) < 3 and not piling
        settled = not self._lone if group else self._pauses == len(PAUSES) - 1
        chordal = settled and len(held) > 2 and now - self._line_at > TUNE_FORGOTTEN - INSTANT
        rolling, self._previous = bool(group) and (piling or not self._complete), struck
        step = Step(
            onset,
            now,
            features,
            struck,
            held,
            velocity,
            rolling,
            chordal,
            self._struck_at,
            self._fresh,
            self._salience,
        )
        self._force.fill(0)
        self._classes, self._group, self._gathering, self._damped, self._fresh = classes, {}, math.inf, 0, False
        return step


def any_step() -> Step:
    """A step with which to warm kernels."""
    steps = Strikes()
    steps.feed(KeyDown(0.0, 0.0, 60, 64))
    return steps.expire()[0]


def _let_go(channels: dict[int, int], key: KeyUp) -> bool:
    """Take the key's channel from those that hold its pitch, and say whether it was the last."""
    if key.pitch not in channels:
        return False
    if others := channels[key.pitch] & ~(1 << key.channel):
        channels[key.pitch] = others
        return False
    del channels[key.pitch]
    return True
