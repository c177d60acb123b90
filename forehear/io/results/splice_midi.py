"""Passages of MIDI end to end, each sounding as it did in its place, with nothing left on."""

import io
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import BinaryIO

import mido

from forehear.music.midi import (
    ALL_NOTES_OFF,
    ALL_SOUND_OFF,
    CHANNEL,
    CONTROLLER,
    DRUM_CHANNEL,
    END_OF_SYSEX,
    KEY_PRESSURE,
    KIND,
    NOTE_OFF,
    NOTE_ON,
    PITCH_BEND,
    PROGRAM,
    SECOND_HOLD,
    SOFT_PEDAL,
    SOSTENUTO,
    SUSTAIN,
    SYSEX,
)
from forehear.signals import Control, Midi, Signal

TICKS = 1000  # to a second
STRAY = 0.05  # seconds; a note that reaches less far over an edge belongs to the other side
LIFT = 0.03  # seconds before a join at which keys and pedals come up, so that dampers have time to fall
PEDALS = (SUSTAIN, SOSTENUTO, SOFT_PEDAL, SECOND_HOLD)
SILENCERS = (ALL_SOUND_OFF, *range(ALL_NOTES_OFF, 128))
ORDERED = (0, 6, 32, 38, *range(96, 102))  # banks and parameters, whose meaning depends on what came before

Timed = tuple[float, bytes]


class Instrument:
    """What the messages so far have left sounding and set."""

    def __init__(self) -> None:
        self.keys: dict[tuple[int, int], bytes] = {}  # by channel and pitch, the message that struck it
        self.pedals: dict[bytes, bytes] = {}
        self.bent: set[int] = set()
        self.unsent: dict[Hashable, bytes] = {}  # settings changed since the last passage, in order
        self._count = 0

    def hear(self, data: bytes) -> None:
        """Take one whole channel or system exclusive message."""
        kind, channel = data[0] & KIND, data[0] & CHANNEL
        if kind == NOTE_ON and data[2]:
            self.keys[channel, data[1]] = data
        elif kind in (NOTE_ON, NOTE_OFF):
            self.keys.pop((channel, data[1]), None)
        elif kind == CONTROLLER and data[1] in PEDALS:
            self.pedals[data[:2]] = data
        elif kind != KEY_PRESSURE:
            self._set(kind, channel, data)

    def _set(self, kind: int, channel: int, data: bytes) -> None:
        self._count += 1
        name: Hashable = data if kind == SYSEX else data[:2] if kind == CONTROLLER else data[0]
        if kind == PROGRAM or (kind == CONTROLLER and data[1] in ORDERED):
            name = ("in order", self._count)
        elif kind == CONTROLLER and data[1] in SILENCERS:
            self.keys = {key: struck for key, struck in self.keys.items() if key[0] != channel}
        elif kind == CONTROLLER and data[1] == 121:
            self.pedals = {name: pedal for name, pedal in self.pedals.items() if name[0] != data[0]}
        elif kind == PITCH_BEND:
            self.bent.add(channel)
        self.unsent.pop(name, None)
        self.unsent[name] = data

    def letting_go(self) -> list[bytes]:
        """The messages that would lift every key and pedal that is down."""
        keys = [bytes((NOTE_OFF | channel, pitch, 64)) for channel, pitch in self.keys]
        return keys + [name + b"\0" for name, pedal in self.pedals.items() if pedal[2]]


def write_passages(
    signals: Iterable[Signal], spans: Sequence[tuple[float, float]], file: BinaryIO, mark: str = "forehear"
) -> None:
    """One track with a tick to the millisecond. Its tempo and bars mean nothing, and `mark` says what wrote it."""
    opening = [mido.MetaMessage("text", text=mark), mido.MetaMessage("set_tempo", tempo=500_000)]
    track, previous = mido.MidiTrack(opening), 0
    for t, data in _spliced(iter(signals), spans):
        tick = max(round(t * TICKS), previous)
        track.append(mido.Message.from_bytes(data, time=tick - previous))
        previous = tick
    mido.MidiFile(type=0, ticks_per_beat=TICKS // 2, tracks=[track]).save(file=file)


def as_file(signals: Iterable[Signal], end: float, mark: str) -> bytes:
    """All of a performance that lasts until `end`."""
    write_passages(signals, [(0.0, end + 2 * STRAY)], file := io.BytesIO(), mark)
    return file.getvalue()


def _whole(data: bytes) -> bool:
    """Whether this is a whole channel or system exclusive message, which are all that a file may hold."""
    if data[:1] == bytes([SYSEX]):
        return data.endswith(bytes([END_OF_SYSEX])) and data[1:-1].isascii()
    return len(data) > 1 and NOTE_OFF <= data[0] < SYSEX and data[1:].isascii() and len(data) == 3 - (data[0] >> 5 == 6)


def _spliced(signals: Iterator[Signal], spans: Sequence[tuple[float, float]]) -> Iterator[Timed]:
    source, played, now = Instrument(), Instrument(), 0.0
    waiting = next(signals, None)

    def until(limit: float) -> Iterator[Timed]:
        nonlocal waiting
        while waiting and waiting.t < limit:
            if isinstance(waiting, Midi):
                messages = [waiting.data] if _whole(waiting.data) else []
            else:  # where input was lost, whatever was held is let go
                messages = source.letting_go() if isinstance(waiting, Control) and waiting.action == "gap" else []
            for data in messages:
                source.hear(data)
                yield waiting.t, data
            waiting = next(signals, None)

    for start, end in spans:
        for _ in until(start):
            pass
        opening = [*source.unsent.values(), *(pedal for pedal in source.pedals.values() if pedal[2])]
        held = dict(source.keys)
        inside = list(until(start + STRAY))
        opening += [struck for key, struck in held.items() if source.keys.get(key) is struck and key[0] != DRUM_CHANNEL]
        inside += until(end - STRAY)
        source.unsent.clear()
        for t, data in [*((start, data) for data in opening), *inside]:
            kind, channel = data[0] & KIND, data[0] & CHANNEL
            if kind in (NOTE_ON, NOTE_OFF):
                sounding = (channel, data[1]) in played.keys
                if kind == NOTE_ON and data[2] and sounding:  # some instruments count how often a key was struck
                    yield now + t - start, bytes((NOTE_OFF | channel, data[1], 64))
                elif not sounding and (kind == NOTE_OFF or not data[2]):
                    continue
            played.hear(data)
            yield now + t - start, data
        now += end - start
        for data in played.letting_go():
            played.hear(data)
            yield now - LIFT, data
    for channel in sorted(played.bent):
        yield now, bytes((PITCH_BEND | channel, 0, 64))
