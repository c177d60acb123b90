"""chords/jazz_irb.jsonl, from the iRb corpus, with the tunes of the Real Book marked."""

import csv
import re
import zipfile
from difflib import get_close_matches
from pathlib import Path

from forehear.errors import InputError
from forehear.io.formats import jazz
from forehear.io.formats.common import read_text
from scripts.data.prepare.harmony import Slot, chart, key_name, progression
from scripts.data.prepare.layout import Record, each, write_lines
from scripts.data.prepare.shares import distinct, title_id

HUMDRUM = str.maketrans({"-": "b", "r": "N"})
ALIKE = 0.9  # the index has slips, such as "Beauty And The Blast"


class Spelt(jazz._Spine):
    """Forehear's reader, with each chord's place in `spellings` and `opens` for its symbol."""

    def __init__(self) -> None:
        super().__init__()
        self.spellings: list[str] = []
        self.opens: list[bool] = []  # a section, which a first or second ending is not

    def chord(self, token: str) -> None:
        super().chord(token)
        self.bar[-1].symbol = len(self.spellings)
        self.spellings.append(re.sub(r"^[0-9.]+|[(;].*", "", token))
        label, entries = self.sections[-1]
        self.opens.append(len(entries) == 1 and not re.fullmatch(r"N[0-9]", label))


def tune(text: str) -> Record:
    spine, title = Spelt(), re.search(r"^!!!OTL:\s*(.*\S)", text, re.MULTILINE)
    for line in text.splitlines():
        if line.strip() and not line.startswith(("!", "**")):
            spine.token(line.split()[0])
    piece = spine.piece("")
    if not (title and len(piece) and piece.key) or piece.positions is None:
        raise InputError("its title, key, metre or chords are missing")
    marks = [{"section_start": int(spine.opens[n])} if spine.sections[1:] else {} for n in piece.symbols]
    slots = list(map(Slot, [spine.spellings[n] for n in piece.symbols], piece.positions, piece.bar_lengths, marks))
    written = chart(slots, HUMDRUM)
    # A closing dominant leads back to the top, so the first chord is heard again (Hedges 2017, 4.6.2).
    returns = written["type"][-1] in ("7", "alt") and (written["root"][0] - written["root"][-1]) % 12 == 5
    returns = returns and written["type"][0] != "NC"
    facts = {"id": title_id(title[1]), "title": title[1], "key": key_name(*piece.key), "first_chord_appended": returns}
    return facts | chart([*slots, slots[0]._replace(position=0)] if returns else slots, HUMDRUM)


def prepare(train: Path, checkout: Path, indices: Path) -> None:
    book = [title_id(row[0]) for row in csv.reader(read_text(indices / "RealBk1.csv").splitlines()) if row]
    with zipfile.ZipFile(checkout / "iRb_v1-0.zip") as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".jazz") and "/._" not in name)
        tunes = list(each(names, lambda name: tune(archive.read(name).decode(errors="replace"))))
    for one in tunes:
        one["in_realbook"] = bool(get_close_matches(one["id"], book, 1, ALIKE))
    write_lines(train / "chords/jazz_irb.jsonl", distinct(tunes, progression))
