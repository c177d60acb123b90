"""Which reader a text file is for. People save anything as `.txt`, so there the content decides."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from forehear.io.formats import chart, improvisor, ireal, jams, jazz, sheet, timed
from forehear.io.formats.common import MOST_BYTES, MOST_CHART_BYTES, read_text
from forehear.piece import Piece, Source
from forehear.symbols import Mode

Reader = Callable[[str, str, Mode | None], Iterator[Piece | Source]]  # from a name, the text and the mode wanted


CHARTS = (".txt", ".chart", ".chords", ".cho", ".chopro", ".chordpro", ".crd", ".pro")
LARGE = (".csv", ".tsv", ".jams")  # these may hold notes or measurements, and so many more rows than chords fill


def _any(name: str, text: str, mode: Mode | None) -> Iterator[Piece | Source]:
    if ireal.LINK.search(text):
        return ireal.read(name, text)
    if "**jazz" in text and jazz.SPINE.search(text):
        return jazz.read(name, text)
    found = re.search(r"^[^\S\n]*+([^#\s].*)", text, re.MULTILINE)
    first = found[1].strip() if found else ""
    if re.search(r"^# ?tonic:", text, re.MULTILINE) and timed.BILLBOARD.match(first):
        return timed.read_billboard(name, text)
    return timed.read_lab(name, text) if timed.starts_lab(first) else chart.read(name, text)


READERS: dict[str, Reader] = {
    **dict.fromkeys(CHARTS, _any),
    **dict.fromkeys((".csv", ".tsv"), sheet.read),
    **dict.fromkeys((".html", ".htm", ".irealb"), lambda name, text, mode: ireal.read(name, text)),
    ".lab": lambda name, text, mode: timed.read_lab(name, text),
    ".jazz": lambda name, text, mode: jazz.read(name, text),
    ".jams": jams.read,
    ".ls": improvisor.read,
}


def read(path: Path, mode: Mode | None = None) -> Iterator[Piece | Source]:
    suffix = path.suffix.lower()
    return READERS[suffix](path.stem, read_text(path, MOST_BYTES if suffix in LARGE else MOST_CHART_BYTES), mode)
