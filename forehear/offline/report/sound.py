"""A take's recording, made small enough to go in a page."""

import io
from collections.abc import Iterator

import numpy as np
import soundfile

from forehear.adapters.audio.resample import RATE, Resample
from forehear.errors import InputError
from forehear.piece import Source
from forehear.samples import sane
from forehear.signals import Audio

LONGEST = 3 * 3600  # seconds; a browser must hold it all as one text
MP3_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000)
COMPRESSION = 0.85
# MP3 begins with so many samples of silence. Below this rate, a frame has no room to tell a player to skip them.
LEAD_IN, SKIPPED_FROM = 1105, 32000


def as_mp3(source: Source, *, speech: bool = False) -> bytes:
    """In mono, at a constant bit rate so that a browser can find any moment in it. Lost input is silence.

    Speech is brought down to the rate at which it is heard, which takes half the time and a third of the room.
    """
    if source.end > LONGEST:
        raise InputError(f"{source.name}: a page holds at most {LONGEST // 3600} hours of sound; leave out --sound")
    blocks, data = _blocks(source, speech), io.BytesIO()
    if (block := next(blocks, None)) is None:
        return b""
    how = {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": COMPRESSION}
    with soundfile.SoundFile(data, "w", block.rate, 1, **how) as file:
        written = lead_in = LEAD_IN if block.rate < SKIPPED_FROM else 0
        while block is not None:
            first = round(block.t * block.rate)
            while (missing := min(first - written, block.rate)) > 0:
                file.write(np.zeros(missing, np.float32))
                written += missing
            samples = block.samples[max(lead_in - first, 0) :]
            file.write(np.clip(sane(samples), -1, 1))
            written += len(samples)
            block = next(blocks, None)
    return data.getvalue()


def _blocks(source: Source, speech: bool) -> Iterator[Audio]:
    resample = Resample()
    for signal in source.signals:
        if isinstance(signal, Audio):
            kept = signal.rate in MP3_RATES and not (speech and signal.rate > RATE)
            found = [signal] if kept else resample.feed(signal)
            yield from (block for block in found if isinstance(block, Audio))
