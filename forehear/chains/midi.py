"""From MIDI, or from notes found in audio, to chords or to the leading voice."""

from pathlib import Path

import numpy as np

from forehear import models
from forehear.adapters.beat.tracker import BeatTracker
from forehear.adapters.chords.colour import Colour
from forehear.adapters.chords.labeller import LABELLER_VERSION, Labeller, untrained
from forehear.adapters.chords.perceptron import Perceptron
from forehear.adapters.chords.recogniser import LONGEST_REST, Recogniser
from forehear.adapters.midi.keyboard import Keyboard
from forehear.adapters.midi.leading_voice import LeadingVoice
from forehear.adapters.midi.metre import Metre
from forehear.adapters.midi.strikes import Strikes
from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.store import stored
from forehear.nn.network import Model
from forehear.stage import Stage
from forehear.symbols import Mode


def stages(settings: Settings, mode: Mode, stream: str) -> list[Stage]:
    """The adapters from `Midi` to `Beat`, and to `Chord` or, in melody mode, to `Note`."""
    return [Keyboard(settings.midi), *from_notes(settings, mode)]


def from_notes(
    settings: Settings, mode: Mode, *, transcribed: bool = False, network: str = "chord-network"
) -> list[Stage]:
    """Stages that take `KeyDown`, `KeyUp` and `Sound`. Notes that are `transcribed` come late and may be wrong."""
    beats = beat_stages(settings, transcribed=transcribed)
    if mode == "melody":
        return [*beats, LeadingVoice(models.model("leading-voice")), Metre(settings.metre)]
    model = models.model(network)
    chords = Recogniser(
        Labeller(model, load_labeller(settings.chords.labeller) if settings.chords.labeller else None),
        Colour(model.arrays["tensions"], model.arrays["basses"]),
        decide_within=settings.chords.decide_within,
        # A chord must have ended by the time that a silence is marked.
        longest_rest=min(LONGEST_REST, 0.75 * settings.predictor.silence_after),
    )
    strikes = Strikes(transcribed=transcribed, afresh=settings.predictor.piece_after)
    return [*beats, strikes, chords, Metre(settings.metre)]


def beat_stages(settings: Settings, *, transcribed: bool) -> list[Stage]:
    """The stage that adds a `Beat` to keys, drums or the notes of a line, unless it is turned off."""
    metre = settings.metre
    return [BeatTracker(models.model("beat"), metre, transcribed=transcribed)] if metre.track_beat else []


def load_labeller(path: Path) -> tuple[Perceptron, Model]:
    """The weights of a user's chord labeller. Raises `InputError` if the file is not a usable one."""
    arrays, facts = stored.load(path.expanduser(), "labeller", LABELLER_VERSION)
    for name, blank in untrained()._asdict().items():
        part = arrays.get(name)
        if part is None or (part.shape, part.dtype) != (blank.shape, blank.dtype) or not np.abs(part).max() < 1e6:
            raise InputError(f"{path}: this labeller's {name} weights are missing or unusable")
    # A labeller leans on the scores of the network that it was trained on, so each released network is kept.
    network = "chord-network" if facts.get("network") == LABELLER_VERSION else "chord-network-1"
    return Perceptron(*(arrays[name] for name in Perceptron._fields)), models.model(network)
