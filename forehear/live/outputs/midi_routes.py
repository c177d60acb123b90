"""From messages to MIDI controllers and notes. Time is passed in, and nothing is sent from here."""

import math
from collections.abc import Mapping
from typing import Any

from forehear.config.outputs import Controller, MidiOutSettings, Route, Trigger
from forehear.music.midi import CONTROLLER, NOTE_OFF, NOTE_ON

TICK = 0.01  # seconds between the steps of a glide
# Keyboards without release velocity send 0 or 64, so a player's note-off is not taken for an echo of ours.
RELEASE = 63

USUAL_CONTROLLERS = (Controller(value="level", number=20), Controller(value="next_entropy", number=21))
USUAL_TRIGGERS = (
    Trigger(value="level", note=36),
    Trigger(value="accent", note=37),
    Trigger(value="boundary", note=38),
    Trigger(value="chunk_start", note=39),
)


def _reading(route: Route, record: Mapping[str, Any]) -> float | None:
    return record.get(route.value) if route.stream in (None, record["stream"]) else None


class _Knob:
    """A controller that glides to its target, with `smoothing` as the time constant."""

    def __init__(self, route: Controller, channel: int) -> None:
        self.route = route
        self.moved_by: str | None = None  # the stream whose silence returns it to rest
        self.rest = route.range[0] if route.rest is None else route.rest
        self.position: float = self.rest
        self.target = self.rest
        self._status = CONTROLLER | channel
        self._time = -math.inf

    @property
    def message(self) -> bytes:
        return bytes([self._status, self.route.number, round(self.position)])

    def scaled(self, value: float) -> int:
        low, high = self.route.span or (0.0, self.route.full_scale)
        first, last = self.route.range
        return round(first + (last - first) * min(1.0, max(0.0, (value - low) / (high - low))))

    def aim(self, target: int, time: float) -> None:
        if self.position == self.target:
            self._time = time - TICK  # from a standstill, the first step goes out at once
        self.target = target

    def step(self, time: float) -> bool:
        """Glide on, and say whether the value to send has changed."""
        before, smoothing = round(self.position), self.route.smoothing
        left = (self.position - self.target) * math.exp((self._time - time) / smoothing) if smoothing else 0.0
        self.position, self._time = self.target + (left if abs(left) >= 0.5 else 0), time
        return round(self.position) != before


class Routes:
    """Every method gives the MIDI messages to send now."""

    def __init__(self, settings: MidiOutSettings) -> None:
        given = settings.controllers or settings.triggers
        controllers = settings.controllers if given else USUAL_CONTROLLERS
        triggers = settings.triggers if given else USUAL_TRIGGERS
        self._knobs = [_Knob(route, (route.channel or settings.channel) - 1) for route in controllers]
        self._triggers = [(route, (route.channel or settings.channel) - 1) for route in triggers]
        self._ends: dict[tuple[int, int], float] = {}  # channel and note -> when it is released
        self._sounding: set[str] = set()

    @property
    def busy(self) -> bool:
        """Whether `step` has more to do."""
        return bool(self._ends) or any(knob.position != knob.target for knob in self._knobs)

    def feed(self, record: Mapping[str, Any], time: float) -> list[bytes]:
        """Take a message or a status at `time`, in seconds on any steady clock."""
        kind, stream = record["kind"], record["stream"]
        messages = []
        if kind == "event":
            self._sounding.add(stream)
        if kind in ("event", "labels"):
            self._turn(record, time)
            messages = self._strike(record, time)
        elif record.get("what") in ("silence", "gap") or record.get("state") in ("waiting", "stopped"):
            self._sounding.discard(stream)
            for knob in self._knobs:
                if knob.moved_by == stream:
                    knob.aim(knob.rest, time)
        # Controllers go first, so that a sound which a note starts already has the new values.
        return self.step(time) + messages

    def step(self, time: float) -> list[bytes]:
        """Move gliding controllers on to `time`, and end the notes that are due."""
        moved = [knob.message for knob in self._knobs if knob.position != knob.target and knob.step(time)]
        return moved + [self._release(*key) for key, end in list(self._ends.items()) if end <= time]

    def positions(self) -> list[bytes]:
        """Where every controller stands, for a receiver that has only just been connected."""
        return [knob.message for knob in self._knobs]

    def stop(self) -> list[bytes]:
        """Everything to rest at once."""
        for knob in self._knobs:
            knob.position = knob.target = knob.rest
        return self.positions() + self.step(math.inf)

    def _turn(self, record: Mapping[str, Any], time: float) -> None:
        # The last event's labels may come after the silence, and must not take a controller off its rest again.
        if record["stream"] in self._sounding:
            for knob in self._knobs:
                if (value := _reading(knob.route, record)) is not None:
                    knob.moved_by = record["stream"]
                    knob.aim(knob.scaled(value), time)

    def _strike(self, record: Mapping[str, Any], time: float) -> list[bytes]:
        messages = []
        for route, channel in self._triggers:
            value = _reading(route, record)
            if value is not None and value > route.threshold:
                if (channel, route.note) in self._ends:
                    messages.append(self._release(channel, route.note))
                messages.append(bytes([NOTE_ON | channel, route.note, route.velocity]))
                self._ends[channel, route.note] = time + route.length
        return messages

    def _release(self, channel: int, note: int) -> bytes:
        del self._ends[channel, note]
        return bytes([NOTE_OFF | channel, note, RELEASE])
