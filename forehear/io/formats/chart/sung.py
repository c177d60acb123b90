"""Lyrics that can be read as chords, such as `A` or `La la la`, and lyrics that carry their line's repeats."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from forehear.io.formats.chart.headings import mentions
from forehear.io.formats.chart.signs import BAR_LINE, COUNT, Row, Sign, chords_in, has_lyrics

# Words that can be read as chords, but hardly ever are: Go would be G diminished, and Ah A half diminished.
SELDOM_CHORDS = re.compile(r"[aeh]h|[a-h]o|am[aio]|[eh]is|halt|him?|[nx]", re.IGNORECASE)
_OFTEN_CHORDS = re.compile(r"[aei]|[aeh]m|[ae]s|d[ei]s|d[oó]m?|r[eé]|mim?|f[aá]|sol|l[aá]|sim?|ti|vi", re.IGNORECASE)


def is_word(word: str) -> bool:
    """Whether something that reads as a chord is also a word that is sung, such as `Am` or `La`."""
    return bool(SELDOM_CHORDS.fullmatch(word) or _OFTEN_CHORDS.fullmatch(word))


def find_sung_lines(rows: list[Row], in_letters: bool) -> None:
    """Make lyrics of the rows that were taken for chords or for names, and stand where words do."""
    doubtful = [place for place, row in enumerate(rows) if row.kind == "music" and _may_be_sung(row)]
    chords = {word for place in {*range(len(rows))} - {*doubtful} for word in chords_in(rows[place].signs)}
    minors = any(re.match(r"[A-H][#b]?m(?!aj)", word) for word in chords)  # so that `a` is not how A minor is written
    sung, inline = has_lyrics(rows), any(row.kind == "lyric" and row.role == "beside chords" for row in rows)
    in_verse: list[bool] = []
    for _, stanza in groupby([row.kind for row in rows], key=lambda kind: kind in ("music", "lyric")):
        kinds = list(stanza)
        in_verse += ["lyric" in kinds] * len(kinds)
    for place in doubtful:
        two_up, above, below, two_down = (
            rows[place + step].kind if 0 <= place + step < len(rows) else "blank" for step in (-2, -1, 1, 2)
        )
        words = chords_in(rows[place].signs)
        new = [word for word in words if word not in chords]
        odd = any(_is_odd(word, in_letters) or (minors and word.islower()) for word in new)
        chanted = len({word.lower() for word in words}) < len({*words}) and (len(words) > 2 or odd)
        alternating = (two_up, below, two_down) == ("lyric", "music", "lyric")
        in_place_of_words = above == "music" and in_verse[place] and (below != "lyric" or words[0].islower())
        # Taken for a chord, one of these would also turn every B into B flat.
        german = in_letters and in_verse[place] and new in (["As"], ["Es"], ["Des"], ["Hm"])
        among_words = german and (above == "music" or two_up == above == below == "lyric")
        if chanted or among_words or (sung and odd) or (inline and below != "lyric"):
            rows[place].kind = "lyric"
        if in_place_of_words and (new or alternating):
            rows[place].kind = "lyric"
    for row in rows if sung else ():  # `and she said:` under its chords names no section
        if row.role == "under chords" and re.search(r"(?:^| )[a-z].*:$", row.text) and not mentions(row.text):
            row.kind = "lyric"


def _is_odd(word: str, in_letters: bool) -> bool:
    return in_letters and word != "N" and bool(SELDOM_CHORDS.fullmatch(word))


def _may_be_sung(row: Row) -> bool:
    words = chords_in(row.signs)
    if not row.text or not words or BAR_LINE.search(row.text) or re.search(r"\s\s|\t", row.text):
        return False
    return all(map(is_word, words)) and (len(words) == 1 or not {*words} <= {"A", "Am", "E", "Em", "Hm", "As", "Es"})


def with_sung_repeats(rows: list[Row]) -> Iterator[Row]:
    """A count or a repeat sign in a line of lyrics belongs to the chords above it, unless they have their own."""
    for row, below in pairwise([*rows, Row(0, "blank")]):
        words = below.text if row.kind == "music" and below.kind == "lyric" and not below.role else ""
        if not words or any(sign.kind == "count" or (sign.kind == "bar" and ":" in sign.text) for sign in row.signs):
            yield row
            continue
        if re.match(r"\|+:|𝄆", words):
            yield Row(row.line, "music", signs=[Sign("bar", "|:")])
        yield row
        if re.search(r":\||𝄇", words):
            yield Row(row.line, "music", signs=[Sign("bar", ":|")])
        counts = [count[0] for count in COUNT.finditer(words) if count.end() == len(words)]
        if counts and re.search(r"[x×(\[]", counts[0], re.IGNORECASE):  # "3 times" may be sung
            yield Row(row.line, "music", signs=[Sign("count", counts[0])], role="under chords")
