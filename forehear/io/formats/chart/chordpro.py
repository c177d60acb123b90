"""ChordPro's directives and grids as the rows of a chart, after the format's manual at chordpro.org."""

import math
import re
from collections.abc import Iterator

from forehear.errors import InputError
from forehear.io.formats.chart.headings import mentions
from forehear.io.formats.chart.signs import COUNT, Row
from forehear.io.formats.notation import families

_DIRECTIVE = re.compile(
    r"\{\s*+(?P<name>\w++)(?:-(?P<selector>[\w!]++))?[\s:]*+(?P<value>[^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+)\}"
)
_NEW_SONG = re.compile(r"^[ \t]*+\{ *+(?:new_song|ns)\b[^{}\n]*+\}", re.IGNORECASE | re.MULTILINE)
_ENVIRONMENTS = {"c": "chorus", "v": "verse", "b": "bridge", "t": "tab", "g": "grid"}
_NOT_CHORDS = ("tab", "abc", "ly", "svg", "textblock", "strum")
_COMMENTS = ("comment", "c", "comment_italic", "ci", "comment_box", "cb", "highlight")
_FIELDS = {"t": "title"} | {name: name for name in ("title", "key", "time", "tempo", "capo", "transpose")}
# ChordPro's own markup, and the tags in the source of an Ultimate Guitar page.
_MARKUP = re.compile(r"</?(?:span|b|i|u|s|big|small|sub|sup|tt)\b[^<>]{0,200}>|\[/?(?:ch|tab)\]|[\u200b\ufeff]")
_GRID_BAR = re.compile(r"(:?\|[|.]?:?(?:[1-9]>?)?)")


def songs(text: str) -> Iterator[tuple[int, str]]:
    """Each song of a file, with the number of its first line."""
    start, line = 0, 1
    for found in _NEW_SONG.finditer(text):
        yield line, text[start : found.start()]
        start, line = found.end(), line + text.count("\n", start, found.end())
    yield line, text[start:]


def rows(song: str, first: int) -> Iterator[Row]:
    """A song's lines with their directives obeyed. `first` is the number of its first line in the file."""
    reader = _Reader()
    song = re.sub(r"\\u(?!d[89a-f]|00[01])([0-9a-f]{4})", lambda code: chr(int(code[1], 16)), song, flags=re.IGNORECASE)
    for count, line in enumerate(_MARKUP.sub("", song).split("\n"), first):
        try:
            yield from reader.line(count, line.strip())
        except InputError as error:
            raise InputError(f"line {count}: {error}") from None
    if reader.skipped:
        raise InputError(f"line {reader.opened}: the {reader.skipped} never ends; add {{end_of_{reader.skipped}}}")


class _Reader:
    def __init__(self) -> None:
        self.skipped, self.opened = "", 0  # an environment that is not played, and its line
        self.grid = False
        self.named: list[bool] = []  # for each open environment, whether it is a section
        self.changes: dict[str, list[str]] = {}  # the chords that `[^]` recalls, by environment
        self.remembered: list[str] = []
        self.learning, self.place = False, 0

    def line(self, count: int, line: str) -> Iterator[Row]:
        if not line and not self.skipped:
            yield Row(count, "blank")
        end = 0
        for directive in () if line.startswith("#") else _DIRECTIVE.finditer(line):
            if directive["name"][0].isupper() and families(directive[0][1:-1]):
                raise InputError(f"a chord goes in square brackets, not as {directive[0][:40]!r}")
            yield from self.text(count, line[end : directive.start()].strip())
            yield from self.directive(count, directive)
            end = directive.end()
        yield from self.text(count, line[end:].strip())

    def text(self, count: int, text: str) -> Iterator[Row]:
        if text and not self.skipped:
            if self.grid and not text.startswith("#"):
                text = _grid_line(text)
            yield Row(count, "text", re.sub(r"\[([^\[\]*]+)\]", self.recalled, text))

    def recalled(self, bracket: re.Match[str]) -> str:
        self.place += 1
        if bracket[1] != "^":
            self.remembered += [bracket[1]] * self.learning
            return bracket[0]
        if self.learning or self.place > len(self.remembered):
            raise InputError("[^] has no chord left to recall from the first section of its kind")
        return f"[{self.remembered[self.place - 1]}]"

    def directive(self, count: int, directive: re.Match[str]) -> Iterator[Row]:
        name, value = directive["name"].lower(), directive["value"].strip()
        selector = (directive["selector"] or "guitar").lower()
        selected = (selector.strip("!") == "guitar") != ("!" in selector)  # ChordPro's default instrument
        if name == "meta":
            name, _, value = value.partition(" ")
        if edge := re.fullmatch(r"(?:([se])o([cvbtg])|(start|end)_of_(\w+))", name):
            kind = _ENVIRONMENTS.get(edge[2], edge[4])
            if name[0] == "e":
                yield from self.end(count, kind)
            elif not self.skipped and (kind in _NOT_CHORDS or not selected):
                self.skipped, self.opened = kind, count
            elif not self.skipped:
                yield from self.start(count, kind, value)
        elif self.skipped or not selected:
            return
        elif name == "chorus":
            yield Row(count, "recall", f"chorus {_label(value)}".strip())
        elif name in _COMMENTS:
            yield Row(count, "comment", value)
        elif name in _FIELDS:
            yield Row(count, "field", _FIELDS[name], value.strip(" \"'"))

    def start(self, count: int, kind: str, value: str) -> Iterator[Row]:
        self.grid, label = kind == "grid", _label(value)
        if self.grid:
            label = re.sub(r"^[0-9+x]+\s*", "", label)  # its shape
        elif kind not in dict(mentions(label)) and not (label and kind == "part"):
            label = f"{kind} {label}".strip()
        self.named.append(bool(label))
        if label:
            yield Row(count, "section", label, role="environment")
        name, colon, chords = (_attribute(value, "cc") or kind).rpartition(":")
        if not colon and not all(map(families, chords.split())):
            name, chords = chords, ""
        self.remembered = self.changes.setdefault(name or kind, [])
        self.remembered[:] = chords.split() or self.remembered
        self.learning, self.place = not self.remembered, 0

    def end(self, count: int, kind: str) -> Iterator[Row]:
        if self.skipped:
            self.skipped = "" if kind == self.skipped else self.skipped
        else:
            self.grid, self.learning, self.remembered = False, False, []
            if self.named and self.named.pop():
                yield Row(count, "end")


def _attribute(value: str, name: str) -> str:
    found = re.search(rf"""\b{name}=(["'])(.*?)\1""", value[:1000])
    return found[2] if found else ""


def _label(value: str) -> str:
    return _attribute(value, "label") if re.match(r"""\w+=["']""", value) else value


def _grid_line(line: str) -> str:
    """A row of a grid as typed bars. What lies outside its bar lines is a note in the margin, unless it is cells."""
    if re.match(r"[^|]*\|[|:]*[Ss](?!\S)", line):  # a strumming pattern
        return ""
    left, *inner = _GRID_BAR.split(line)
    if not inner:
        return line
    *inner, right = inner
    typed = [_bar(left)] if _is_cells(left) and (len(left.split()) > 1 or _is_cells(right)) else []
    doubled = False
    for sign, cells in zip(inner[::2], [*inner[1::2], right if _is_cells(right) else ""], strict=True):
        if doubled and cells.strip() and not cells.strip(". \t"):  # the blank bar that belongs to %%
            doubled = False
            continue
        typed += [re.sub(r"([1-9])>?", r"\1.", sign.replace(".", "|")), _bar(cells)]
        doubled = "%%" in cells
    count = COUNT.search(right)
    return " ".join([*typed, count[0] if count else ""]).strip()


def _is_cells(text: str) -> bool:
    words = text.replace("~", " ").split()
    return bool(words) and all(word in "./%%" or families(word) for word in words)


def _bar(text: str) -> str:
    """Chords joined by `~` share a cell, so every cell is cut into as many parts."""
    cells = [cell.split("~") for cell in text.replace("[", "").replace("]", "").split()]
    if cells and cells[0][0] in ("%", "%%"):
        return cells[0][0]
    if (size := math.lcm(*map(len, cells))) > 12:
        raise InputError("a cell of the grid is cut into too many parts")
    parts = (("." if name in "/" else name) + " ." * (size // len(cell) - 1) for cell in cells for name in cell)
    return " ".join(parts)
