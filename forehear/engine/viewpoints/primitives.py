"""Every primitive viewpoint. To add one, add a line to its mode's table.

A definition is a function of fields of the context (`context.py`), named by its parameters. It is called once, on
numpy arrays of all their values, to fill a table. Lengths arrive in ticks. Results are compared only for equality,
and NaN means undefined, as does any unknown field.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from forehear.modes import Kind
from forehear.symbols import LENGTHS, NO_CHORD, TYPES

Definition = Callable[..., Any]


@dataclass(frozen=True)
class Primitive:
    """`attribute` is what the viewpoint can predict, and is read by its first parameter; None if it only describes.

    `otherwise` gives the value from the first field alone when another field is unknown. `absolute` says that the
    value changes when the music is transposed.
    """

    attribute: str | None
    value: Definition
    otherwise: Definition | None = None
    absolute: bool = False


def root(symbol: Any) -> Any:
    """The pitch class of each chord's root, or -1 for no chord."""
    return np.where(symbol == NO_CHORD, -1, symbol // 12)


def kind(symbol: Any) -> Any:
    """The index in `TYPES` of each chord's type."""
    return np.where(symbol == NO_CHORD, len(TYPES) - 1, symbol % 12)


def _root_step(symbol: Any, before: Any) -> Any:
    """Hedges 2017, eq. 4.2."""
    return np.where((symbol == NO_CHORD) | (before == NO_CHORD), -1, (root(symbol) - root(before)) % 12)


def _unmoved(symbol: Any) -> Any:
    return _root_step(symbol, symbol)


def _meeus(step: Any) -> Any:
    """Eq. 4.4. The last entry is for the step -1, to or from no chord."""
    return np.array([0, 1, 1, -1, -1, 1, -2, -1, 1, 1, -1, -1, -3])[step]


def _fifths(step: Any) -> Any:
    """Eq. 4.6."""
    return np.where(step < 0, -1, np.minimum(7 * step % 12, -7 * step % 12))


def _type_groups(*groups: str) -> Primitive:
    """Types that are not listed make one more group."""
    numbers = [next((n for n, group in enumerate(groups) if name in group.split()), -1) for name in TYPES]
    return Primitive("type", lambda symbol: np.array(numbers)[kind(symbol)])


def _near(interval: Any) -> Any:
    return np.clip(interval, -13, 13)


def _describing(field: str) -> Primitive:
    return Primitive(None, _Field(field))


@dataclass(frozen=True)
class _Field:
    name: str

    def __call__(self, value: Any) -> Any:
        return value


def fields_of(definition: Definition) -> tuple[str, ...]:
    """The fields of the context that a definition reads, which are the names of its parameters."""
    if isinstance(definition, _Field):
        return (definition.name,)
    return definition.__code__.co_varnames[: definition.__code__.co_argcount]


_TIMING = {
    "PosInBar": Primitive("position", lambda position: position),
    "FiB": Primitive("position", lambda position: position == 0),
    "BarLength": _describing("bar"),
    "Beat": _describing("beat"),
    "Strength": _describing("strength"),
    "Metre": _describing("metre"),
    "BarNumber": _describing("bar_number"),
    "Span": _describing("span"),
    "Stride": _describing("stride"),
    "Pace": _describing("pace"),
    "Repeats": _describing("repeats"),
    "Age": Primitive(None, lambda age: np.floor(2 * np.log2(age + 1))),
}
_KEY = {"Mode": _describing("minor"), "LocalMode": _describing("local_minor")}

_CHORDS = {
    "Root": Primitive("root", lambda symbol: root(symbol), absolute=True),
    "RootInt": Primitive("root", lambda symbol, previous: _root_step(symbol, previous)),
    "RootIntFiP": Primitive("root", lambda symbol, first: _root_step(symbol, first), _unmoved),
    "RootInt-thr-FiB": Primitive("root", lambda symbol, at_bar: _root_step(symbol, at_bar)),
    "MeeusInt": Primitive("root", lambda symbol, previous: _meeus(_root_step(symbol, previous))),
    "MeeusIntFiP": Primitive(
        "root", lambda symbol, first: _meeus(_root_step(symbol, first)), lambda s: _meeus(_unmoved(s))
    ),
    "ChromaDist": Primitive("root", lambda symbol, previous: _fifths(_root_step(symbol, previous))),
    "ChromaDistFiP": Primitive("root", lambda symbol, first: _fifths(_root_step(symbol, first)), _unmoved),
    "ChordType": Primitive("type", lambda symbol: kind(symbol)),
    "MajType": _type_groups("7 maj maj6 aug alt", "min7 min dim halfdim min#5"),
    "7Type": _type_groups("7 min7 halfdim alt sus", "NC"),
    "FunctionType": _type_groups("maj maj6 aug", "min min#5", "7 alt sus special", "min7 dim halfdim"),
    "ICI": Primitive(
        "position",
        lambda position, previous_position, previous_bar: (
            np.where(position == 0, previous_bar, position) - previous_position
        ),
    ),
    "RootStep": Primitive("root", lambda symbol, anchor: _root_step(symbol, anchor), _unmoved),
    "RootReturn": Primitive("root", lambda symbol, departed: _root_step(symbol, departed)),
    "Degree": Primitive("root", lambda symbol, tonic: _root_step(symbol, 12 * tonic)),
    "LocalDegree": Primitive("root", lambda symbol, local_tonic: _root_step(symbol, 12 * local_tonic)),
}

_MELODY = {
    "cpitch": Primitive("pitch", lambda symbol: symbol, absolute=True),
    "cpitch-class": Primitive("pitch", lambda symbol: symbol % 12, absolute=True),
    "cpint": Primitive("pitch", lambda symbol, previous: symbol - previous),
    "cpint-size": Primitive("pitch", lambda symbol, previous: abs(symbol - previous)),
    "cpcint": Primitive("pitch", lambda symbol, previous: np.fmod(symbol - previous, 12)),
    "contour": Primitive("pitch", lambda symbol, previous: np.sign(symbol - previous)),
    "cpintfip": Primitive("pitch", lambda symbol, first: symbol - first),
    "cpintfref": Primitive("pitch", lambda symbol, tonic: (symbol - tonic) % 12),
    "thr-cpint-fib": Primitive("pitch", lambda symbol, at_bar: symbol - at_bar),
    "thr-cpint-tactus": Primitive("pitch", lambda symbol, at_beat: symbol - at_beat),
    "thr-cpint-fiph": Primitive("pitch", lambda symbol, at_phrase: symbol - at_phrase),
    "dur": Primitive("duration", lambda duration: duration),
    "dur-ratio": Primitive("duration", lambda duration, previous_duration: duration / previous_duration),
    "ioi": Primitive("ioi", lambda ioi: ioi),
    "Leap": Primitive("pitch", lambda symbol, previous: _near(symbol - previous)),
    "Steps": Primitive("pitch", lambda symbol, previous: np.rint(_near(symbol - previous) * 0.58)),
    "Return": Primitive("pitch", lambda symbol, departed: _near(symbol - departed)),
    "Height": Primitive("pitch", lambda symbol, centre: _near(symbol - centre)),
    "FromTop": Primitive("pitch", lambda symbol, highest: _near(symbol - highest)),
    "FromBottom": Primitive("pitch", lambda symbol, lowest: _near(symbol - lowest)),
    "LocalDegree": Primitive("pitch", lambda symbol, local_tonic: (symbol - local_tonic) % 12),
    "Opening": Primitive("pitch", lambda symbol, previous: 0 * symbol - 1, lambda symbol: symbol // 6),
}
_MELODY |= {
    hedges: _MELODY[idyom] for hedges, idyom in {"Pitch": "cpitch", "PitchInt": "cpint", "Duration": "dur"}.items()
}

_SPEECH = {
    "Movement": Primitive("movement", lambda symbol: symbol // len(LENGTHS)),
    "Length": Primitive("length", lambda symbol: symbol % len(LENGTHS)),
}

PRIMITIVES: dict[Kind, dict[str, Primitive]] = {
    "chords": _CHORDS | _KEY | _TIMING,
    "melody": _MELODY | _KEY | _TIMING,
    "speech": _SPEECH | _TIMING,
    "rhythm": {"Ratio": Primitive("ratio", lambda symbol: symbol)} | _TIMING,
}
# The viewpoint that is each attribute itself. Those that read the symbol make it up between them.
BASIC: dict[Kind, dict[str, str]] = {
    "chords": {"root": "Root", "type": "ChordType", "position": "PosInBar"},
    "melody": {"pitch": "cpitch", "position": "PosInBar", "duration": "dur", "ioi": "ioi"},
    "speech": {"movement": "Movement", "length": "Length"},
    "rhythm": {"ratio": "Ratio"},
}
