"""Any file that forehear can hear, as the streams that it holds."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from forehear.errors import InputError
from forehear.io import takes
from forehear.io.formats import corpus, midi, score, text
from forehear.io.formats.common import within
from forehear.io.takes import is_take
from forehear.piece import Piece, Source
from forehear.symbols import Mode

MIDI = (".mid", ".midi", ".kar", ".rmi", ".smf")
# What only FFmpeg reads.
MEDIA = (".m4a", ".m4b", ".mp4", ".m4v", ".mov", ".aac", ".3gp", ".amr", ".webm", ".weba", ".mka", ".mkv", ".wma")
AUDIO = (
    ".wav",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".mp3",
    ".aif",
    ".aiff",
    ".aifc",
    ".au",
    ".caf",
    ".w64",
    ".rf64",
    ".wave",
    ".bwf",
    ".sph",
    ".nist",
    *MEDIA,
)
CORPORA = (".jsonl", ".ndjson")
SCORES = (".musicxml", ".xml", ".mxl", ".krn", ".kern", ".abc")
SUFFIXES = frozenset((*MIDI, *AUDIO, *CORPORA, *SCORES, *text.READERS))
# Files that may hold several streams.
COLLECTIONS = frozenset((*CORPORA, *text.READERS, ".abc"))
# Text that comes with a collection without being part of it.
PAPERWORK = ("readme", "license", "licence", "copying")


def read(path: Path | str, *, clock: bool = False, mode: Mode | None = None) -> Iterator[Source]:
    """A source for each piece in a file, or the one source of a recording.

    `clock` trusts a MIDI file's bars and beats. `mode` chooses between the chords and the melody of a file with both.
    """
    path = Path(path)
    if is_take(path):
        yield takes.read_take(path).source
    elif path.suffix.lower() in AUDIO:
        from forehear.io.sound.audio_file import read_audio

        yield read_audio(path)
    else:
        with within(path):
            try:
                for found in _contents(path, clock, mode):
                    yield source_of(found) if isinstance(found, Piece) else found
            except OSError as error:
                raise InputError(error.strerror or str(error)) from None


def _contents(path: Path, clock: bool, mode: Mode | None) -> Iterable[Piece | Source]:
    suffix = path.suffix.lower()
    if suffix in MIDI:
        return [midi.read(path, clock)]
    if suffix in CORPORA:
        return corpus.read(path)
    if suffix in SCORES:
        return score.read(path, mode)
    if suffix in text.READERS:
        return text.read(path, mode)
    path.stat()
    if path.is_dir():
        raise InputError("is a folder, where one file is needed")
    raise InputError(f"its name does not end in a suffix that forehear reads: {' '.join(sorted(SUFFIXES))}")


def source_of(piece: Piece) -> Source:
    """A piece as the signals that a `Listener` takes."""
    return Source(piece.id, "symbols", piece.signals(), float(piece.ends.max(initial=0)), piece)


def is_sound(path: Path) -> bool:
    """Whether a path is a recording, by its suffix, or a take of one."""
    return (path / takes.audio_name(0)).is_file() if is_take(path) else path.suffix.lower() in AUDIO


def expand(paths: Iterable[Path | str]) -> list[Path]:
    """The paths, with each folder replaced by the files and takes at any depth in it, in order of name."""
    files = []
    for path in map(Path, paths):
        if path.name == takes.MANIFEST and is_take(path.parent):
            path = path.parent
        found = sorted(_walk(path)) if os.path.isdir(path) else [path]  # noqa: PTH112 - as in is_take
        if not found:
            raise InputError(f"{path}: this folder holds no file that forehear reads")
        files += found
    return files


def _walk(top: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(top, onerror=_refuse):
        if takes.MANIFEST in names:
            folders.clear()
            yield Path(folder)
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            suffix = path.suffix.lower()
            if suffix in SUFFIXES and not (suffix in (".txt", ".html") and path.name.lower().startswith(PAPERWORK)):
                yield path


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")
