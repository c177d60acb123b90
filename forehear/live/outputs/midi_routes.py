"""From messages to MIDI controllers and notes. Time is passed in, and nothing is sent from here."""

import math
from collections.abc import Mapping
from typing import Any

from forehear.config.outputs import MidiOutSettings
from forehear.config.routes import Controller, Route, Trigger
from forehear.music.midi import CONTROLLER, NOTE_OFF, NOTE_ON

TICK = 0.01  # seconds between the steps of a glide
# Keyboards without release velocity send 0 or 64, so a player's note-off is not taken for an echo of ours.
RELEASE = 63
RECENT = 256  # events whose confidence is kept, to gate their labels and colours
SOUNDLESS = ("mark", "beat", "continuation")  # kinds that may come when nothing sounds

USUAL_CONTROLLERS = (Controller(value="level", number=20), Controller(value="next_entropy", number=21))
USUAL_TRIGGERS = (
    Trigger(value="level", note=36),
    Trigger(value="accent", note=37),
    Trigger(value="boundary", note=38),
    Trigger(value="chunk_start", note=39),
)


class _Reader:
    """Takes one route's value from the messages that it follows."""

    def __init__(self, route: Route, settings: MidiOutSettings) -> None:
        self.channel = (route.channel or settings.channel) - 1
        self._route, self._scale = route, route.scale
        self._gate = settings.min_confidence if route.min_confidence is None else route.min_confidence

    def read(self, record: Mapping[str, Any], confidence: float) -> float | None:
        route = self._route
        if record["kind"] != route.kind or route.stream not in (None, record["stream"]) or confidence < self._gate:
            return None
        if (value := record.get(route.value)) is None:
            return self._scale.absent
        return abs(value - record["t"]) if self._scale.relative else value


class _Knob(_Reader):
    """A controller that glides to its target, with `smoothing` as the time constant."""

    def __init__(self, route: Controller, settings: MidiOutSettings) -> None:
        super().__init__(route, settings)
        self.route = route
        self.moved_by: str | None = None  # the stream whose silence returns it to rest
        self.rest = route.range[0] if route.rest is None else route.rest
        self.position: float = self.rest
        self.target = self.rest
        self._status = CONTROLLER | self.channel
        self._time = -math.inf

    @property
    def message(self) -> bytes:
        return bytes([self._status, self.route.number, round(self.position)])

    def scaled(self, value: float) -> int:
        low, high = self.route.span or self._scale[:2]
        if self._scale.counts and not self.route.span:
            value %= high + 1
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
        # A drum machine that takes the clock would sound the usual triggers, so then they must be asked for.
        given = settings.controllers or settings.triggers or (settings.clock and not settings.enabled)
        controllers = settings.controllers if given else USUAL_CONTROLLERS
        triggers = settings.triggers if given else USUAL_TRIGGERS
        if settings.clock and settings.enabled is False:
            controllers, triggers = (), ()
        self._knobs = [_Knob(route, settings) for route in controllers]
        self._triggers = [(route, _Reader(route, settings), route.threshold) for route in triggers]
        self._ends: dict[tuple[int, int], float] = {}  # channel and note -> when it is released
        self._sounding: set[str] = set()
        self._confidences: dict[tuple[str, int], float] = {}  # by stream and `seq`, oldest first

    @property
    def busy(self) -> bool:
        """Whether `step` has more to do."""
        return bool(self._ends) or any(knob.position != knob.target for knob in self._knobs)

    def feed(self, record: Mapping[str, Any], time: float) -> list[bytes]:
        """Take a message or a status at `time`, in seconds on any steady clock."""
        kind, stream = record["kind"], record["stream"]
        messages = []
        if kind != "status":
            # What has an end is told late, perhaps after the silence, and must not take a controller off its rest.
            if kind not in SOUNDLESS and "end" not in record:
                self._sounding.add(stream)
            confidence = self._confidence(record)
            self._turn(record, confidence, time)
            messages = self._strike(record, confidence, time)
        if record.get("what") in ("silence", "gap") or record.get("state") in ("waiting", "stopped"):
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

    def _confidence(self, record: Mapping[str, Any]) -> float:
        """Its own, or else that of the event that it is about. What was not heard, such as a symbol, is certain."""
        event = record["stream"], record.get("seq", -1)
        if record["kind"] == "event":
            self._confidences.pop(event, None)
            self._confidences[event] = record.get("confidence", 1.0)
            if len(self._confidences) > RECENT:
                del self._confidences[next(iter(self._confidences))]
        return float(record.get("confidence", self._confidences.get(event, 1.0)))

    def _turn(self, record: Mapping[str, Any], confidence: float, time: float) -> None:
        if record["stream"] in self._sounding:
            for knob in self._knobs:
                if (value := knob.read(record, confidence)) is not None:
                    knob.moved_by = record["stream"]
                    knob.aim(knob.scaled(value), time)

    def _strike(self, record: Mapping[str, Any], confidence: float, time: float) -> list[bytes]:
        messages = []
        for route, reader, threshold in self._triggers:
            value, channel = reader.read(record, confidence), reader.channel
            if value is not None and threshold < value < route.below:
                if (channel, route.note) in self._ends:
                    messages.append(self._release(channel, route.note))
                messages.append(bytes([NOTE_ON | channel, route.note, route.velocity]))
                self._ends[channel, route.note] = time + route.length
        return messages

    def _release(self, channel: int, note: int) -> bytes:
        del self._ends[channel, note]
        return bytes([NOTE_OFF | channel, note, RELEASE])
