"""Chord charts as people type them: bars such as `| Dm7 G7 | C^7 % |`, chords above lyrics, and ChordPro.

Files mix the three freely, so there is one reader. Each pass settles what some of the lines are.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from forehear.io.formats.chart import chordpro
from forehear.io.formats.chart.brackets import squared, with_bracketed_chords
from forehear.io.formats.chart.headings import with_fields
from forehear.io.formats.chart.lyrics import family_of, sort_lines, with_rehearsal_marks
from forehear.io.formats.chart.paperwork import without_paperwork
from forehear.io.formats.chart.sections import with_stanzas, without_doubled_names
from forehear.io.formats.chart.signs import Row, chords_in
from forehear.io.formats.chart.song import Song
from forehear.io.formats.common import each, require_song_size
from forehear.io.formats.notation import Notation
from forehear.piece import Piece


def read(name: str, text: str) -> Iterator[Piece]:
    """The one song of a chart under the file's name, or each song of a ChordPro songbook under its title."""
    songs = ((line, song) for line, song in chordpro.songs(text) if song.strip())
    first = list(islice(songs, 2))
    if len(first) < 2:
        yield _piece(name, *(first[0] if first else (1, "")))
        return
    numbered = ((f"song {count}", song) for count, song in enumerate(chain(first, songs), 1))
    yield from each(numbered, lambda song: _piece(name, *song, titled=True))


def _piece(name: str, line: int, text: str, titled: bool = False) -> Piece:
    require_song_size(text)
    rows = without_paperwork(with_fields(chordpro.rows(text, line)))
    rows = with_rehearsal_marks([replace(row, text=squared(row.text)) if "(" in row.text else row for row in rows])
    keys = _values(rows, "key")
    family = family_of(rows, keys)
    rows = sort_lines(list(with_bracketed_chords(rows, family)), family)
    rows = list(with_stanzas(list(without_doubled_names(rows))))
    words = {word: row.line for row in reversed(rows) if row.kind == "music" for word in _chords_and_basses(row)}
    titles = _values(rows, "title") if titled else []
    return Song(titles[0] if titles else name, rows, Notation(words, keys, family)).piece()


def _values(rows: list[Row], field: str) -> list[str]:
    return [row.value for row in rows if (row.kind, row.text) == ("field", field) and row.value]


def _chords_and_basses(row: Row) -> list[str]:
    return chords_in(row.signs) + [sign.text[1:].capitalize() for sign in row.signs if sign.kind == "bass"]
