"""The kinds of file that commands write, and how each is known again."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from forehear.io.results import seals, tables
from forehear.io.store import stored

HEAD = 1 << 16  # bytes in which a text shows what it is
STORED = (".style", ".memory", ".labeller", ".tagger", ".speaker", ".weights", ".safetensors")
DIGEST_MARK = "forehear digest"


class Product(NamedTuple):
    """A `strict` product takes only its own suffixes; any other takes those too that stand for no format."""

    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Path], bool]  # may raise OSError, ValueError or RuntimeError at a file of another kind
    strict: bool = False
    mark: str = ""  # what its writer puts in it


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD)


def _opens_with(pattern: str) -> Callable[[Path], bool]:
    return lambda path: bool(re.match(pattern.encode(), _head(path), re.DOTALL))


def _is_csv(path: Path) -> bool:
    """A spreadsheet's copy with a column of notes is not, nor is a choice of columns."""
    columns = _head(path).partition(b"\r\n")[0].decode().split(",")
    return tuple(columns[: len(tables.FIRST)]) == tables.FIRST and {"surprise", "word"} <= set(columns) <= {
        *tables.COLUMNS
    }


def _is_jsonl(path: Path) -> bool:
    """Messages that were kept from a live run name it, and cannot be made again."""
    line = _head(path).partition(b"\n")[0]
    return line.startswith(b'{"v":') and json.loads(line).keys() & {"kind", "t_known", "run"} == {"kind", "t_known"}


def _sealed(opening: str) -> Callable[[Path], bool]:
    """For texts that people correct, and that look the same afterwards."""
    return lambda path: _opens_with(opening)(path) and seals.is_intact(path.read_bytes())


def _is_digest(path: Path) -> bool:
    import soundfile

    with path.open("rb") as raw, soundfile.SoundFile(raw) as sound:
        return bool(sound.comment == DIGEST_MARK)


def _midi(name: str, mark: str) -> Product:
    """A sequencer that saves the file again may keep the mark, but not with this very header before it."""
    opening = rf"MThd\0\0\0\x06\0\0\0\x01\x01\xf4MTrk....\0\xff\x01.{mark}\0\xff\x51"
    return Product(name, (".mid", ".midi"), _opens_with(opening), strict=True, mark=mark)


def stored_as(kind: str) -> Product:
    """The product for a kind of stored file, such as "style" or "tagger"."""
    return Product(f"a {kind} file", STORED, lambda path: stored.kind_of(path) == kind)


TABLE = Product("a table", (), _opens_with(r"[^\n]*\n  seq     time  heard "))
JSONL = Product("an analysis in JSON Lines", (".jsonl", ".ndjson", ".json"), _is_jsonl)
CSV = Product("an analysis in CSV", (".csv",), _is_csv)
TEXTGRID = Product("a TextGrid", (".textgrid",), _sealed("File type"))
PRESET = Product("a preset", (".toml",), _sealed(r"# \S+ bits an event"), strict=True)
REPORT = Product("a report", (".html", ".htm"), _opens_with(r"<!doctype html>.*? · forehear</title>"), strict=True)
PLOT = Product("a plot of clusters", (".svg",), _opens_with(r"<svg .*?>Median pitch and its quartiles"), strict=True)
EXPORT = _midi("a MIDI export", "forehear analyze")
TRANSCRIPTION = _midi("a transcription", "forehear transcribe")
MIDI_DIGEST = _midi("a digest of notes", DIGEST_MARK)
SOUND_DIGEST = Product(
    "a digest of sound", (".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3"), _is_digest, strict=True, mark=DIGEST_MARK
)
