"""The sound of what phones, cameras and browsers record, decoded by FFmpeg through PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from forehear.errors import InputError
from forehear.io.formats.common import MOST_SECONDS

# FFmpeg goes by content, not by name, and would follow a playlist to other files or to the network. So it gets an
# open file, only formats that hold their own sound, and no protocol by which to open anything else.
OPTIONS = {
    "format_whitelist": "mov,matroska,aac,amr,asf,avi,mp3,ogg,flac,wav,aiff,caf",
    "protocol_whitelist": "none",
    "ignore_length": "1",  # of a WAV file
}
HOLE = 0.1  # seconds by which a frame may start late before the time between counts as silence


@contextmanager
def _frames(path: Path) -> Iterator[Iterator[Any]]:
    try:
        with path.open("rb") as raw, av.open(raw, "r", container_options=OPTIONS, metadata_errors="ignore") as file:
            if not file.streams.audio:
                raise InputError(f"{path}: has no sound in it")
            yield _decoded(file, file.streams.best("audio") or file.streams.audio[0])
    except av.FFmpegError:
        raise InputError(f"{path}: cannot be read as audio: it is damaged, unfinished or of another kind") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _decoded(file: Any, stream: Any) -> Iterator[Any]:
    for packet in file.demux(stream):
        with suppress(av.InvalidDataError):  # as a player does; the next frame's time says how much is missing
            yield from packet.decode()


def form(path: Path) -> tuple[int, int]:
    """The rate and the channels. A header may not know them, so they are those of the first sound."""
    with _frames(path) as frames:
        for frame in frames:
            return frame.sample_rate, len(frame.layout.channels)
    raise InputError(f"{path}: cannot be read as audio: none of its sound can be decoded")


def blocks(path: Path, size: int) -> Iterator[NDArray[np.float32]]:
    """Frames by channels, `size` or somewhat more at a time."""
    waiting, count = [], 0
    for piece in _pieces(path, size):
        waiting.append(piece)
        if (count := count + len(piece)) >= size:
            yield np.concatenate(waiting)
            waiting, count = [], 0
    if waiting:
        yield np.concatenate(waiting)


def _pieces(path: Path, longest: int) -> Iterator[NDArray[np.float32]]:
    """All in the form of the first, with silence where a recorder sent nothing."""
    with _frames(path) as frames:
        first, kind, due = None, None, 0.0
        for frame in frames:
            first = first or frame
            rate, channels = first.sample_rate, len(first.layout.channels)
            if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
                converter = av.AudioResampler("flt", first.layout, rate)
            start = due if frame.time is None or first.time is None else frame.time - first.time
            if start > MOST_SECONDS:
                raise InputError(f"{path}: lasts longer than {MOST_SECONDS:,} seconds")
            missing = round((start - due) * rate) if start - due > HOLE else 0
            for done in range(0, missing, longest):
                yield np.zeros((min(longest, missing - done), channels), np.float32)
            due = start + frame.samples / frame.sample_rate
            for converted in converter.resample(frame):
                yield np.asarray(converted.to_ndarray(), np.float32).reshape(-1, channels)
