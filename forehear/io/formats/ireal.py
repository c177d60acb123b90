"""iReal Pro links, alone or in an exported playlist page."""

import html
import math
import re
from collections.abc import Iterator
from urllib.parse import unquote

from forehear.errors import InputError
from forehear.io.formats.common import each, require_song_size
from forehear.io.formats.form import DIRECTION, HOLD, MOST_BARS, Jump, Measure, bar_length, piece_of
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import parse_key
from forehear.piece import Piece

LINK = re.compile(r"""irealb(?P<open>ook)?://(?P<songs>(?:[^"\r\ni']++|i(?!realb(?:ook)?://)|'(?!\s*+>))*+)""")
SCRAMBLED = "1r34LbKcu7"
_SHORTHAND = {"XyQ": "   ", "Kcl": "| x", "LZ": " |"}
_SWAPPED = [49 - n if min(n, 49 - n) < 5 or 10 <= min(n, 49 - n) < 24 else n for n in range(50)]
_TOKEN = re.compile(
    r"""<(?P<text>[^<>]*)> | \([^()]*\) | \*(?P<section>\w) | T(?P<metre>[0-9]{2}) | N(?P<ending>[0-9])
      | (?P<root>[A-G][b\#]?|W) (?:\*(?P<custom>[^*|]{0,20})\*|(?P<quality>(?:sus|add|alt|min|maj|[-+^ho0-9b\#])*))
        (?P<bass>/[A-G][b\#]?)?
      | (?P<bar>[|\[\]{}Z]) | (?P<cell>[ npxr]) | (?P<sign>[SQ]) | [,YslfU] | (?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)

Song = tuple[str, str, str, str]  # title, key, music, tempo


def read(name: str, text: str) -> Iterator[Piece]:
    """Each song of every link in the text, and then an error for those that cannot be read."""
    songs = [song for link in LINK.finditer(text) for song in _songs(link)]
    if not songs:
        raise InputError("holds no iReal Pro song")
    return each(((repr(song[0][:60]), song) for song in songs), lambda song: _piece(name, song))


def _songs(link: re.Match[str]) -> Iterator[Song]:
    fields = unquote(html.unescape(link["songs"].strip())).split("=")
    if link["open"]:  # title, composer, style, key, "n" and music; older links put the key after the "n"
        for n in range(0, len(fields) - 5, 6):
            yield fields[n], fields[n + (4 if fields[n + 3] == "n" else 3)], fields[n + 5], ""
        return
    # Any field may be empty, so the "===" between songs proves nothing. The music is the landmark.
    for n, field in enumerate(fields):
        if n >= 6 and field.startswith(SCRAMBLED):
            yield fields[n - 6], fields[n - 2], field, "".join(fields[n + 2 : n + 3])


def _unscramble(music: str) -> str:
    """Characters are swapped about the middle of each block of 50 that has at least two more after it."""
    whole = max(len(music) - 2, 0) // 50 * 50
    music = "".join(music[block + n] for block in range(0, whole, 50) for n in _SWAPPED) + music[whole:]
    return re.sub("|".join(_SHORTHAND), lambda short: _SHORTHAND[short[0]], music)


def _piece(name: str, song: Song) -> Piece:
    title, key, music, tempo = song
    require_song_size(music)
    if music.startswith(SCRAMBLED):
        music = _unscramble(music[len(SCRAMBLED) :])
    chart = _Chart()
    for token in _TOKEN.finditer(music):
        try:
            chart.token(token)
        except InputError as error:
            raise InputError(f"bar {len(chart.bars) + 1}: {error}") from None
    chart.bar_line("Z", last=True)
    stated = parse_key(key if key.endswith("-") else f"{key}:major") if key else None
    bpm = int(tempo) if re.fullmatch("[0-9]{1,3}", tempo) else 0
    return piece_of(" ".join(title.split()) or name, chart.bars, stated, bpm or None)


class _Chart:
    """A page is a grid of cells. A chord or a space fills one, and a bar's cells share its length."""

    def __init__(self) -> None:
        self.bars: list[Measure] = []
        self.bar = Measure()
        self.cells: list[int] = []
        self.length: float | None = None
        self.chord = "N"
        self.copies = self.owed = 0  # how far back this bar, and the next, are copied from
        self.times = 2
        self.jump: Jump | None = None  # written wherever there is room, and meant for the section's end
        self.padding = True  # blank cells after a closing bar line only fill the row

    def token(self, token: re.Match[str]) -> None:
        if token["root"]:
            if token["root"] != "W":  # an invisible root: the same chord over a new bass
                quality = token["quality"] if token["custom"] is None else token["custom"]
                self.chord = token["root"] + ("sus2" if quality == "2" else quality)
            self.cells.append(symbol_of(self.chord + (token["bass"] or "")))
        elif token["cell"]:
            self.cells.append(symbol_of("N") if token["cell"] == "n" else HOLD)
            self.copies = {"x": 1, "r": 2}.get(token["cell"], self.copies)
        elif token["bar"]:
            self.bar_line(token["bar"])
        elif token["section"]:
            self.bar.section = True
        elif token["metre"]:
            self.length = bar_length("12/8" if token["metre"] == "12" else "/".join(token["metre"]))
        elif token["ending"]:
            self.bar.ending = int(token["ending"])
        elif token["sign"] == "S":
            self.bar.segno = True
        elif token["sign"]:
            (self.bar if self.written or not self.bars else self.bars[-1]).coda_after = True
        elif token["text"]:
            self.text(re.sub(r"^\*[0-9]{2}", "", token["text"]).strip())
        elif token["other"]:
            raise InputError(f"cannot read {token.string[token.start() : token.start() + 12]!r}")

    @property
    def written(self) -> bool:
        return bool(self.copies) or max(self.cells, default=HOLD) != HOLD

    def text(self, text: str) -> None:
        if direction := DIRECTION.fullmatch(text):
            self.bar.direct(direction)
            self.jump, self.bar.jump = self.bar.jump or self.jump, None
        elif times := re.fullmatch(r"([1-9][0-9]?)x", text):
            self.times = int(times[1])

    def bar_line(self, sign: str, last: bool = False) -> None:
        if self.written or (self.cells and not self.padding and not last):
            self.close()
        self.cells, self.padding = [], sign in "]}Z"
        if self.padding and self.jump and self.bars:
            self.bars[-1].jump, self.jump = self.jump, None
        if sign == "}" and self.bars:
            self.bars[-1].times, self.times = self.times, 2
        self.bar.opens |= sign == "{"

    def close(self) -> None:
        back = self.copies or (0 if self.written else self.owed)
        if back > len(self.bars) or len(self.bars) > MOST_BARS:
            raise InputError("repeats a bar that is not there" if back else f"more than {MOST_BARS:,} bars")
        slots = [(place / len(self.cells), symbol) for place, symbol in enumerate(self.cells) if symbol != HOLD]
        quavers = 2 * (self.length or 4)
        on_quavers = [(math.floor(share * quavers + 1e-9) / quavers, symbol) for share, symbol in slots]
        if len(dict(on_quavers)) == len(slots):
            slots = on_quavers
        self.bar.slots = self.bars[-back].slots if back and not slots else slots
        self.bar.length = self.length
        self.bars.append(self.bar)
        self.bar, self.copies, self.owed = Measure(), 0, 2 if self.copies == 2 else 0
