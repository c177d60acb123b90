"""Notes and drums to beats."""

import math
from typing import Any

from forehear.adapters.beat import filter as bar
from forehear.adapters.beat.bars import Bars, later
from forehear.adapters.beat.belief import Belief
from forehear.adapters.beat.features import DAMPED, DRUM, FIRST, LIFTED, TOGETHER
from forehear.adapters.beat.judge import Judge
from forehear.adapters.beat.reading import Reading
from forehear.config.playing import MetreSettings, parse_signature
from forehear.nn.network import Model
from forehear.signals import Beat, Control, Drum, KeyDown, KeyUp, Note, Release
from forehear.stage import INSTANT, Items, Stage

# Seconds.
USUAL = 0.5  # to a beat, where nothing says otherwise
TRANSCRIBED_TOGETHER = 0.035  # takes in the same frames of sound as `TOGETHER`, and ends between two
NEAR = 0.06  # an onset this near to a beat is on it
REST = 4.0, 8.0  # beats go on without notes for `REST_BEATS`, within these bounds
AFRESH = 10.0  # after this long without a note, what came before is no guide
TAPS = 0.15, 2.6  # taps that come sooner are a switch that bounces, and later ones set no tempo
GRAIN = 2.0**-20  # times are rounded to this, so that float32 rounds them alike whenever the music began
# Beats.
REST_BEATS = 8
SOONEST = 0.5  # after the beat before
SLACK = 0.3  # a beat that is found this much too late is still announced, as if it had come later
PATIENCE = 0.3  # a beat that seems to be held back is waited for

OVERDUE = 0.3  # the chance that it is held back, over which it is waited for
FEWEST_ONSETS = 3
MOST_EVENTS = 200  # between two onsets; any more is a flood and not playing


class BeatTracker(Stage):
    """Passes everything on, and adds a `Beat` at most 50 ms after each. It takes keys, drums, or a line's `Note`s.

    Notes that are struck together make an onset, at which the belief is revised. A beat that falls on it is announced
    at once, and one with no note when its time has passed. Notes that are `transcribed` come too late for the first, so
    then every beat is a forecast.
    """

    def __init__(self, model: Model, settings: MetreSettings, *, transcribed: bool = False) -> None:
        self._model, self._transcribed = model, transcribed
        self._belief, self._bars = Belief(model, transcribed=transcribed), Bars()
        self._judge = Judge(Model(model.arrays, model.facts["judge"]), transcribed=transcribed)
        self._state_metre(settings.signature)
        self._told = -math.inf  # the stream time of the latest beat, which outlasts a new piece
        self._forget(-math.inf)

    def _forget(self, start: float) -> None:
        """Times other than `deadline`, `_closes` and `_origin` are counted so that `start` is at `FIRST`."""
        for part in self._belief, self._bars, self._judge:
            part.forget()
        self._origin, self._active = start - FIRST, FIRST
        self.deadline = self._closes = self._due = math.inf  # the end of an onset; the announcing of a silent beat
        self._events: list[float] = []
        self._line: int | None = None  # the pitch of the `Note` that sounds
        self._reading: Reading | None = None
        self._chances = [1 / bar.SUM] * bar.SUM
        self._last = -math.inf  # the beat last announced
        self._coming, self._expected, self._waited = 0, 0.0, False  # in beats from the reading's, and its time
        self._taps: list[float] = []
        self._tapped = self._counting = False  # whether taps set the tempo; and no note has come since

    def feed(self, item: Any) -> Items:
        kind = type(item)
        if kind is KeyDown:
            self._strike(item, item.pitch, item.velocity)
        elif kind is KeyUp:
            self._add(item.t, item.pitch, LIFTED if item.sustained else DAMPED)
        elif kind is Drum:
            self._strike(item, DRUM + item.key, item.velocity)
        elif kind is Note or kind is Release:
            self._sing(item)
        elif kind is Control:
            return (item, *self._obey(item))
        return (item,)

    def expire(self) -> Items:
        known = self.deadline
        if self._closes <= self._origin + self._due or (self._closes < math.inf and not self._transcribed):
            out = self._onset(self._local(self._closes), known)
        else:
            out = self._beat(self._due, known)
        self._watch()
        return out

    def warm(self) -> None:
        belief = Belief(self._model, transcribed=False)
        belief.hear([FIRST, 60.0, 80.0])
        belief.read(0.5, None)

    def _local(self, t: float) -> float:
        return round((t - self._origin) / GRAIN) * GRAIN

    def _wake(self, t: float) -> None:
        if t - self._origin > self._active + AFRESH + GRAIN:
            self._forget(t)

    def _watch(self) -> None:
        """A beat waits for the notes that are being gathered, which may be on it, unless they are from long before."""
        waits = self._closes < math.inf and not self._transcribed
        self.deadline = self._closes if waits else min(self._closes, self._origin + self._due)

    def _add(self, t: float, key: int, velocity: float) -> None:
        if len(self._events) < 3 * MOST_EVENTS and self._origin > -math.inf and 0 <= key < 2 * DRUM:
            self._events += self._local(t), key, velocity

    def _strike(self, item: Any, key: int, velocity: float) -> None:
        if not 0 <= key < 2 * DRUM:
            return
        if self._closes == math.inf:
            self._wake(item.t)
            self._closes = item.t_known + (TRANSCRIBED_TOGETHER if self._transcribed else TOGETHER)
            self._watch()
            del self._events[3 * (MOST_EVENTS - 1) :]  # so that there is room for it
        self._add(item.t, key, max(velocity, 1))

    def _sing(self, item: Note | Release) -> None:
        if self._line is not None:
            self._add(item.t, self._line, DAMPED)
            self._line = None
        if isinstance(item, Note):
            self._strike(item, item.pitch, item.velocity or 80)
            self._line = item.pitch

    def _onset(self, now: float, known: float) -> Items:
        self._belief.hear(self._events)
        self._counting = False
        self._events, self._closes, self._active = [], math.inf, max(self._active, self._belief.t)
        if self._belief.onsets < FEWEST_ONSETS and not self._tapped:
            return ()
        reading = self._read()
        if self._bars.counted:
            self._bars.accent(self._belief.t, reading.period, self._belief.accent)
        passed = max(self._last + SOONEST * reading.period, now - Beat.LATEST - SLACK * reading.period)
        self._expect(math.ceil((passed - self._belief.t) / reading.period + reading.phase))
        if self._expected <= now or self._expected - self._belief.t < NEAR:
            return self._beat(now, known)
        return ()

    def _read(self) -> Reading:
        following = self._reading.period if self._reading else USUAL
        self._reading, self._chances = self._belief.read(following, self._expected if self._reading else None)
        return self._reading

    def _expect(self, coming: int, at: float | None = None) -> None:
        """Wait for the beat that is so many after the reading's own."""
        assert self._reading
        period = self._reading.period
        self._coming, self._waited = coming, False
        self._expected = self._belief.t + (coming - self._reading.phase) * period if at is None else at
        playing = self._expected - self._active < min(max(REST_BEATS * period, REST[0]), REST[1])
        self._due = self._expected + Beat.LATEST if playing else math.inf

    def _beat(self, now: float, known: float, *, tapped: bool = False) -> Items:
        reading, onset, expected = self._reading, self._belief.t, self._expected
        assert reading
        if abs(expected - onset) < NEAR:  # in rubato the beat is where the note is
            expected += (1 - reading.steady) * (onset - expected)
        t, chances = min(max(expected, now - Beat.LATEST), now), later(self._chances, self._coming)
        confidence, overdue, interval = self._judge.judge(
            t, self._expected, onset, self._belief.onsets, reading, chances
        )
        if tapped:
            confidence, interval = 1.0, reading.period
        elif self._counting:  # nobody is playing, so nobody is holding back
            interval = reading.period
        elif overdue > OVERDUE and now == self._due and not self._waited and not self._transcribed:
            self._due, self._waited = now + PATIENCE * reading.period, True
            return ()
        number, beats = self._bars.number(t, reading.period, chances, reading.in_two, confidence)
        division = self._division or (3 if reading.compound > 0.7 else 2 if reading.compound < 0.3 else None)
        self._judge.announced(t, t + interval, onset, reading.sure)
        self._last = t
        self._expect(self._coming + 1, t + interval)
        if self._tapped:
            self._belief.hold(reading.period)
        t = self._told = min(t + self._origin, known)
        return (Beat(t, known, 60 / reading.period, confidence, t + interval, number, beats, division),)

    def _obey(self, control: Control) -> Items:
        out: Items = ()
        if control.action in ("piece", "gap"):
            self._forget(-math.inf)
        elif control.action == "metre":
            self._state_metre(None if control.value is None else str(control.value))
        elif control.action in ("tap", "downbeat"):
            self._wake(control.t)
            now = self._local(control.t)
            out = self._tap(now, control.t) if control.action == "tap" else self._downbeat(now, control.t)
            self._watch()
        return out

    def _state_metre(self, text: str | None) -> None:
        signature = parse_signature(text) if text else None
        self._bars.stated, compound = (signature.pulses, signature.compound) if signature else (None, False)
        self._belief.state_metre(self._bars.stated, compound=compound)
        self._division = 3 if compound else None

    def _tap(self, now: float, known: float) -> Items:
        taps = self._taps
        if taps and now - taps[-1] < TAPS[0]:
            return ()
        if taps and now - taps[-1] > TAPS[1]:
            taps.clear()
        elif len(taps) > 1 and abs(math.log2((now - taps[-1]) / (taps[-1] - taps[-2]))) > 0.4:
            del taps[:-1]
        taps[:] = [*taps[-4:], now]
        if len(taps) > 1:
            self._tapped = self._counting = True
            return self._place(now, known, (now - taps[0]) / (len(taps) - 1))
        return self._place(now, known, self._reading.period if self._reading else None)

    def _downbeat(self, now: float, known: float) -> Items:
        """One that is near a beat names that beat, and any other moves the beats too."""
        self._bars.downbeat(now)
        if self._reading and min(now - self._last, abs(self._expected - now)) < self._reading.period / 4:
            return ()
        return self._place(now, known, self._reading.period if self._reading else None)

    def _place(self, now: float, known: float, period: float | None) -> Items:
        """A beat is now. With no tempo yet, it is announced with no confidence and nothing goes on from it."""
        same = min(period, self._reading.period) / 3 if period and self._reading else 0.0
        said = known - self._told < max(same, NEAR) - INSTANT
        self._belief.place(now, period, later(self._chances, self._coming - said))
        self._active = now
        if period is None:
            self._last, self._told = now, self._told if said else known
            return () if said else (Beat(known, known, 60 / USUAL, 0.0, known + USUAL),)
        self._reading = None
        self._reading = self._read()._replace(period=period, phase=0.0)
        if self._tapped:
            self._belief.hold(period)
        self._expect(int(said))
        return () if said else self._beat(now, known, tapped=True)
