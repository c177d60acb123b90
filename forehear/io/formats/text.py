"""Which reader a text file is for. People save anything as `.txt`, so there the content decides.

The readers take long to compile their patterns, so each is imported only once a file needs it.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name

from forehear.io.formats.common import MOST_BYTES, MOST_CHART_BYTES, read_text
from forehear.piece import Piece, Source
from forehear.symbols import Mode

# Each reader takes a name and the text, and those in WITH_MODE the mode that is wanted.
READERS = {
    **dict.fromkeys((".txt", ".chart", ".chords", ".cho", ".chopro", ".chordpro", ".crd", ".pro"), "text:read_any"),
    **dict.fromkeys((".csv", ".tsv"), "sheet:read"),
    **dict.fromkeys((".html", ".htm", ".irealb"), "ireal:read"),
    ".lab": "timed:read_lab",
    ".jazz": "jazz:read",
    ".jams": "jams:read",
    ".ls": "improvisor:read",
}
WITH_MODE = (".csv", ".tsv", ".jams", ".ls")
LARGE = (".csv", ".tsv", ".jams")  # these may hold notes or measurements, and so many more rows than chords fill


def read(path: Path, mode: Mode | None = None) -> Iterator[Piece | Source]:
    """The pieces of a file whose suffix is in `READERS`."""
    suffix = path.suffix.lower()
    text = read_text(path, MOST_BYTES if suffix in LARGE else MOST_CHART_BYTES)
    reader = resolve_name(f"{__package__}.{READERS[suffix]}")
    return reader(path.stem, text, mode) if suffix in WITH_MODE else reader(path.stem, text)


def read_any(name: str, text: str) -> Iterator[Piece]:
    """The pieces of a text that may be an iReal link, Humdrum, timed chords or a chart."""
    from forehear.io.formats import chart, ireal, jazz, timed

    if ireal.LINK.search(text):
        return ireal.read(name, text)
    if "**jazz" in text and jazz.SPINE.search(text):
        return jazz.read(name, text)
    found = re.search(r"^[^\S\n]*+([^#\s].*)", text, re.MULTILINE)
    first = found[1].strip() if found else ""
    if re.search(r"^# ?tonic:", text, re.MULTILINE) and timed.BILLBOARD.match(first):
        return timed.read_billboard(name, text)
    return timed.read_lab(name, text) if timed.starts_lab(first) else chart.read(name, text)
