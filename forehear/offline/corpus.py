"""Pieces to learn from, as one table of events."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from forehear.config.settings import Settings
from forehear.engine import memory
from forehear.engine.viewpoints import keys
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Rows, Vocabulary
from forehear.errors import InputError
from forehear.io import files
from forehear.jit import Floats, Ints, Records
from forehear.modes import Kind
from forehear.offline.analysis.mode_hint import ModeHint
from forehear.piece import Piece, Source
from forehear.signals import Chord, Note, Syllable
from forehear.stage import through
from forehear.symbols import NAMES, Mode

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """Piece n is the rows of `events` from `starts[n]` to before `starts[n + 1]`, in the columns of a `Memory`."""

    kind: Kind
    events: Floats
    starts: Ints

    @classmethod
    def of(cls, kind: Kind, pieces: Sequence[Floats]) -> "Corpus":
        """From a table of events for each piece."""
        events = np.concatenate([np.empty((0, len(memory.COLUMNS))), *pieces])
        return cls(kind, events, np.cumsum([0, *map(len, pieces)]))

    @classmethod
    def from_pieces(cls, pieces: Sequence[Piece]) -> "Corpus":
        """Raises `InputError` unless all are of one mode and none is empty."""
        if not pieces or not all(len(piece) and piece.mode == pieces[0].mode for piece in pieces):
            raise InputError("a corpus needs pieces that are all of one mode, and none of them empty")
        corpus = cls.of(pieces[0].mode, [events_of(piece) for piece in pieces])
        memory.check_events(corpus.events, len(NAMES[pieces[0].mode]))
        return corpus

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def spans(self) -> list[tuple[int, int]]:
        """Each piece's first row, and the row after its last."""
        return list(pairwise(self.starts.tolist()))

    def contexts(self) -> Records:
        """What is known as each event begins, with nothing learned about keys."""
        alphabets = Alphabets.of(self.kind, self.events, every_symbol=False)
        vocabulary = Vocabulary.of(self.kind, alphabets, keys.fit_profile(self.kind, self.events[:0]), stated_key=True)
        return Rows.of(vocabulary, self.events).named


def events_of(piece: Piece) -> Floats:
    """A piece as a table with the columns of a `Memory`, and -1 for what it does not give."""
    events = np.full((len(piece), len(memory.COLUMNS)), -1.0)
    events[:, memory.PIECE_START] = np.arange(len(piece)) == 0
    events[:, memory.SYMBOL] = piece.symbols
    events[:, memory.ONSET] = piece.onsets
    if piece.positions is not None:
        events[:, memory.POSITION], events[:, memory.BAR_LENGTH] = piece.positions, piece.bar_lengths
    if piece.key:
        events[:, memory.TONIC], events[:, memory.MINOR] = piece.key
    if piece.mode == "melody" and piece.quarter:
        events[:, memory.DURATION] = (piece.ends - piece.onsets) / piece.quarter
        events[1:, memory.IOI] = np.diff(piece.onsets) / piece.quarter
        if piece.phrase_starts is not None:
            events[:, memory.PHRASE] = piece.phrase_starts
    return events


def read_pieces(paths: Iterable[Path | str], settings: Settings | None = None, *, clock: bool = False) -> list[Piece]:
    """Every piece in these files and folders. MIDI and audio are first heard as `analyze` would hear them."""
    settings, paths = settings or Settings(), [Path(path) for path in paths]
    pieces: list[Piece] = []
    for path in files.expand(paths):
        for source in files.read(path, clock=clock, mode=settings.mode):
            piece = source.piece if source.piece is not None else _heard(source, settings)
            wanted = settings.mode or (pieces[0].mode if pieces else piece.mode)
            if piece.mode != wanted:
                raise InputError(f"{path}: holds {piece.mode}, where {wanted} is wanted")
            if len(piece):
                pieces.append(piece)
            else:
                log.warning("%s: nothing to hear in %s", path, source.name)
    if not pieces:
        raise InputError(f"{', '.join(map(str, paths))}: no events to learn from")
    return pieces


def _heard(source: Source, settings: Settings) -> Piece:
    from forehear.listener import adapters, default_mode

    mode: Mode = settings.mode or default_mode(source.medium)
    hint, events = ModeHint(source, settings), []
    for item in through(adapters(settings, source.medium, mode, source.name), hint.source.signals, source.end):
        if isinstance(item, Chord | Note | Syllable):
            events.append(item)
            hint.events += 1
    onsets = np.array([event.t for event in events])
    bars = [getattr(event, "bar", None) for event in events]
    positions, lengths = np.array([bar or (-1, -1) for bar in bars], float).T if any(bars) else (None, None)
    symbols = np.array([event.symbol for event in events], np.int64)
    return Piece(source.name, mode, symbols, onsets, np.append(onsets, source.end)[1:], positions, lengths)
