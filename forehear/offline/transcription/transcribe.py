"""A recording to a MIDI file, by the live network or by the unsupervised piano model."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from forehear import models
from forehear.adapters.audio.resample import RATE, Resample
from forehear.adapters.audio.spectra import HOP, LOWEST
from forehear.chains.audio import to_keys
from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.results.overwriting import protect
from forehear.io.results.products import TRANSCRIPTION
from forehear.io.results.splice_midi import TICKS, as_file
from forehear.io.store.drafts import replacing
from forehear.jit import Floats
from forehear.music.midi import NOTE_OFF, NOTE_ON
from forehear.offline.speech.speaking import recording, unbroken
from forehear.offline.transcription import piano
from forehear.piece import Source
from forehear.signals import Audio, KeyDown, KeyUp, Midi
from forehear.stage import through

PIANO_MINUTES = 120  # the piano model holds the whole recording, at about 10 MB a minute


log = logging.getLogger(__name__)


class Played(NamedTuple):
    """A note from `t` to `end` seconds, with MIDI's pitch and velocity."""

    t: float
    end: float
    pitch: int
    velocity: int


def transcribe(path: Path, out: Path, method: str, settings: Settings, *, force: bool = False) -> None:
    """Write the notes of a recording or take as a MIDI file. `method` is "network" or "piano"."""
    protect(out, TRANSCRIPTION, [path], settings, force=force)
    source = recording(path)
    if source.medium != "audio":
        raise InputError(f"{path}: holds no sound; `forehear analyze` writes such a take as MIDI, with -o {out}")
    with replacing(out) as file:
        notes = {"network": by_network, "piano": by_piano_model}[method](source, settings)
        file.write(to_midi(notes))
    if notes:
        log.info("%s: %d notes", out, len(notes))
    else:
        log.warning("%s: no notes were heard, so %s is empty", path, out)


def by_network(source: Source, settings: Settings) -> list[Played]:
    """Exactly the notes that `listen` would name chords from."""
    notes, down = [], {}
    for item in through(to_keys(settings, source.name), source.signals, source.end):
        if isinstance(item, KeyDown):
            down[item.pitch] = item
        elif isinstance(item, KeyUp):
            struck = down.pop(item.pitch)
            notes.append(Played(struck.t, item.t, item.pitch, struck.velocity))
    return sorted(notes)


def by_piano_model(source: Source, settings: Settings, rounds: int = piano.ROUNDS) -> list[Played]:
    """The notes that the unsupervised model finds, after so many `rounds` of learning the piano."""
    if source.end > 60 * PIANO_MINUTES:
        raise InputError(f"{source.name}: the piano method takes up to {PIANO_MINUTES} minutes; use the network")
    resample = Resample()
    items = (item for signal in unbroken(source.signals) for item in resample.feed(signal))
    blocks = (item.samples for item in items if isinstance(item, Audio))
    heard = piano.spectrogram(_centred(np.concatenate([np.zeros(0, np.float32), *blocks])))
    peaks = piano.peaks(heard)
    heard /= peaks[:, None]
    start = piano.Piano(**models.weights("piano").arrays).tuned(settings.transcriber.tuning)
    notes, loudest = [], peaks.max()
    for key, first, length, loudness in piano.transcribe(heard, start, rounds)[0]:
        # Synthesisers make amplitude about the square of velocity.
        velocity = min(max(round(100 * math.sqrt(loudness * peaks[first] / loudest)), 1), 127)
        notes.append(Played(first * HOP / RATE, (first + length - piano.LEAD) * HOP / RATE, LOWEST + key, velocity))
    return sorted(notes)


def _centred(samples: Floats) -> Floats:
    """A converter's constant offset would set the scale of the spectrogram, and be heard as the lowest keys."""
    samples -= samples.sum(dtype=float) / max(len(samples), 1)
    return samples


def to_midi(notes: Sequence[Played]) -> bytes:
    """The content of a MIDI file that plays the notes, to the millisecond."""
    changes = []
    for t, end, pitch, velocity in notes:
        first = round(t * TICKS)
        changes += [(first, velocity, pitch), (max(round(end * TICKS), first + 1), 0, pitch)]
    signals = (
        Midi(tick / TICKS, bytes((NOTE_ON if velocity else NOTE_OFF, pitch, velocity)))
        for tick, velocity, pitch in sorted(changes)
    )
    return as_file(signals, max((note.end for note in notes), default=0.0), TRANSCRIPTION.mark)
