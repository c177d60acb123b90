"""A speaker's usual pitch, loudness and pace, measured once so that they need not be learned while listening."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from forehear.adapters.speech.speaker import USUAL_SPREAD, Norms, Traits
from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.offline.speech import speaking
from forehear.offline.speech.labelled import audio_files

FEWEST = 30  # voiced syllables: about ten seconds of speech


def measure_speaker(paths: Iterable[Path], settings: SpeechSettings) -> tuple[Norms, int]:
    """The norms of the voice in these recordings, and how many syllables they rest on."""
    sounds, traits = audio_files(paths), []
    for source in map(speaking.recording, sounds):
        traits += [
            syllable.traits for syllable in speaking.described(speaking.front_rows(source, settings), source.end)
        ]
    voiced = sum(not np.isnan(one.pitch) for one in traits)
    if voiced < FEWEST:
        raise InputError(f"{sounds[0]}: {voiced} voiced syllables were heard, and a calibration needs {FEWEST}")
    # A monotone would otherwise make every later movement look enormous.
    spread = np.maximum(np.nanstd(traits, axis=0), USUAL_SPREAD / 3)
    return Norms(Traits(*np.nanmean(traits, axis=0).tolist()), Traits(*spread.tolist())), len(traits)
