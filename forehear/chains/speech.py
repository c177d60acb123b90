"""Audio to syllables and their labels."""

from forehear import models
from forehear.adapters.audio.resample import Resample
from forehear.adapters.speech.framing import Framing
from forehear.adapters.speech.network import ProsodyNetwork, ReleasedNetwork
from forehear.adapters.speech.speaker import Norms
from forehear.adapters.speech.syllables import Syllables
from forehear.adapters.speech.tagging import Tagger, Tagging
from forehear.config.settings import Settings
from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.io.store import speech_files
from forehear.stage import Stage
from forehear.symbols import Mode


def stages(settings: Settings, mode: Mode, stream: str) -> list[Stage]:
    """The adapters from `Audio` to `Syllable` and `Prosody`."""
    return [*front_end(settings.speech), Syllables(calibration(settings.speech)), tagging(settings.speech)]


def front_end(settings: SpeechSettings) -> list[Stage]:
    """The stages from `Audio` at any rate to frames of pitch, loudness and syllable cues."""
    return [Resample(), Framing(models.model("speech-frames"), settings)]


def calibration(settings: SpeechSettings) -> Norms | None:
    """The norms in the speaker file that the settings name, or None if they name none."""
    return speech_files.load_speaker(settings.speaker) if settings.speaker else None


def tagging(settings: SpeechSettings, own: Tagger | None = None) -> Tagging:
    """`own` stands in for the tagger that the settings name."""
    if own is None:
        own = speech_files.load_tagger(settings.tagger) if settings.tagger else {}
    used = {name for judge in own.values() for name in judge.features}
    # A tagger leans on every verdict of the network that it was trained on, so each released network is kept.
    if used and "main" not in used:
        network: ProsodyNetwork = ReleasedNetwork(models.model("speech-tagger-1"))
    else:
        network = ProsodyNetwork(models.model("speech-tagger"))
    if not used <= {*network.features, *network.verdicts}:
        raise InputError(f"{settings.tagger}: this tagger uses features of a newer forehear; upgrade")
    return Tagging(network, own, settings)
