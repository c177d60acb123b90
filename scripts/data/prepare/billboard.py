"""chords/billboard.jsonl, from the McGill Billboard annotations."""

import re
from itertools import cycle
from pathlib import Path

from forehear.errors import InputError
from forehear.io.formats.common import read_text
from forehear.io.formats.timed import read_billboard
from forehear.music.spelling import parse_key
from scripts.data.prepare.harmony import Slot, chart, progression
from scripts.data.prepare.layout import Record, each, write_lines
from scripts.data.prepare.shares import distinct, title_id


def song(path: Path) -> Record:
    """Forehear's reader places the chords of each line. Sections, changes of key and spellings are read here."""
    first, now, slots = {}, {}, []
    for line in read_text(path).splitlines():
        if field := re.match(r"#\s*(\w+):\s*(.*?)\s*$", line):
            now[field[1]] = field[2]
            first.setdefault(field[1], field[2])
        elif "|" in line:
            if not {"title", "artist", "metre", "tonic"} <= now.keys():
                raise InputError("its title, artist, metre or tonic is missing")
            (phrase,) = read_billboard(path.stem, f"# metre: {now['metre']}\n{line}")
            words = line[line.index("|") : line.rindex("|")].replace("|", " ").split()
            written = ["N" if word == "*" else word for word in words if word[0] not in ".("]
            symbols = cycle(written)  # x2 repeats the line
            opens, tonic = bool(re.match(r"\S+\s+[A-Z]'*,", line)), parse_key(now["tonic"])[0]
            for n, place in enumerate(zip(phrase.positions, phrase.bar_lengths, strict=True)):
                slots.append(Slot(next(symbols), *place, {"section_start": int(opens and not n), "tonic": tonic}))
    if not slots:
        raise InputError("has no bars")
    title, artist = first["title"], first["artist"]
    facts = {"id": f"{title_id(artist)}-{title_id(title)}", "title": title, "artist": artist, "key": first["tonic"]}
    return facts | {"billboard_id": path.parent.name} | chart(slots)


def prepare(train: Path, checkout: Path) -> None:
    songs = distinct(each(sorted(checkout.glob("billboard-2.0-salami_chords/**/salami_chords.txt")), song), progression)
    # The Beatles are a set for measuring.
    write_lines(train / "chords/billboard.jsonl", (one for one in songs if "beatles" not in one["artist"].lower()))
