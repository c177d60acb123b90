"""What other programs and pedals may say to a stream. Nothing here names a file or runs anything."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from forehear.config.live import Pedal
from forehear.config.playing import parse_signature
from forehear.errors import InputError
from forehear.io.formats.written import spelling_of, symbol_of
from forehear.io.net import mqtt
from forehear.modes import MODES
from forehear.music.midi import CHANNEL, CONTROLLER, KIND, NOTE_OFF, NOTE_ON, PEDAL_DOWN
from forehear.signals import MOST_IMAGINED, Action, Chord, Heard
from forehear.symbols import Mode

LONGEST_PAYLOAD = 4096  # bytes
LONGEST_MARKER = 200  # characters
REST = "rest"
_SWITCH = {"on": True, "true": True, "1": True, "off": False, "false": False, "0": False}


class Request(NamedTuple):
    """A control before it has a time. With no value, `learn` flips and `style` goes on to the next."""

    action: Action
    value: str | bool | int | None = None


def words(payload: bytes, *fields: str) -> list[Any]:
    """A payload as values: the `fields` of a JSON or msgpack map, or else plain text."""
    if len(payload) > LONGEST_PAYLOAD:
        raise InputError(f"longer than {LONGEST_PAYLOAD} bytes")
    if (record := mqtt.decode(payload)) is not None:
        return [record.get(field) for field in fields]
    try:
        return [payload.decode()]
    except UnicodeDecodeError:
        raise InputError("neither text nor a map") from None


def _text(value: Any) -> str:
    """Patchers send 1.0 for 1."""
    if not isinstance(value, str | int | float):
        raise InputError("holds something that is neither text nor a number")
    text = f"{value:g}" if isinstance(value, float) else str(value)
    if re.search(r"[\ud800-\udfff]", text):
        raise InputError("is not valid Unicode")
    return text


def _line(values: Sequence[Any]) -> str:
    return " ".join(_text(value) for value in values if value is not None).strip()


def request(values: Sequence[Any], styles: Sequence[str]) -> Request:
    """Read an action and its value, given apart or in one text."""
    action, value = (*_line(values).split(maxsplit=1), "", "")[:2]
    match action.lower():
        case "piece":
            return Request("piece")
        case "downbeat":
            return Request("downbeat")
        case "tap":
            return Request("tap")
        case "imagine" if re.fullmatch("[0-9]{1,4}", value) and 1 <= int(value) <= MOST_IMAGINED:
            return Request("imagine", int(value))
        case "learn" if not value or value.lower() in _SWITCH:
            return Request("learn", _SWITCH.get(value.lower()))
        case "style" if not value or value in styles:
            return Request("style", value or None)
        case "metre" | "meter" if value.lower() in ("", "none"):
            return Request("metre")
        case "metre" | "meter":
            return Request("metre", "/".join(map(str, parse_signature(value))))
        case "marker" if len(value) <= LONGEST_MARKER:
            return Request("marker", value or None)
        case "learn":
            raise InputError("learn takes on or off")
        case "style":
            raise InputError(f"style takes one of those named at start: {', '.join(styles)}")
        case "imagine":
            raise InputError(f"imagine takes a number of events from 1 to {MOST_IMAGINED}")
        case "marker":
            raise InputError(f"a marker has at most {LONGEST_MARKER} characters")
    raise InputError("a control is piece, learn, style, metre, downbeat, tap, imagine or marker")


def symbol(values: Sequence[Any], mode: Mode, t: float) -> Heard | None:
    """An event from another program, or None for a rest."""
    text = _line(values)
    if text.lower() == REST:
        return None
    index = symbol_of(text) if mode == "chords" else MODES[mode].parse(text)
    event = MODES[mode].event(t, index)
    if isinstance(event, Chord) and (spelling := spelling_of(index)):
        event.harmony, event.name = spelling
    return event


class Pedals:
    """Keys and controllers that send controls, and are not heard as music."""

    def __init__(self, pedals: Sequence[Pedal], styles: Sequence[str]) -> None:
        self._requests: dict[tuple[int, int], list[Request]] = {}  # by status byte and number
        self._down: set[tuple[int, int]] = set()
        for pedal in pedals:
            try:
                asked = request([pedal.action, pedal.value], styles)
            except InputError as error:
                raise InputError(f"control.pedals: {error}") from None
            kind, number = (CONTROLLER, pedal.cc) if pedal.cc is not None else (NOTE_ON, pedal.note or 0)
            for channel in range(16) if pedal.channel is None else [pedal.channel - 1]:
                self._requests.setdefault((kind | channel, number), []).append(asked)

    def take(self, data: bytes) -> Sequence[Request] | None:
        """What a message asks for, or None if it is music. A pedal asks once, as it goes down."""
        if not self._requests or len(data) != 3:
            return None
        kind = data[0] & KIND
        key = (NOTE_ON | data[0] & CHANNEL if kind == NOTE_OFF else data[0], data[1])
        if key not in self._requests:
            return None
        was_down = kind == CONTROLLER and key in self._down
        if kind != NOTE_OFF and data[2] >= (PEDAL_DOWN if kind == CONTROLLER else 1):
            self._down.add(key)
            return () if was_down else self._requests[key]
        self._down.discard(key)
        return ()
