"""Standard MIDI Files of types 0, 1 and 2, bare or in a RIFF wrapper, as the messages that a player would send."""

import heapq
import logging
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from forehear.errors import InputError
from forehear.io.formats.common import MOST_BEATS, MOST_SECONDS, read_bytes
from forehear.music.midi import (
    CLOCK,
    END_OF_SYSEX,
    PITCH_BEND,
    PROGRAM,
    QUARTER_FRAME,
    RESET,
    SONG_POSITION,
    SONG_SELECT,
    START,
    SYSEX,
)
from forehear.piece import Source
from forehear.signals import Control, Input, Midi

log = logging.getLogger(__name__)

MOST_QUARTERS = 200_000  # with a clock, whose ticks cost time even where nothing plays
ESCAPE, META = END_OF_SYSEX, RESET  # what these bytes mean in a file
END_OF_TRACK, TEMPO, TIME_SIGNATURE = 0x2F, 0x51, 0x58
# System messages do not belong in a file, but some recorders leave them in.
STRAY_DATA_BYTES = {QUARTER_FRAME: 1, SONG_POSITION: 2, SONG_SELECT: 1}

Ticked = tuple[int, bytes]


class Track(NamedTuple):
    """The bytes of messages, tempos and time signatures, each after its tick; and the last tick."""

    messages: list[Ticked]
    tempos: list[Ticked]
    metres: list[Ticked]
    end: int


class Timeline:
    """Ticks to seconds. Times are counted in whole numbers and divided once, so that equal ticks give equal seconds."""

    def __init__(self, division: int, tempos: list[Ticked], offset: float) -> None:
        self.offset = offset
        self.ticks_a_quarter = 0 if division & 0x8000 else division
        if self.ticks_a_quarter:
            self.unit, rate = division * 1_000_000, 500_000
        else:
            frames = 256 - (division >> 8)
            self.unit, rate, tempos = (division & 0xFF) * (30_000 if frames == 29 else frames * 1001), 1001, []
        if not self.unit:
            raise InputError("its header gives no unit of time")
        self.spans = [(0, 0, rate)]
        for tick, tempo in tempos:
            first, elapsed, rate = self.spans[-1]
            self.spans.append((tick, elapsed + (tick - first) * rate, int.from_bytes(tempo)))

    def seconds(self, ticks: Iterator[int], parts: int = 1) -> Iterator[float]:
        """The times of `ticks`, which never fall and are counted in `parts` of a tick."""
        spans, place, unit = self.spans, 0, self.unit * parts
        for tick in ticks:
            while place + 1 < len(spans) and spans[place + 1][0] * parts <= tick:
                place += 1
            first, elapsed, rate = spans[place]
            yield self.offset + (elapsed * parts + (tick - first * parts) * rate) / unit


def read(path: Path, clock: bool = False) -> Source:
    """A file's messages in seconds. With `clock`, MIDI clock and metre controls are added from its bars."""
    kind, division, tracks = _parse(read_bytes(path))
    # The tracks of type 2 are separate pieces, each with its own tempo.
    pieces = [[track] for track in tracks] if kind == 2 else [tracks]
    parts, end = [], 0.0
    for track in map(_merged, pieces):
        timeline = Timeline(division, track.tempos, end)
        end = next(timeline.seconds(iter([track.end])))
        parts.append((track, timeline))
    if end > MOST_SECONDS:
        raise InputError(f"lasts longer than {MOST_SECONDS:,} seconds")
    if clock and division & 0x8000:
        log.warning("%s: is timed in SMPTE frames, so it has no bars or beats to trust", path)
        clock = False
    if clock and sum(track.end for track, _ in parts) > MOST_QUARTERS * division:
        raise InputError(f"has more than {MOST_QUARTERS:,} beats, the limit with --clock")
    return Source(path.stem, "midi", _play(parts, clock), end)


def _merged(tracks: list[Track]) -> Track:
    messages, tempos, metres, ends = zip(*tracks, strict=True)

    def in_order(lists: tuple[list[Ticked], ...]) -> list[Ticked]:
        return sorted(chain.from_iterable(lists), key=itemgetter(0))

    return Track(in_order(messages), in_order(tempos), in_order(metres), max(ends))


def _play(parts: list[tuple[Track, Timeline]], clock: bool) -> Iterator[Input]:
    for place, (track, timeline) in enumerate(parts):
        if place:
            yield Control(timeline.offset, "piece")
        times = timeline.seconds(map(itemgetter(0), track.messages))
        played = map(Midi, times, map(itemgetter(1), track.messages))
        if clock:
            beats = timeline.seconds(iter(range(0, 24 * track.end, timeline.ticks_a_quarter)), parts=24)
            ticks = (Midi(t, bytes([CLOCK])) for t in beats)
            yield Midi(timeline.offset, bytes([START]))
            yield from heapq.merge(_metres(track, timeline), ticks, played, key=attrgetter("t"))
        else:
            yield from played


def _metres(track: Track, timeline: Timeline) -> Iterator[Input]:
    times = timeline.seconds(map(itemgetter(0), track.metres))
    for t, (_, signature) in zip(times, track.metres, strict=True):
        valid = 1 <= signature[0] <= MOST_BEATS and signature[1] <= 6
        yield Control(t, "metre", f"{signature[0]}/{2 ** signature[1]}" if valid else None)
        yield Control(t, "downbeat")


def _parse(content: bytes) -> tuple[int, int, list[Track]]:
    # RIFF and MacBinary wrappers put a short header of their own first.
    start = content.find(b"MThd\0\0\0", 0, 4096)
    if start < 0:
        raise InputError("not a MIDI file" if content else "is empty")
    if len(content) < start + 14:
        raise InputError("this MIDI file is cut short")
    kind, count, division = (int.from_bytes(content[start + n : start + n + 2]) for n in (8, 10, 12))
    if kind > 2:
        raise InputError(f"MIDI files of type {kind} do not exist")
    place = start + 8 + content[start + 7]
    tracks: list[Track] = []
    while place + 8 <= len(content):
        name, size = content[place : place + 4], int.from_bytes(content[place + 4 : place + 8])
        body = content[place + 8 : place + 8 + size]
        if name == b"MTrk":
            try:
                tracks.append(_track(body, whole=len(body) == size))
            except IndexError:
                raise InputError(f"track {len(tracks) + 1} of this MIDI file is cut short") from None
            except ValueError as error:
                raise InputError(f"track {len(tracks) + 1} of this MIDI file is damaged: {error}") from None
        place += 8 + size
    if not tracks or len(tracks) < count:
        raise InputError(f"this MIDI file is cut short or damaged: it has {len(tracks)} of its {count} tracks")
    return kind, division, tracks


def _quantity(body: bytes, place: int) -> tuple[int, int]:
    """A variable-length quantity, and the place after it."""
    value = 0
    for after in range(place + 1, place + 5):
        byte = body[after - 1]
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value, after
    raise ValueError(f"the number at its byte {place} is too long")


def _track(body: bytes, whole: bool) -> Track:
    messages: list[Ticked] = []
    tempos: list[Ticked] = []
    metres: list[Ticked] = []
    tick = place = running = 0
    while place < len(body) or not whole:
        delta, place = (body[place], place + 1) if body[place] < 0x80 else _quantity(body, place)
        tick += delta
        status = body[place]
        if status < SYSEX:
            # The standard has sysex and meta events cancel running status, but files rely on its surviving them.
            if status >= 0x80:
                running, place = status, place + 1
            if not running or body[place] >= 0x80:
                raise ValueError(f"its byte {place} belongs to no message")
            if PROGRAM <= running < PITCH_BEND:
                messages.append((tick, bytes((running, body[place]))))
                place += 1
            else:
                value = body[place + 1]  # Some editors write velocities above 127.
                messages.append((tick, bytes((running, body[place], value if value < 0x80 else 127))))
                place += 2
        elif status in (META, SYSEX, ESCAPE):
            meta = body[place + 1] if status == META else None
            if meta == END_OF_TRACK:
                break
            size, place = _quantity(body, place + 1 + (status == META))
            data, place = body[place : place + size], place + size
            if len(data) < size:
                raise IndexError
            if meta == TEMPO and size == 3 and any(data):
                tempos.append((tick, data))
            elif meta == TIME_SIGNATURE and size >= 2:
                metres.append((tick, data))
            elif status == SYSEX and data.endswith(bytes([END_OF_SYSEX])):
                messages.append((tick, bytes([SYSEX]) + data))
        else:
            place += 1 + STRAY_DATA_BYTES.get(status, 0)
    return Track(messages, tempos, metres, tick)
