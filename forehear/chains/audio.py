"""From the sound of music to chords, or to the notes of one voice or instrument."""

from forehear import models
from forehear.adapters.audio.polyphony import Polyphony
from forehear.adapters.audio.resample import Resample
from forehear.adapters.audio.solo import Solo
from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.stage import Stage
from forehear.symbols import Mode


def stages(settings: Settings, mode: Mode, stream: str) -> list[Stage]:
    """The adapters from `Audio` to `Beat`, and to `Chord` or, in melody mode, to `Note`."""
    if mode == "melody":
        return [
            Resample(),
            Solo(models.model("solo-lead"), models.model("solo-onsets"), settings.transcriber),
            *midi.beat_stages(settings, transcribed=True),
        ]
    # A user's labeller leans on the network for MIDI, which then finds the keys too.
    network = "chord-network" if settings.chords.labeller else "audio-chords"
    return [
        *to_keys(settings, stream, salience=True),
        *midi.from_notes(settings, mode, transcribed=True, network=network),
    ]


def to_keys(settings: Settings, stream: str, *, salience: bool = False) -> list[Stage]:
    """Stages that take `Audio` and give `HeardNote`, `KeyDown`, `KeyUp` and `Sound`, and if asked `Salience`."""
    return [Resample(), Polyphony(models.model("transcriber"), settings.transcriber, stream, salience=salience)]
