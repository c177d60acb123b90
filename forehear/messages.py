"""The records that leave a `Listener`: one shape for MQTT, JSON Lines and Python.

Times are seconds from the start of the stream, and information is in bits. A field that does not apply is None here
and absent from `to_dict`.
"""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Literal

VERSION = 1


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Message:
    """What every record has: its stream, when the thing happened (`t`) and when that was known (`t_known`)."""

    kind: ClassVar[str]
    stream: str
    t: float
    t_known: float

    def to_dict(self) -> dict[str, Any]:
        """The record as it is published in JSON, with the version `v` and its `kind`."""
        record = {"v": VERSION, "kind": self.kind}
        for name in _FIELDS[self.kind]:
            if (value := getattr(self, name)) is not None:
                record[name] = value
        return record


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Event(Message):
    """A chord, note or syllable, and how expected it was."""

    kind: ClassVar[str] = "event"
    seq: int
    symbol: str
    surprise: float
    entropy: float
    stm_surprise: float
    ltm_surprise: float
    level: float
    chunk_start: bool
    next: list[tuple[str, float]]
    next_entropy: float
    root: int | None = None
    type: str | None = None
    pitches: tuple[int, ...] | None = None
    bass: int | None = None
    confidence: float | None = None
    colour_surprise: float | None = None
    held: bool | None = None
    pitch: int | None = None
    timing_surprise: float | None = None
    distribution: list[float] | None = None
    rank: float | None = None  # this and `expected` are always sent, but old takes lack them
    expected: list[tuple[str, float]] | None = None
    key: str | None = None
    name: str | None = None
    numeral: str | None = None
    tension: float | None = None
    echo: float | None = None
    echo_shift: int | None = None
    next_t: float | None = None
    cents: int | None = None


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Guess(Message):
    """The likeliest chord, told at once while its event must wait. The next guess or event replaces it."""

    kind: ClassVar[str] = "guess"
    symbol: str
    name: str
    confidence: float
    surprise: float
    level: float


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Colour(Message):
    """A new name for the chord of the event `seq`, as from C to Cmaj7 or C/E."""

    kind: ClassVar[str] = "colour"
    seq: int
    name: str
    pitches: tuple[int, ...]
    bass: int
    colour_surprise: float
    tension: float


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class HeardBeat(Message):
    """A beat, of the playing or of a MIDI clock. It foretells the time of the next, and the chord that will sound."""

    kind: ClassVar[str] = "beat"
    bpm: float
    confidence: float
    next_t: float
    beat: int | None = None
    beats: int | None = None
    next_symbol: str | None = None


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Continuation(Message):
    """What might be played next and when, in answer to the control `imagine`."""

    kind: ClassVar[str] = "continuation"
    symbols: list[str]
    times: list[float]


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Labels(Message):
    """What could only be said of an event once more had been heard."""

    kind: ClassVar[str] = "labels"
    seq: int
    end: float
    accent: bool
    accent_strength: float
    boundary: bool
    boundary_strength: float
    tonal_centre: int | None = None
    accent_type: str | None = None
    boundary_type: str | None = None
    painte: dict[str, float] | None = None
    duration_z: float | None = None
    measures: dict[str, float] | None = None
    main_strength: float | None = None


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Chunk(Message):
    """A run of events heard as one unit."""

    kind: ClassVar[str] = "chunk"
    first_seq: int
    last_seq: int
    end: float
    mean_surprise: float
    label: int


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Word(Message):
    """The labels of a word's syllables, where an alignment or a script gives the words."""

    kind: ClassVar[str] = "word"
    end: float
    text: str
    first_seq: int
    last_seq: int
    accent: bool
    accent_strength: float
    boundary: bool
    boundary_strength: float
    accent_type: str | None = None
    boundary_type: str | None = None


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Phrase(Message):
    """A stretch of speech up to a boundary. `main` is the middle of the syllable with its main accent."""

    kind: ClassVar[str] = "phrase"
    end: float
    main: float
    boundary_type: str
    text: str | None = None


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Line(Message):
    """The verdict on one reading of a script's line."""

    kind: ClassVar[str] = "line"
    end: float
    number: int
    text: str
    ok: bool
    problems: list[str]


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class HeardNote(Message):
    """A note found in polyphonic audio."""

    kind: ClassVar[str] = "note"
    pitch: int
    velocity: int


@dataclass(slots=True, kw_only=True, unsafe_hash=True)
class Mark(Message):
    """A moment that is no event: a silence, a new piece, lost input or a user's marker with its `text`."""

    kind: ClassVar[str] = "mark"
    what: Literal["silence", "piece", "gap", "marker"]
    text: str | None = None


KINDS: dict[str, type[Message]] = {
    kind.kind: kind
    for kind in (Event, Guess, Colour, HeardBeat, Continuation, Labels, Chunk, Word, Phrase, Line, HeardNote, Mark)
}
_FIELDS = {name: [field.name for field in fields(kind)] for name, kind in KINDS.items()}
