"""What song sheets print around the song, and which would pass for chords: tablature, fingerings, tunings and lists."""

import re
from collections.abc import Iterable

from forehear.io.formats.chart.signs import Row

_RULE = re.compile(r"[-=_*~ \t]+|(?=.*---)[-|: ]+")
_STRUMMING = re.compile(r"(?=.*U)[DUx\s|/.-]+|1 ?[&+][ 2-4&+]+")
_TUNING = re.compile(r"[ED] A D G [BHA] [EeD]|G C E A(?= *\(?[Uu]ku)|Eb Ab Db Gb Bb [Ee]b")
_STRING = re.compile(
    r"(?:\|?\w[#b]?\s*+)?(?:[|:\[]*+[0-9xX]{0,2}--|[|:\[]++[0-9xX]{0,2}-[0-9xX(]|-[0-9xX]{1,2}--)(?P<frets>.*-)"
)
_LEGEND = re.compile(r"\| ?(?![A-H0-9IV])\S{1,4} +[A-Za-z][a-z]{2}[^|]*")  # under tablature, as in `| h  hammer-on`
_FINGERING = re.compile(
    r"(?<![^\s:=(\[-])(?:[0-9xX]{6}|(?:[0-9xX]{1,2}[-. ]){5}[0-9xX]{1,2}|0[0-9]{3}|[0-9]{3}0)(?!\w)"
)


def without_paperwork(rows: Iterable[Row]) -> list[Row]:
    """The rows without tablature, fingerings, tunings, strumming patterns and ruled lines."""
    kept: list[Row] = []
    for row in rows:
        if row.kind != "text":
            kept.append(row)
            continue
        line = row.text
        frets = [found for found in _FINGERING.findall(line) if found.isdigit() or re.search("[0xX]", found)]
        names = len(re.findall(r"(?<![\w/])[A-H]", line)) if frets else 0
        if frets and not names and kept and kept[-1].kind == "text" and len(kept[-1].text.split()) == len(frets):
            kept.pop()  # the names above the fingerings
        elif not (frets and names <= len(frets)) and not _is_paperwork(line):
            kept.append(row)
    return kept


def _is_paperwork(line: str) -> bool:
    if (string := _STRING.match(line)) and not re.search("[A-G]", string["frets"]):
        return True
    return any(pattern.fullmatch(line) for pattern in (_RULE, _STRUMMING, _TUNING, _LEGEND))


def without_chord_list(rows: list[Row]) -> list[Row]:
    """`Chords: G C D` above a song with words lists its chords, and is no part of it."""
    start = next((place for place, row in enumerate(rows) if row.kind in ("music", "section")), None)
    if start is None or not re.fullmatch(r"\W*chords(?: used)?\W*", rows[start].text, re.IGNORECASE):
        return rows
    end = next((place for place in range(start + 1, len(rows)) if rows[place].kind != "music"), len(rows))
    later = [row.kind for row in rows[end:]]
    return rows[:start] + rows[end:] if "lyric" in later and "music" in later and later[0] != "lyric" else rows
