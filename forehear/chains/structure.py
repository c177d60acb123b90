"""From scored events and beats to messages."""

from forehear import models
from forehear.adapters.key.finder import KeyFinder
from forehear.config.settings import Settings
from forehear.engine.structure.phrases import Phrases
from forehear.engine.structure.phrasing import Phrasing
from forehear.engine.structure.stage import MusicStructure, SpeechStructure
from forehear.modes import ALPHABETS
from forehear.piece import Medium
from forehear.stage import Stage
from forehear.symbols import Mode


def stages(settings: Settings, mode: Mode, stream: str) -> list[Stage]:
    """The last stages of a stream, which find its labels, chunks and spoken phrases."""
    if mode == "speech":
        return [SpeechStructure(settings.chunks, stream), Phrases()]
    phrasing = Phrasing(mode, models.model(f"phrasing_{mode}"))
    return [MusicStructure(settings.labels, settings.chunks, mode, stream, phrasing, settings.predictor.silence_after)]


def key_finder(settings: Settings, mode: Mode) -> list[KeyFinder]:
    """For the modes that have a key: the stage that finds it where the playing has not shown it."""
    return [KeyFinder(models.model("key-finder"), settings.predictor.piece_after)] if ALPHABETS[mode].tonal else []


def beats(medium: Medium, mode: Mode, stream: str) -> list[Stage]:
    """For music that is played: the stage that tells its beats. Symbols have none, and do not even load it."""
    if medium == "symbols" or mode == "speech":
        return []
    from forehear.engine.beats.next_chord import NextChord
    from forehear.engine.beats.stage import Beats

    chords = NextChord(models.model("next-chord"), transcribed=medium == "audio") if mode == "chords" else None
    return [Beats(stream, chords)]
