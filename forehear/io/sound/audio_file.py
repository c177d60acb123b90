"""Sound files, read in blocks."""

import logging
import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from forehear.errors import InputError
from forehear.io.sound.decoding import BLOCK, Frames, Sound, open_sound
from forehear.piece import Source
from forehear.samples import sane
from forehear.signals import Audio

log = logging.getLogger(__name__)

RATES = (4_000, 768_000)
SURVEY = 60  # seconds in which the channels are compared
INVERTED = -0.7  # a correlation, below which a plain mix would lose over 8 dB


def read_audio(path: Path) -> Source:
    """A file at its own rate, with its channels mixed to one."""
    sound = open_sound(path)
    if not RATES[0] <= sound.rate <= RATES[1]:
        raise InputError(f"{path}: its sample rate of {sound.rate} Hz is outside {RATES[0]} to {RATES[1]} Hz")
    return Source(path.stem, "audio", _mixed(sound, path), sound.frames / sound.rate)


def _shares(sound: Sound) -> Frames:
    """Of each channel in the mix. One that is wired the wrong way round would cancel the others, so it is turned."""
    products = np.zeros((sound.channels, sound.channels))
    if sound.channels > 1:
        for block in islice(sound.blocks(), math.ceil(SURVEY * sound.rate / BLOCK)):
            block = sane(block).clip(-1, 1)  # so that no spike outweighs the rest
            products += block.T @ block
    sizes = np.sqrt(products.diagonal())
    loudest = sizes.argmax()
    inverted = products[loudest] < INVERTED * sizes * sizes[loudest]
    return (np.where(inverted, -1, 1) / len(sizes)).astype(np.float32)


def _mixed(sound: Sound, path: Path) -> Iterator[Audio]:
    if sound.stated is not None:
        lengths = sound.stated / sound.rate, sound.frames / sound.rate
        log.warning("%s: its header says %.1f s, but it holds %.1f s; all of it is heard", path, *lengths)
    shares, done, warned = _shares(sound), 0, False
    for block in sound.blocks():
        if (clean := sane(block)) is not block and not warned:
            warned, t = True, (done + (clean != block).any(axis=1).argmax()) / sound.rate
            log.warning("%s: has damaged samples, the first at %.1f s; they are heard as silence", path, t)
        # Column by column: numpy's sum over a short last axis is many times slower.
        first, *others = map(np.multiply, clean.T, shares)
        yield Audio(done / sound.rate, sum(others, first), sound.rate)
        done += len(block)
