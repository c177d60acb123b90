"""The sorted rows of one song as a piece: its fields, its sections and their bars."""

import logging
import re
from dataclasses import replace

from forehear.errors import InputError
from forehear.io.formats.chart.bars import Bars
from forehear.io.formats.chart.sections import Section, in_order, require_length
from forehear.io.formats.chart.signs import Row, has_lyrics, is_barred
from forehear.io.formats.chart.strokes import Strokes
from forehear.io.formats.common import USUAL_BPM, number, quarter_of, within
from forehear.io.formats.form import Measure, bar_length, moved_key, piece_of
from forehear.io.formats.notation import Notation
from forehear.io.formats.numerals import StatedKey
from forehear.piece import Piece
from forehear.symbols import chord_parts

_BEATS = {"♩.": 1.5, "dotted quarter": 1.5, "dotted crotchet": 1.5, "♪": 0.5, "𝅗𝅥": 2, "half": 2, "minim": 2}
_MODULATION = re.compile(r"\bup (?:a|one|half|[0-9])|\+ ?[0-9]|modulat|\bkey\b|\b(?:higher|lower)", re.IGNORECASE)
_MAJOR_KEY = {0: False, 2: True, 4: True, 5: False, 7: False, 9: True}  # whether the triad on each degree is minor

log = logging.getLogger(__name__)


class Song:
    """Goes through a song's rows once, keeping the key, tempo and section that hold at each."""

    def __init__(self, name: str, rows: list[Row], notation: Notation) -> None:
        self.name, self.rows, self.notation = name, rows, notation
        music = [row.signs for row in rows if row.kind == "music"]
        repeats = any(sign.kind == "bar" and sign.text.startswith((":", "𝄇")) for signs in music for sign in signs)
        self.written = Bars(notation, metred=not has_lyrics(rows) and any(map(is_barred, music)), repeats=repeats)
        self.strokes = Strokes(music, notation)
        self.key: StatedKey | None = None
        self.tempos: list[float] = []
        self.transpositions: list[int] = []
        self.capo = self.transposed = 0  # semitones; the second at the first bar
        self.form: Row | None = None
        self.section, self.first = Section(), 0  # the open section and its first bar
        self.stanza = 0  # the first bar that a count on a line of its own repeats
        self.sections: list[Section] = []  # as they are played
        self.named: dict[str, Section] = {}
        self.silent: list[Section] = []

    def piece(self) -> Piece:
        """The song as it is played, with repeats and form unfolded. Call it once."""
        # Degrees need their key even where it is given at the foot of the page.
        for row in [row for row in self.rows if (row.kind, row.text) == ("field", "key") and row.value][:1] + self.rows:
            with within(f"line {row.line}"):
                self.row(row)
        with within(f"line {self.section.line}"):
            self.start(Section())
        bars = self.written.bars
        if not bars and any(row.kind == "lyric" for row in self.rows):
            raise InputError("has no line of chords")
        if self.form:
            with within(f"line {self.form.line}"):
                bars = in_order(self.form.value, self.sections)
        for section in self.silent[:5]:
            log.warning("%s: line %d: %r has no chords, here or earlier", self.name, section.line, section.label[:60])
        timed = any(bar.bpm for bar in bars)  # if not, a tempo at the foot of the page is that of the whole song
        bpm = (bars[0].bpm or USUAL_BPM) if timed else next(iter(self.tempos), None)
        if timed:
            bars = [bar if bar.bpm else replace(bar, bpm=USUAL_BPM) for bar in bars]
        stated = moved_key(self.key, self.transposed)
        key = stated and _under_capo(stated, self.capo, bars)
        if key != stated:
            bars = [replace(bar, key=moved_key(bar.key, -self.capo)) for bar in bars]
        return piece_of(self.name, bars, key, bpm)

    def row(self, row: Row) -> None:
        """Take the next row, of any kind."""
        if row.kind == "music":
            self.music(row)
        elif row.kind == "field":
            self.field(row)
        elif row.kind == "blank":
            self.stanza = -1
        elif row.kind != "lyric":
            self.start(Section(row.text, row.line, declared=row.role == "environment"))
            if row.kind == "recall":
                if not any(name in self.named for name in self.section.names):
                    raise InputError(f"{row.text[:40]!r} is to be played again, and no section above has that name")
                self.start(Section())

    def music(self, row: Row) -> None:
        """Add a line's bars. A count on a line of its own repeats the stanza or section."""
        written = self.written
        if row.signs and all(sign.kind == "count" for sign in row.signs):
            if len(written.bars) == self.first and self.section.label:  # under a section's name
                self.section.times = Section(row.signs[0].text).times
                return
            first = written.line_start if row.role == "under chords" else max(self.stanza, self.first)
            written.line(row.signs, first)
            self.stanza = len(written.bars)
            return
        if self.stanza < 0:
            self.stanza = len(written.bars)
        if not written.bars:
            self.transposed = written.transposition
        written.line(self.strokes.resolved(row.signs, written.length))
        if any(sign.kind == "count" for sign in row.signs):
            self.stanza = written.uncounted

    def field(self, row: Row) -> None:
        """Obey a field such as `Key: G`, from this bar on."""
        name, value, written = row.text, row.value, self.written
        if name == "transpose":
            step = re.fullmatch(r"([+-]?[0-9]{1,2})[sf#b]?", value)
            if value and not step:
                raise InputError(f"a transposition is a number of semitones, not {value[:40]!r}")
            self.transpositions = [*self.transpositions[-50:], written.transposition] if step else self.transpositions
            written.transposition = written.transposition + int(step[1]) if step else (self.transpositions or [0]).pop()
        elif not value:
            return
        elif name == "key":
            written.key = self.notation.key(re.sub(r"\([^()]*\)$", "", value))
            self.key = self.key or written.key
        elif name == "tempo":
            self.tempo(value, row.line)
        elif name == "time" and not re.fullmatch(r"[0-9]+:[0-9]{2}", value):  # which is how long the song lasts
            written.length = bar_length(value)
        elif name == "form":
            self.form = self.form or row
        elif name == "capo" and (fret := re.search(r"\b[0-9]{1,2}", value)):
            self.capo = int(fret[0])
        if len(written.bars) == self.first and row.line - self.section.line <= 1:
            self.section.shift = self.shift

    def tempo(self, value: str, line: int) -> None:
        """Change to a tempo such as `96 bpm` or `♩. = 60`. One in words alone changes nothing."""
        if digits := re.search(r"(?<![0-9/])[0-9]++(?:[.,][0-9]+)?(?!/[248]\b)", value):
            beat = next((length for sign, length in _BEATS.items() if sign in value.lower() and "=" in value), 1)
            bpm = number(digits[0], "the tempo") * beat
            quarter_of(bpm)
            self.written.bpm = bpm
            self.tempos.append(bpm)
            if len(self.written.bars) == self.first and line - self.section.line <= 1:
                self.section.bpm, self.section.own_tempo = bpm, True

    @property
    def shift(self) -> int:
        """Semitones by which chords now lie above what is written."""
        key = self.written.key
        return self.written.transposition + (key[0] if key and self.notation.numerals else 0)

    def start(self, following: Section) -> None:
        """End the open section. One with no bars stands for the earlier section of its name, or else of its kind."""
        section, bars = self.section, self.written.bars
        section.bars, times = bars[self.first :], section.times
        source: Section | None = section
        if section.bars:
            section.own_tempo |= len({bar.bpm for bar in section.bars}) > 1
            self.sections.append(section)
            for name in section.names:
                # {chorus} is the latest chorus, whatever its label.
                if name not in self.named or name == section.names[0] or (section.declared and name == "chorus"):
                    self.named[name] = section
            times -= 1
        elif not (source := next((self.named[name] for name in section.names if name in self.named), None)):
            self.silent += [section] * bool(section.label)
        elif _MODULATION.search(section.label):
            raise InputError(f"{section.label[:60]!r} on line {section.line} changes key; write its chords under it")
        if source:
            require_length(len(bars) + times * len(source.bars))
            for _ in range(times):
                self.sections.append(replace(section, bars=source.again(section)))
                bars += self.sections[-1].bars
        following.bpm, following.shift = self.written.bpm, self.shift
        self.section, self.first, self.stanza = following, len(bars), len(bars)
        self.written.bar.section |= bool(following.label or section.label)


def _under_capo(key: StatedKey, capo: int, bars: list[Measure]) -> StatedKey:
    """Sheets often give the key that sounds, and the chords as they are fingered. Then the key is lowered to match."""
    if not capo:
        return key
    chords = [chord_parts(symbol) for symbol in {symbol for bar in bars for _, symbol in bar.slots if symbol >= 0}]

    def fit(tonic: int) -> int:
        return sum(
            _MAJOR_KEY.get((root - tonic - 3 * bool(key[1])) % 12) == kind.startswith("min") for root, kind in chords
        )

    return max(key[0], (key[0] - capo) % 12, key=fit), key[1]
