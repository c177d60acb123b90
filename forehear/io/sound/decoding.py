"""All the sound in a file, whatever its header says. libsndfile decodes what it can read whole, and FFmpeg the rest."""

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io import files

BLOCK = 1 << 16
UNKNOWN = 2**63 - 1  # libsndfile's length for a file that was written through a pipe, or never closed
SPARE = 1 << 14  # bytes that headers and tags may take up
PADDING = 512  # bytes by which recorders round a file's size up
WIDTHS = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}  # bytes
WIDTHS |= dict.fromkeys(("PCM_S8", "PCM_U8", "ULAW", "ALAW"), 1)
# The containers that keep plain samples in one stretch, with the byte order that each has unless it says otherwise.
ORDERS = {"WAV": "LITTLE", "WAVEX": "LITTLE", "RF64": "LITTLE", "AIFF": "BIG", "CAF": "BIG", "AU": "BIG"}
INSTALL = "pip install 'forehear[media]'"

Frames = NDArray[np.float32]  # frames by channels


class Sound(NamedTuple):
    """An opened recording. Each call of `blocks` reads it from the start, as [frame, channel]."""

    rate: int
    channels: int
    subtype: str  # as libsndfile names them
    frames: int
    blocks: Callable[[], Iterator[Frames]]
    stated: int | None = None  # the frames that the header admits to, where there are more


class _Forwards(soundfile.SoundFile):
    """soundfile seeks after every read if it can, and in an MP3 each seek loses the bits saved up for later frames."""

    def seekable(self) -> bool:
        return False


class _Unreadable(InputError):
    """libsndfile cannot read all of it, though FFmpeg may."""


def open_sound(path: Path) -> Sound:
    """Find a file's decoder and its true length. Raises `InputError` if it cannot be read whole."""
    if path.suffix.lower() in files.MEDIA:
        if not find_spec("av"):
            raise InputError(f"{path}: {path.suffix} files need an extra: {INSTALL}")
        return _by_ffmpeg(path)
    try:
        return _by_libsndfile(path)
    except _Unreadable as error:  # a browser's WebM is often saved as .wav or .ogg, for one
        if not find_spec("av"):
            raise InputError(f"{error}; forehear may read it after {INSTALL}") from None
        with suppress(InputError):
            return _by_ffmpeg(path)
        raise


def _by_ffmpeg(path: Path) -> Sound:
    from forehear.io.sound import media

    blocks = partial(media.blocks, path, BLOCK)
    return Sound(*media.form(path), "", sum(map(len, blocks())), blocks)


def _by_libsndfile(path: Path) -> Sound:
    with _opened(path) as file:
        sound = Sound(file.samplerate, file.channels, file.subtype, file.frames, partial(_blocks, path, file.frames))
        if file.format in ORDERS and file.subtype in WIDTHS:
            return _with_tail(sound, file, path)
        if file.format == "MP3" or file.frames == UNKNOWN:
            frames = _count(file, path)
            sound = sound._replace(frames=frames, blocks=partial(_blocks, path, frames))
        elif file.frames > 0:
            try:
                file.seek(file.frames - 1)
                file.read(1)
            except soundfile.LibsndfileError:  # it is cut short, which reading will say, or cannot be sought in
                return sound
        if _sound_follows(path, _place(file), SPARE + path.stat().st_size // 1000):
            raise _Unreadable(
                f"{path}: can be read only up to {sound.frames / sound.rate:.1f} s, as it is several files joined or "
                "its header is wrong"
            )
        return sound


def _with_tail(sound: Sound, file: soundfile.SoundFile, path: Path) -> Sound:
    """A recorder writes the length last, so after a crash the samples simply go on past it. So they do past 4 GB."""
    first, width = _place(file), WIDTHS[file.subtype] * file.channels
    if not _sound_follows(path, first + sound.frames * width, PADDING):
        return sound
    frames = (path.stat().st_size - first) // width
    order = ORDERS[file.format] if file.endian == "FILE" else file.endian
    layout = {"samplerate": sound.rate, "channels": sound.channels, "subtype": sound.subtype, "endian": order}

    def blocks() -> Iterator[Frames]:
        with _reading(path) as raw:
            raw.seek(first)
            while len(content := raw.read(BLOCK * width)) >= width:
                yield soundfile.read(io.BytesIO(content), dtype="float32", always_2d=True, format="RAW", **layout)[0]

    return sound._replace(frames=frames, blocks=blocks, stated=sound.frames)


def _sound_follows(path: Path, place: int, spare: int) -> bool:
    """Whether more than `spare` bytes come after `place`, which are not markers, tags or a picture."""
    if (left := path.stat().st_size - place) <= spare:
        return False
    with path.open("rb") as raw:
        raw.seek(before := max(place - spare, 0))
        passed, opening = raw.read(place - before), raw.read(spare)  # a decoder reads ahead, perhaps into a tag
    if re.match(rb"\0?(RIFF....WAVE|FORM....AIF)", opening, re.DOTALL):
        raise InputError(f"{path}: is several files joined end to end; join them in a sound editor instead")
    if b"APETAGEX" in passed + opening:
        return False
    # A chunk is a name and a size, of 4 bytes either way round or in CAF of 8, after a byte of padding or none.
    chunk = re.match(rb"\0?[\w ]{4}(.{8})", opening, re.DOTALL)
    if chunk is None:
        return not re.match(rb"\0?ID3[\2-\4]\0", opening) or path.suffix.lower() == ".mp3"
    sizes = int.from_bytes(chunk[1][:4], "little"), int.from_bytes(chunk[1][:4]), int.from_bytes(chunk[1])
    return not any(0 < size <= left for size in sizes)


def _place(file: soundfile.SoundFile) -> int:
    """How far libsndfile has read. In a file that it has just opened, that is where plain samples start."""
    return os.lseek(file.name, 0, os.SEEK_CUR)


def _count(file: soundfile.SoundFile, path: Path) -> int:
    frames = 0
    try:
        while count := len(file.read(BLOCK, dtype="float32")):
            frames += count
    except soundfile.LibsndfileError:
        if file.format != "FLAC" or _place(file) < path.stat().st_size:
            raise
        return int(file.tell())  # the recorder died in the middle of a frame
    return frames


def _blocks(path: Path, frames: int) -> Iterator[Frames]:
    with _opened(path) as file:
        while frames and len(block := file.read(min(BLOCK, frames), dtype="float32", always_2d=True)):
            yield block
            frames -= len(block)


@contextmanager
def _reading(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as raw:
            yield raw
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except soundfile.LibsndfileError as error:
        raise _Unreadable(f"{path}: cannot be read as audio: {cause_of(error)}") from None


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    with _reading(path) as raw, _Forwards(raw.fileno(), closefd=False) as file:
        yield file


def cause_of(error: Any) -> str:
    """What a `LibsndfileError` says, to follow a colon in a message."""
    return str(error.error_string).removeprefix("Error : ").rstrip(".") or "it is damaged or cut short"
