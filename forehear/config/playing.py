"""Settings for hearing notes as chords, melody and metre."""

import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, field_validator

from forehear.config.section import Section
from forehear.errors import InputError

USUAL_CHANNELS = (*range(1, 10), *range(11, 17))  # all but the drums
LONGEST_BAR = 256  # whole notes, the most that a memory can hold


class Signature(NamedTuple):
    """A time signature: 6/8 has 6 beats of the unit 8."""

    beats: int
    unit: int

    @property
    def compound(self) -> bool:
        """Whether its units are felt in threes, as in 6/8 and 12/8 but not 3/8."""
        return self.beats % 3 == 0 and self.beats > 3

    @property
    def pulses(self) -> int:
        """The beats that are felt in a bar: 6/8 has two."""
        return self.beats // 3 if self.compound else self.beats


def parse_signature(text: str) -> Signature:
    """A time signature such as "6/8"."""
    match = re.fullmatch(r"\s*([1-9][0-9]{0,2})\s*/\s*(1|2|4|8|16|32)\s*", text)
    if not match or int(match[1]) > LONGEST_BAR * int(match[2]):
        raise InputError(f"{text[:40]!r} is not a time signature such as 3/4 or 6/8")
    return Signature(int(match[1]), int(match[2]))


class MidiSettings(Section):
    """The `[midi]` table."""

    device: str | None = None
    clock_device: str | None = None
    api: Literal["alsa", "jack", "coremidi", "winmm"] | None = None
    virtual: bool = False
    channels: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field(USUAL_CHANNELS, min_length=1)
    stuck_after: float = Field(600.0, ge=1)

    @property
    def channels_chosen(self) -> bool:
        """If not, channel 10 is heard too whenever it is part of an MPE zone."""
        return self.channels != USUAL_CHANNELS


class ChordSettings(Section):
    """The `[chords]` table."""

    decide_within: float = Field(0.5, ge=0.06, le=2)
    labeller: Path | None = None


class MelodySettings(Section):
    """The `[melody]` table."""


class MetreSettings(Section):
    """The `[metre]` table."""

    signature: str | None = None
    track_beat: bool = True

    @field_validator("signature")
    @classmethod
    def _readable(cls, text: str | None) -> str | None:
        if text is not None:
            parse_signature(text)
        return text
