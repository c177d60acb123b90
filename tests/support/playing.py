"""Making MIDI, and hearing it with the adapters alone."""

from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.signals import Chord, Midi, Note
from forehear.symbols import NAMES
from tests.support.stages import run


def note(pitch, start, end, velocity=80, channel=0):
    return [Midi(start, bytes([0x90 + channel, pitch, velocity])), Midi(end, bytes([0x80 + channel, pitch, 0]))]


def chord(pitches, start, end, roll=0.0, velocity=80):
    return [message for n, pitch in enumerate(pitches) for message in note(pitch, start + n * roll, end, velocity)]


def controller(t, number, value, channel=0):
    return [Midi(t, bytes([0xB0 + channel, number, value]))]


def in_order(*parts):
    return sorted((signal for part in parts for signal in part), key=lambda signal: signal.t_known)


def hear(*parts, mode="chords", **settings):
    signals = in_order(*parts)
    return run(midi.stages(Settings(**settings), mode, "test"), signals, signals[-1].t_known + 5)


def events(*parts, **options):
    return [item for item in hear(*parts, **options) if isinstance(item, Chord | Note)]


def names(chords):
    return [NAMES["chords"][each.symbol] for each in chords]
