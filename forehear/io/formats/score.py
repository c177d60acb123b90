"""MusicXML, kern and ABC, through music21: the chord symbols, the melody, or all the notes as if played."""

import logging
import re
import warnings
import zipfile
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from forehear.errors import InputError
from forehear.io.formats.common import MOST_BYTES, each, make_piece, quarter_of, read_bytes, read_text
from forehear.io.formats.form import DIRECTION
from forehear.io.formats.midi import MOST_QUARTERS
from forehear.io.formats.notes import Written, is_single_line, played
from forehear.io.formats.written import WrittenChord, symbol_of
from forehear.music.chords import Harmony
from forehear.music.midi import CLOCK, START
from forehear.music.spelling import parse_key
from forehear.piece import Piece, Source
from forehear.signals import Control, Input, Midi
from forehear.symbols import NO_CHORD, ROOTS, Mode

log = logging.getLogger(__name__)

_NOTES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")
_PLAIN = ("", "m", "7", "m7", "maj7", "6", "m6", "dim", "aug", "9", "m9", "sus4")
DENOMINATORS = {str(2**power) for power in range(10)}  # of an ABC metre or unit length
# Spellings that music21 knows, each to stand for one chord of an ABC tune.
STAND_INS = [
    root + kind + bass for bass in ("", *(f"/{note}" for note in _NOTES)) for kind in _PLAIN for root in _NOTES
]


def read(path: Path, mode: Mode | None = None) -> Iterator[Piece | Source]:
    """A score, or each tune of an ABC file: its chord symbols if it has any and `mode` is not melody."""
    try:
        from music21 import converter
    except ImportError:
        raise InputError("reading scores needs music21: pip install 'forehear[scores]'") from None
    suffix = path.suffix.lower()
    if suffix == ".abc":
        preamble, *tunes = re.split(r"^(?=X:)", read_text(path), flags=re.MULTILINE)
        titled = [(_title(tune) or path.stem, preamble + tune) for tune in tunes] or [(path.stem, preamble)]
        named = ((repr(title), (title if len(titled) > 1 else path.stem, tune)) for title, tune in titled)
        yield from each(named, lambda entry: _abc(*entry, mode))
        return
    kern = read_text(path) if suffix in (".krn", ".kern") else ""
    with _explained():
        if kern:
            parsed = converter.parseData(kern, format="humdrum")
        else:
            _check_size(path)
            # Without forceSource, music21 would keep and load pickles in the temporary folder.
            parsed = converter.parseFile(path, format="musicxml", forceSource=True, storePickle=False)
        heard = _Score(path.stem, parsed).heard(mode)
    yield heard


def _title(tune: str) -> str:
    return title[1].strip() if (title := re.search(r"^T:(.*)", tune, re.MULTILINE)) else ""


def _abc(name: str, tune: str, mode: Mode | None) -> Piece | Source:
    from music21 import converter

    if not re.search(r"^K:", tune, re.MULTILINE):
        raise InputError("not an ABC tune: it has no K: line")
    # music21 passes over a change of key, metre or unit that is not on a line of its own.
    tune = re.sub(r"(?m)^(?:%|[A-Za-z]:).*|\[([KLM]:[^\]\n]*)\]", lambda m: f"\n{m[1]}\n" if m[1] else m[0], tune)
    figures: dict[str, str] = {}
    tune = re.sub(r'(?m)^(?:%|[A-Za-z]:).*|"([^"\n]*)"', lambda found: _respelt(found, mode, figures), tune)
    chords = {figure: symbol_of(text) for text, figure in figures.items()}
    tune = re.sub(r"(?m)^M: *\(?([0-9]{1,2}(?: *\+ *[0-9]{1,2})+)\)? */", _added_up, tune)
    _check_lengths(tune)
    with _explained():
        # Only told the version does music21 carry an accidental to the end of its bar.
        tune = tune if tune.startswith("%abc") else f"%abc-2.1\n{tune}"
        return _Score(name, converter.parseData(tune, format="abc")).heard(mode, lambda symbol: chords[symbol.figure])


def _added_up(metre: re.Match[str]) -> str:
    """music21 would read M:(2+2+3)/8 as 223/8."""
    return f"M:{sum(map(int, metre[1].split('+')))}/"


def _check_lengths(tune: str) -> None:
    """music21 seeks a metre for what overfills a bar, in time that grows much faster than its length or its oddness."""
    # Z counts bars of rest, and is no note.
    if long := re.search(r"^(?![A-Za-z]:|%)[^%\n]*?([A-Ya-z\]][,']*[0-9]{3})", tune, re.MULTILINE):
        raise InputError(f"the note {long[1]!r} is 100 or more times the unit length")
    for field in re.findall(r"^[LM]:[^%\n]*", tune, re.MULTILINE):
        above, _, below = (re.sub(r"[^0-9]", "", part) for part in field.partition("/"))
        wrong = re.search("[0-9]{3}", above) if field[0] == "M" else above not in ("", "1")
        if wrong or (field.count("/") == 1 and below and below not in DENOMINATORS):
            raise InputError(f"{field.strip()[:40]!r} is no metre or unit length, such as M:6/8 or L:1/8")


def _respelt(found: re.Match[str], mode: Mode | None, figures: dict[str, str]) -> str:
    """music21 silently drops a chord that it cannot read, so it is handed a stand-in, which `figures` keeps."""
    if found[1] is None:  # a comment or a field
        return found[0]
    text = found[1].strip()
    if mode == "melody" or not re.match(r"[A-G]|N\.?C", text) or DIRECTION.fullmatch(text) or text == "Coda":
        return ""
    if text not in figures and len(figures) == len(STAND_INS):
        raise InputError(f"has more than {len(STAND_INS):,} different chords")
    return f'"{figures.get(text) or figures.setdefault(text, STAND_INS[len(figures)])}"'


def _check_size(path: Path) -> None:
    if read_bytes(path).startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4 * MOST_BYTES:
                raise InputError(f"unpacks to more than {4 * MOST_BYTES >> 20} MB")


@contextmanager
def _explained() -> Iterator[None]:
    """music21 fails in every way on a bad file, and talks on standard error about good ones."""
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()) as said:
            yield
    except (InputError, OSError):
        raise
    except Exception as error:
        raise InputError(f"cannot be read as a score: {' '.join(str(error).split())[:200]}") from None
    if skipped := re.search(r"Error in parsing event.*|Could not get pitch.*", said.getvalue()):
        raise InputError(f"cannot be read as a score: {skipped[0][:200]}")


class _Score:
    """Offsets are quarter notes from the first bar line, so an upbeat starts above zero."""

    def __init__(self, name: str, parsed: Any) -> None:
        from music21 import repeat

        self.name = name
        if not hasattr(parsed, "parts"):
            raise InputError("holds several scores; save each in a file of its own")
        parts = list(parsed.parts)
        try:
            parts = [part.expandRepeats() if part["Measure"] else part for part in parts]
        except repeat.ExpanderException:
            log.warning("%s: its repeat signs do not pair up, so it is heard once through", name)
        if not parts:
            raise InputError("this score has no parts")
        self.bars = self._bars(parts[0])
        self.upbeat = -self.bars[0][0] if self.bars else 0.0
        self.parts = [part.flatten().stripTies() for part in parts]
        self.end = max(float(part.highestTime) for part in self.parts)
        if self.end > MOST_QUARTERS:
            raise InputError(f"has more than {MOST_QUARTERS:,} beats")
        marks = (mark.getQuarterBPM() for part in self.parts for mark in part["MetronomeMark"])
        self.quarter = quarter_of(next(filter(None, marks), None))
        self.keys = [
            (float(key.offset), parse_key(f"{ROOTS[key.tonic.pitchClass]}:{key.mode}")) for key in self.parts[0]["Key"]
        ]

    @staticmethod
    def _bars(part: Any) -> list[tuple[float, Any]]:
        """Each bar line's offset in the score, and the time signature in force. Empty unless one is stated."""
        bars: list[tuple[float, Any]] = []
        signature, filled = part["TimeSignature"].first(), 0.0
        for measure in part.getElementsByClass("Measure") if signature else ():
            signature = measure.timeSignature or signature
            length, own = float(signature.barDuration.quarterLength), float(measure.quarterLength)
            if bars and filled + own <= length + 1e-6:  # one bar, written as two about a repeat sign
                filled += own
            elif own:
                missing = 0.0 if bars else max(length - own, 0.0)
                bars.append((float(measure.offset) - missing, signature))
                filled = own + missing
        return bars or ([(0.0, signature)] if signature else [])

    def seconds(self, offset: float) -> float:
        return round((offset + self.upbeat) * 24, 6) * self.quarter / 24

    def heard(self, mode: Mode | None, read: Callable[[Any], int] | None = None) -> Piece | Source:
        from music21 import harmony

        symbols = next(filter(None, (list(part[harmony.ChordSymbol]) for part in self.parts)), [])
        if symbols and mode != "melody":
            starts = [float(symbol.offset) for symbol in symbols]
            return self.piece(
                "chords", list(map(Written, starts, [*starts[1:], self.end], map(read or _chord, symbols)))
            )
        voices = [notes for part in self.parts if (notes := _notes(part))]
        notes = [note for voice in voices for note in voice]
        if mode == "melody" or (mode is None and is_single_line(notes)):
            return self.piece("melody", _top_line(voices[0] if voices else []))
        timed = [Written(self.seconds(note.start), self.seconds(note.end), note.pitch) for note in notes]
        return played(self.name, timed, self.clock())

    def piece(self, mode: Mode, events: list[Written]) -> Piece:
        lines, changes = [offset for offset, _ in self.bars], [offset for offset, _ in self.keys]
        bars = [self.bars[max(bisect_right(lines, event.start + 1e-6) - 1, 0)] for event in events if lines]
        lengths = [float(signature.barDuration.quarterLength) for _, signature in bars]
        places = [round(e.start - bar[0], 6) % length for e, bar, length in zip(events, bars, lengths, strict=False)]
        return make_piece(
            self.name,
            mode,
            [event.pitch for event in events],
            [self.seconds(event.start) for event in events],
            [self.seconds(event.end) for event in events],
            positions=places if lines else None,
            bar_lengths=lengths,
            quarter=self.quarter,
            key=self.keys[0][1] if self.keys else None,
            keys=[self.keys[max(bisect_right(changes, e.start + 1e-6) - 1, 0)][1] for e in events if changes],
        )

    def clock(self) -> Iterator[Input]:
        yield Midi(0.0, bytes([START]))
        due, metre = None, None
        for offset, signature in self.bars:
            if (offset, signature.ratioString) != (due, metre):
                yield Control(self.seconds(offset), "metre", f"{signature.numerator}/{signature.denominator}")
                yield Control(self.seconds(offset), "downbeat")
            due, metre = offset + float(signature.barDuration.quarterLength), signature.ratioString
        yield from (
            Midi(tick * self.quarter / 24, bytes([CLOCK])) for tick in range(round(24 * (self.end + self.upbeat)))
        )


def _chord(symbol: Any) -> int:
    if "NoChord" in symbol.classes:
        return NO_CHORD
    if not symbol.pitches:
        raise InputError(f"cannot read the chord {symbol.figure!r}")
    root, bass = symbol.root().pitchClass, symbol.bass().pitchClass
    # music21 counts a foreign bass among the chord's tones, which would hide it from the slash rule.
    upper = type(symbol)(root=symbol.root().name, kind=symbol.chordKind) if bass != root else symbol
    for change in symbol.chordStepModifications if bass != root else ():
        upper.addChordStepModification(change)
    tones = frozenset((pitch.pitchClass - root) % 12 for pitch in upper.pitches)
    spelt = (note.name.replace("-", "b").rstrip("~`") for note in (symbol.root(), symbol.bass()))
    return WrittenChord.of(Harmony(root, tones, bass), *spelt)


def _notes(part: Any) -> list[Written]:
    """Without grace notes, which have no time of their own, or drums."""
    return [
        Written(float(note.offset), float(note.offset + note.quarterLength), pitch.midi)
        for note in part.notes
        if note.quarterLength and not {"Harmony", "Unpitched", "PercussionChord"} & {*note.classes}
        for pitch in note.pitches
    ]


def _top_line(notes: list[Written]) -> list[Written]:
    """The highest note of each onset, unless a higher one is still held."""
    line: list[Written] = []
    for note in sorted(notes, key=lambda note: (note.start, -note.pitch)):
        if not line or note.start >= line[-1].end - 1e-6 or note.pitch > line[-1].pitch:
            line.append(note)
    return line
