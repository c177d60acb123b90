"""Places in the bar, and beats, from MIDI clock and a stated metre."""

import math
from dataclasses import replace
from typing import Any

from forehear.adapters.midi.clock import QUARTER, QUAVER, SEMIQUAVER, TRIPLET, Clock, Place
from forehear.adapters.midi.metronome import Metronome
from forehear.config.playing import MetreSettings, parse_signature
from forehear.music.midi import STOP
from forehear.signals import Bar, Beat, Chord, Control, Midi, Note, Proposal, Recolouring, Release, Sound, Tick
from forehear.stage import INSTANT, Items, Stage

PUSHED = 10  # ticks: a swung quaver or a semiquaver ahead of the bar line, but not a whole quaver


class Metre(Stage):
    """Gives events their place in the bar, and repeats a chord that sounds on over a bar line.

    A repeat waits for notes that may yet become a chord, so that it never doubles one that was played a little late.
    It also waits for a guess to be settled, which it would otherwise replace.
    With no clock, notes are only told how near they are to the tracker's bar line. A running clock's beats replace the
    tracker's.
    """

    def __init__(self, settings: MetreSettings) -> None:
        self._clock = Clock(parse_signature(settings.signature) if settings.signature else None)
        self._metronome = Metronome(self._clock)
        self._beat: Beat | None = None
        self._chord: Chord | None = None  # the played chord that is in force
        self._guessed = False  # whether a guess of another stands
        self._filled = 0  # the last bar that has had a chord
        self._line: Place | None = None  # the bar line at which a repeat may be owed
        self._grace = math.inf  # a chord that starts before this time is on that bar line
        self._repeat_at = math.inf  # when sound was first heard in that bar
        self._latest, self._sound_began, self._sounding = 0.0, 0.0, False

    def feed(self, item: Any) -> Items:
        kind = type(item)
        if kind is Tick:
            repeats, beat = self._tick(item.t, item.undecided), self._metronome.tick(item.t)
            self._beat = beat or self._beat
            return (*repeats, beat) if beat else repeats
        if kind is Beat:
            if self._metronome.overrides(item):
                return ()
            self._beat = item
        if kind is Midi:
            self._clock.transport(item.t, item.data)
            self._line = None if item.data[0] == STOP else self._line
            return ()
        if kind is Sound:
            self._sounding, self._sound_began = item.on, item.t if item.on else self._sound_began
        elif kind is Note:
            item = replace(item, downbeat=self._beat.downbeat(item.t)) if self._beat else item
            tick = self._clock.nearest(item.t) if item.bar is None else None
            if tick:
                place = min(
                    _snap(tick.place, SEMIQUAVER), _snap(tick.place, TRIPLET), key=lambda p: abs(p - tick.place)
                )
                return (replace(item, bar=Bar(place % tick.length / QUARTER, tick.length / QUARTER)),)
        elif kind is Chord:
            self._guessed = False
            return self._place(item)
        elif kind is Proposal:
            self._guessed = self._chord is not None and item.chord.symbol != self._chord.symbol
        elif kind is Recolouring and self._chord:
            self._chord = replace(self._chord, harmony=item.harmony, pitches=item.pitches, bass=item.pitches[0])
        elif kind is Release:
            out = self._repeat(item.t, item.t_known) if item.t > self._grace else []
            self._chord = None
            return [*out, item]
        elif kind is Control:
            self._control(item)
        return (item,)

    def _control(self, control: Control) -> None:
        if control.action == "metre":
            self._clock.restate(None if control.value is None else parse_signature(str(control.value)))
        elif control.action == "downbeat":
            self._clock.downbeat()
        elif control.action == "gap":
            self._clock.lose()

    def _tick(self, t: float, undecided: float) -> Items:
        tick = self._clock.tick(t)
        if tick is None:
            self._line = None
            return ()
        if tick.place == 0:
            self._line, self._grace, self._repeat_at = tick, math.inf, math.inf
        if self._line is None or tick.place < QUAVER // 2:
            return ()
        self._grace = min(self._grace, t)
        if self._repeat_at == math.inf and (
            self._sounding or self._sound_began + self._grace > 2 * self._line.t + INSTANT
        ):
            self._repeat_at = self._sound_began if self._sound_began > self._grace else self._line.t
        return self._repeat(undecided, t) if undecided > self._grace and not self._guessed else ()

    def _repeat(self, before: float, now: float) -> list[Chord]:
        """The repeat that is owed in this bar, if it belongs before that time."""
        line, chord = self._line, self._chord
        if line is None or chord is None or self._filled >= line.bar or self._repeat_at >= before:
            return []
        self._filled, self._line, self._latest = line.bar, None, max(self._latest, self._repeat_at)
        bar = Bar(0.0, line.length / QUARTER)
        return [replace(chord, t=self._latest, t_known=now, bar=bar, colour_surprise=0.0, held=True, doubt=None)]

    def _place(self, chord: Chord) -> Items:
        out: list[Chord] = []
        if chord.bar is None and (tick := self._clock.nearest(chord.t)):
            bar, place = tick.bar, _snap(tick.place, QUAVER)
            # Where the beat is a quaver, a chord on the last one is no anticipation.
            compound = self._clock.signature is not None and self._clock.signature.unit > 4
            if place >= tick.length or (tick.length - tick.place <= PUSHED and not compound):
                bar, place = bar + 1, 0
            if self._line and (bar, place) > (self._line.bar, 0):
                out = self._repeat(chord.t, chord.t_known)
            self._filled = max(self._filled, bar)
            chord = replace(chord, t=max(chord.t, self._latest), bar=Bar(place / QUARTER, tick.length / QUARTER))
        self._chord, self._latest = chord if chord.held is False else None, max(self._latest, chord.t)
        return [*out, chord]


def _snap(place: int, grid: int) -> int:
    return (place + grid // 2) // grid * grid
