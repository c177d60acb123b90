"""Which MIDI channels are heard, how far each bends, and which make up an MPE zone."""

import math

from forehear.adapters.midi.bend import MPE_RANGE, USUAL_RANGE, Bend
from forehear.config.playing import MidiSettings
from forehear.music import midi
from forehear.stage import INSTANT

BEND_RANGE, MPE_ZONE, NO_PARAMETER = (0, 0), (0, 6), (127, 127)  # registered parameters
LOWER_MANAGER, UPPER_MANAGER = 0, 15

# An MPE controller seldom declares its zone to a program that starts after it. But it gives each note a channel of
# its own, and sets that channel's bend and timbre just before the note, as nothing else does.
JUST_BEFORE = 0.01  # seconds
PROOF = 3  # such notes in a row


class Channels:
    """Channels count from 0. A zone's manager channel carries the pedals and the common bend of all its members."""

    def __init__(self, settings: MidiSettings) -> None:
        self._chosen = frozenset(number - 1 for number in settings.channels)
        self._by_default = not settings.channels_chosen
        self.heard = self._chosen
        self.bends = [Bend() for _ in range(16)]
        self.managers = list(range(16))  # outside a zone, each channel is its own
        self._parameters = [NO_PARAMETER] * 16
        self._bent, self._coloured = [-math.inf] * 16, [-math.inf] * 16
        self._prepared: list[tuple[float, int]] = []  # the latest notes that looked like MPE

    def members(self, manager: int) -> list[int]:
        """The channel itself, and those that it manages."""
        return [channel for channel in range(16) if manager in (channel, self.managers[channel])]

    def bend(self, t: float, channel: int, value: int) -> None:
        """Take a pitch bend message, with its 14-bit `value`."""
        self._bent[channel] = t
        self.bends[channel].move(t, value)

    def control(self, t: float, channel: int, number: int, value: int) -> None:
        """Take a control change, which may set a bend range or declare a zone."""
        parameter = self._parameters[channel]
        if number == midi.TIMBRE:
            self._coloured[channel] = t
        elif number in (midi.RPN, midi.RPN_FINE):
            self._parameters[channel] = (value, parameter[1]) if number == midi.RPN else (parameter[0], value)
        elif number in (midi.NRPN, midi.NRPN_FINE):
            self._parameters[channel] = NO_PARAMETER
        elif number == midi.DATA_ENTRY and parameter == MPE_ZONE and channel in (LOWER_MANAGER, UPPER_MANAGER):
            self._declare(channel, min(value, 15))
        elif number in (midi.DATA_ENTRY, midi.DATA_ENTRY_FINE) and parameter == BEND_RANGE:
            semitones = value if number == midi.DATA_ENTRY else int(self.bends[channel].range) + min(value, 99) / 100
            manager = self.managers[channel]
            for each in {channel} if manager == channel else set(self.members(manager)) - {manager}:
                self.bends[each].range = semitones

    def strike(self, t: float, channel: int) -> None:
        """Take a note-on, which may reveal an MPE zone that was never declared."""
        if t - min(self._bent[channel], self._coloured[channel]) > JUST_BEFORE + INSTANT or channel == LOWER_MANAGER:
            self._prepared.clear()
        elif self.managers[channel] == channel and all(
            channel != other and t > then + INSTANT for then, other in self._prepared
        ):
            self._prepared.append((t, channel))
            if len(self._prepared) == PROOF:
                self._prepared.clear()
                self._declare(LOWER_MANAGER, 15)

    def _declare(self, manager: int, count: int) -> None:
        zone = range(1, count + 1) if manager == LOWER_MANAGER else range(15 - count, 15)
        for channel in self.members(manager):
            self.managers[channel], self.bends[channel].range = channel, USUAL_RANGE
        for channel in zone:
            self.managers[channel], self.bends[channel].range = manager, MPE_RANGE
        if self._by_default:  # channel 10 is not drums here
            self.heard = self._chosen | {channel for channel in range(16) if self.managers[channel] != channel}
