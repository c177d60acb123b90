"""Sections by name: those that are played again, and the order that `Form:` gives them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from forehear.errors import InputError
from forehear.io.formats.chart.headings import mentions
from forehear.io.formats.chart.signs import COUNT, Row, has_lyrics, times_of
from forehear.io.formats.form import MOST_BARS, Measure, moved_key, unfold
from forehear.io.formats.written import transposed

MOST_SECTIONS = 1000  # in a form, and in the chart that it orders
_SHORT = {
    short: kind
    for kind, shorts in {"chorus": "c ch r", "bridge": "b br", "prechorus": "p pc pre"}.items()
    for short in shorts.split()
} | {kind[0]: kind for kind in ("intro", "verse", "solo", "outro", "tag", "ending")}
_LETTERS = re.compile(r"(?:[A-Z][0-9]?'*)+")


def require_length(bars: int) -> None:
    """Raise `InputError` if a chart has more bars than the limit."""
    if bars > MOST_BARS:
        raise InputError(f"the chart is longer than {MOST_BARS:,} bars")


def names_of(label: str) -> list[str]:
    """What a section answers to, the most exact first: `Final Chorus 2` is also `chorus2` and `chorus`."""
    exact = re.sub(r"repeat|[^\w']|_", "", COUNT.sub(" ", label).lower().replace("’", "'").replace("′", "'"))
    said = [name for kind, number in reversed(mentions(label)) for name in (kind + number, kind)]
    letter = re.fullmatch(r"(?i:(?:final|last|part|section|teil) )?([A-Z][0-9']*)(?:[ -].*)?", label.strip("[]():= "))
    short = letter[1].lower() if letter else exact
    return [name for name in dict.fromkeys([exact, *said, short, short.rstrip("0123456789'")]) if name]


@dataclass
class Section:
    """A run of bars under one label, such as `Verse 2`. It answers to `names`, and is played `times` times."""

    label: str = ""
    line: int = 0
    declared: bool = False  # by a ChordPro environment
    bpm: float | None = None  # on the way in
    shift: int = 0  # semitones by which its chords lie above what is written
    bars: list[Measure] = field(default_factory=list)
    own_tempo: bool = False

    def __post_init__(self) -> None:
        self.names = names_of(self.label)
        count = COUNT.search(self.label)
        self.times = times_of(count) if count else 2 if re.match(r"\W*double ", self.label, re.IGNORECASE) else 1

    def again(self, where: "Section") -> list[Measure]:
        """Its bars in the tempo and key that hold `where` it is played."""
        bars = [replace(bar, segno=False, coda_after=False, fine=False, jump=None) for bar in self.bars]
        for bar in bars:
            if where is not self and (where.own_tempo or not self.own_tempo):
                bar.bpm = where.bpm
            if shift := where.shift - self.shift:
                bar.slots = [(share, transposed(symbol, shift)) for share, symbol in bar.slots]
                bar.key = moved_key(bar.key, shift)
        bars[0].opens |= any(bar.times for bar in bars)
        return bars


def without_doubled_names(rows: list[Row]) -> Iterator[Row]:
    """ChordPro files often print a section's name with a comment, above the directive that starts or recalls it."""
    for place, row in enumerate(rows):
        if row.kind == "section" and row.role != "environment" and (ahead := rows[place + 1 : place + 4]):
            following = next((later for later in ahead if later.kind != "blank"), row)
            if following.role == "environment" and following.text in names_of(row.text):
                following.text = row.text
                continue
            if ahead[0].kind == "recall" and names_of(ahead[0].text) == names_of(row.text):
                continue
        yield row


def with_stanzas(rows: list[Row]) -> Iterator[Row]:
    """Where verses have no names, a section ends at a blank line, and `Chorus` alone in its stanza recalls it."""
    kinds = [kind for row in rows if row.kind == "section" for kind, _ in mentions(row.text)]
    unnamed = "verse" not in kinds and has_lyrics(rows)
    first_words: dict[str, str] = {}  # of each section that starts right under its name
    is_open = has_chords = False
    for place, row in enumerate(rows):
        yield row
        if row.kind == "section":
            names, ahead = names_of(row.text), rows[place + 1 : place + 8]
            is_open, has_chords = unnamed and row.role != "environment", False
            words = next((later.text for later in ahead if later.kind == "lyric"), "")
            recalls = (is_open and "chorus" in names) or re.match(r"\W*repeat", row.text, re.IGNORECASE)
            if ahead and ahead[0].kind != "blank":
                first_words.update({name: words for name in names if name not in first_words})
            elif recalls and any(first_words.get(name, words) != words for name in names):
                yield Row(row.line, "end")
        has_chords |= row.kind == "music"
        if row.kind == "blank" and is_open and has_chords:
            is_open = False
            yield Row(row.line, "end")


def in_order(form: str, sections: list[Section]) -> list[Measure]:
    """The bars in the order of a form such as `AABA` or `Intro, Verse, Chorus x2`.

    A form that only describes the chart, as `12-bar blues` does, or one that is written out already, changes nothing.
    """
    written = [bar for section in sections for bar in section.bars]
    known = {name for section in sections for name in section.names}
    wanted = _form_names(form, known)
    if len(wanted) > MOST_SECTIONS or len(sections) > MOST_SECTIONS:
        raise InputError(f"a form may order at most {MOST_SECTIONS:,} sections")
    starts = {id(section.bars[0]): section for section in sections}
    played = [starts[id(bar)] for bar in unfold(written) if id(bar) in starts]
    if unknown := [name for name in wanted if name not in known]:
        lettered = len(wanted) > 1 and all(_LETTERS.fullmatch(name) for name in unknown)
        if not known or len(played) >= len(wanted) or (len(unknown) == len(wanted) and not lettered):
            return written
        raise InputError(f"the form names {unknown[0][:40]!r}, and no section with chords has that name")
    named = [section for section in played if not {*wanted}.isdisjoint(section.names)]
    if len(named) == len(wanted) and all(name in s.names for name, s in zip(wanted, named, strict=True)):
        return written
    order = _chosen(wanted, sections)
    jumps = any(bar.jump for bar in written)
    if order is None or (jumps and len(named) >= len(wanted)):
        return written
    twice = [a for a, b in pairwise(order) if a is b and sum(section is a for section in played) > 1]
    if jumps or twice:
        raise InputError("the form and the chart's own repeats give different orders; keep only one of them")
    require_length(sum(len(section.bars) for section in order))
    return [bar for section in order for bar in section.again(section)]


def _chosen(wanted: list[str], sections: list[Section]) -> list[Section] | None:
    """Each name takes the next section so called, or the last one again. None if the chart has more than the form."""
    waiting = dict(enumerate(sections))
    extra = [place for place, section in waiting.items() if {*wanted}.isdisjoint(section.names)]
    order: list[Section] = []
    for name in wanted:
        exact = [section for section in sections if section.names[:1] == [name]]
        own = {section.names[0] for section in sections if section.names} & {*wanted} - {name}
        fitting = [n for n, s in waiting.items() if name in s.names and not (exact and s.names[0] in own)]
        if not fitting:
            order.append(exact[-1] if exact else next(section for section in sections if name in section.names))
            continue
        # A section that the form leaves out, such as an intro, stays in front of the one that it was written before.
        order += [waiting.pop(place) for place in extra if place < fitting[0] and place in waiting]
        order.append(waiting.pop(fitting[0]))
    return order + list(waiting.values()) if waiting.keys() <= {*extra} else None


def _form_names(form: str, known: set[str]) -> list[str]:
    """The names as the sections have them, and as written where none does."""
    form = re.sub(r"\(?\b[0-9]+[- ](?:bars?|measures?)\b\)?|\bform\b", " ", form[:2000], flags=re.IGNORECASE)
    form = form.upper() if re.fullmatch(r"[a-d' ]+", form) else form
    words = re.findall(r"[()]|[\w'’′]+", COUNT.sub(lambda count: f" x{times_of(count)} ", form))
    names: list[str] = []
    last = opened = 0  # where the last word's names start, and the open bracket's
    while words and len(names) <= MOST_SECTIONS:
        size = next((n for n in (4, 3, 2) if n <= len(words) and _spelt(words[:n]) in known), 1)
        word, words = " ".join(words[:size]), words[size:]
        if word == "(":
            opened = len(names)
        elif word == ")":
            last = opened
            if not known.issuperset(names[opened:]):  # a remark
                del names[opened:]
        elif count := COUNT.fullmatch(word):
            names += names[last:] * (times_of(count) - 1)
        elif word.isdigit() and names:  # Verse 2, where only one verse is written
            continue
        elif word.lower() not in ("then", "and"):
            last = len(names)
            run = _LETTERS.fullmatch(word) and _resolved(word, known) not in known
            names += [_resolved(part, known) for part in (re.findall(r"[A-Z][0-9]?'*", word) if run else [word])]
    return names


def _spelt(words: list[str]) -> str:
    if any(word in "()" or COUNT.fullmatch(word) for word in words):
        return ""
    return "".join(words).lower()


def _resolved(word: str, known: set[str]) -> str:
    stem = word.lower().rstrip("0123456789")
    long, number = _SHORT.get(stem, stem), word.lower().removeprefix(stem)
    return next((name for name in (*names_of(word), long + number, long) if name in known), word)
