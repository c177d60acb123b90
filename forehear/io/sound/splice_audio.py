"""Passages of sound end to end, each fading into the next."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from forehear.errors import InputError
from forehear.io import takes
from forehear.io.results.products import DIGEST_MARK
from forehear.io.sound.decoding import Frames, Sound, cause_of, open_sound
from forehear.io.store.drafts import replacing
from forehear.samples import sane
from forehear.signals import Audio

FADE = 0.03  # seconds. A passage fades in before it starts, so its first attack is whole
BLOCK = 1 << 14  # frames written at once; libsndfile's Vorbis encoder overflows its stack on long writes
FORMATS = {".wav": "WAV", ".flac": "FLAC", ".aif": "AIFF", ".aiff": "AIFF", ".ogg": "OGG", ".mp3": "MP3"}
LOSSLESS = ("PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")

Read = Callable[[int, int], Frames]  # from one frame to another, or to the end; neither ever goes back


class Tape(NamedTuple):
    """A recording or a take from which stretches are read in order."""

    rate: int
    channels: int
    subtype: str
    read: Read


def _tape(path: Path) -> Tape:
    if takes.is_take(path):
        rate = next(signal.rate for signal in takes.read_take(path).source.signals if isinstance(signal, Audio))

        def recorded(first: int, last: int) -> Frames:
            blocks = [block.samples for block in takes.audio_between(path, rate, first, last)]
            return np.concatenate([np.zeros(0, np.float32), *blocks])[:, None]

        return Tape(rate, 1, "FLOAT", recorded)
    sound = open_sound(path)
    return Tape(sound.rate, sound.channels, sound.subtype, _winding(sound))


def _winding(sound: Sound) -> Read:
    """Most compressed sound cannot be sought in to the sample, so all before a passage is decoded."""
    blocks, kept, end = sound.blocks(), np.zeros((0, sound.channels), np.float32), 0

    def read(first: int, last: int) -> Frames:
        nonlocal kept, end
        parts = [kept]
        while end < last and (block := next(blocks, None)) is not None:
            if end <= first:
                parts.clear()
            parts.append(block)
            end += len(block)
        kept = np.concatenate(parts)
        kept = kept[first - (end - len(kept)) :]
        return kept[: last - first].copy()

    return read


def write_passages(path: Path, spans: Sequence[tuple[float, float]], out: Path) -> None:
    """From a sound file or a take, at its own rate and with all its channels. It lasts as long as the spans do."""
    form = FORMATS.get(out.suffix.lower(), "FLAC")  # a device has no suffix, and FLAC can go through a pipe
    sound = _tape(path)
    try:
        with replacing(out) as draft:
            depths = [*([sound.subtype] if sound.subtype in LOSSLESS else []), "PCM_24", None]
            subtype = next(depth for depth in depths if soundfile.check_format(form, depth))
            with soundfile.SoundFile(
                draft.fileno(), "w", sound.rate, sound.channels, subtype, format=form, closefd=False
            ) as file:
                file.comment = DIGEST_MARK
                for frames in _spliced(sound, spans):
                    for first in range(0, len(frames), BLOCK):
                        file.write(frames[first : first + BLOCK])
    except soundfile.LibsndfileError as error:
        raise InputError(f"{out}: cannot be made from {path}: {cause_of(error)}") from None


def _spliced(sound: Tape, spans: Sequence[tuple[float, float]]) -> Iterator[Frames]:
    fade = round(FADE * sound.rate)
    # The two sides of a join sum to one, so it is never louder than the louder of them.
    rising = (np.sin(np.linspace(0, np.pi / 2, fade, dtype=np.float32)) ** 2)[:, None]
    tail = np.zeros((fade, sound.channels), np.float32)
    for n, (start, end) in enumerate(spans):
        first = round(start * sound.rate) - fade
        last = first + round((end - start) * sound.rate) + fade * (n + 1 < len(spans))
        found = sane(sound.read(max(first, 0), last))
        if first < 0:  # nothing comes before the recording, which may itself begin loud
            found[:fade] *= rising[: len(found)]
        missing = last - max(first, 0) - len(found)
        frames = np.pad(found, ((max(-first, 0), missing), (0, 0)))
        frames[:fade] = frames[:fade] * rising + tail
        tail = frames[-fade:] * rising[::-1]
        yield frames[:-fade]
    yield tail
