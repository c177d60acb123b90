"""Notes from a score or a list: a melody if they come one at a time, and otherwise what a keyboard would send."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from forehear.errors import InputError
from forehear.io.formats.common import MOST_SECONDS
from forehear.music.midi import NOTE_OFF, NOTE_ON
from forehear.piece import Source
from forehear.signals import Input, Midi


class Written(NamedTuple):
    """A note at a MIDI pitch. Times are in seconds or in quarter notes, as the caller has them."""

    start: float
    end: float
    pitch: int


def is_single_line(notes: Sequence[Written]) -> bool:
    """Legato overlaps the next note a little. A note that starts with another, or lasts through it, is harmony."""
    return all(a.start < b.start and a.end < max(b.end, b.start + 1e-6) for a, b in pairwise(sorted(notes)))


def played(name: str, notes: Sequence[Written], clock: Iterable[Input] = ()) -> Source:
    """Notes timed in seconds as MIDI of even velocity, merged with any `clock` signals."""
    if not all(0 <= note.start <= note.end <= MOST_SECONDS for note in notes):
        raise InputError(f"a note ends before it starts, or lies outside 0 to {MOST_SECONDS:,} seconds")
    sounding = [note for note in notes if note.end > note.start]
    releases = [Midi(note.end, bytes((NOTE_OFF, note.pitch, 0))) for note in sounding]
    strikes = [Midi(note.start, bytes((NOTE_ON, note.pitch, 80))) for note in sorted(sounding, key=attrgetter("pitch"))]
    signals = sorted([*clock, *releases, *strikes], key=attrgetter("t"))
    return Source(name, "midi", signals, signals[-1].t if signals else 0.0)
