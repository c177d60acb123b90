"""Which lines of a chart are chords, which are lyrics, and which name sections."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from forehear.errors import InputError
from forehear.io.formats.chart.brackets import BRACKET
from forehear.io.formats.chart.headings import mentions, split_label
from forehear.io.formats.chart.paperwork import without_chord_list
from forehear.io.formats.chart.signs import BAR_LINE, COUNT, Row, Sign, chords_in, is_barred, is_music, signs_of
from forehear.io.formats.chart.sung import SELDOM_CHORDS, find_sung_lines, is_word, with_sung_repeats
from forehear.io.formats.notation import DEGREES, Family, families, likeliest

_COUNT_IN = re.compile(r"1[ ,]+2[ ,]+3(?:[ ,]+4)?")
_REPEAT = re.compile(r"[(*]*(?:repeat|back to|go to|to|play)\b(?P<what>[^:|]{0,60})", re.IGNORECASE)
_SAME_AS = re.compile(
    r"\W*+(?:(?:same|chords|play|as|in|for|like|over|of|see|repeat|the|use)\W++)*(?P<what>.{1,30})", re.IGNORECASE
)
_SUNG_DIRECTION = re.compile(r"twice|(?:back |go )?to the \w+", re.IGNORECASE)
# A chord with a slip in it, or the end of one that has a space in it.
_SLIP = re.compile(r"[A-H][^0-9#]*+.+|m[0-9]*|(?:maj|sus|add|dim)[0-9]*")


def family_of(rows: list[Row], keys: list[str]) -> Family:
    """Each different chord on what look like lines of chords is a vote. What lies under such a line is sung."""
    votes: dict[Family, dict[str, float]] = defaultdict(dict)
    above: set[Family] = set()
    for row in rows:
        text = row.text if row.kind == "text" else ""
        bracketed = [inside for inside in BRACKET.findall(text) if families(inside)]
        inline = len(bracketed) > 1 or bool(bracketed and (text[0] != "[" or re.search(r"\]\w", text)))
        rest = COUNT.sub(" ", split_label(text, "Nashville numbers")[1])
        words = set(bracketed if inline else re.findall(r"[\w#♭♯][^\s|‖│¦,;:/()\[\]*.–—-]*", rest))
        weak = not inline and (len(rest) <= 2 or _COUNT_IN.fullmatch(rest))  # it may name a section or a page
        line: set[Family] = set()
        for family in {family for word in words for family in families(word) if not above or family in above}:
            chords = [word for word in words if family in families(word)]
            if len(chords) == len(words) or (2 * len(chords) > len(words) and not all(map(is_word, chords))):
                line.add(family)
                for word in chords:
                    weight = 0.25 if weak else 1 if is_word(word) else 2
                    votes[family][word.lower()] = max(weight, votes[family].get(word.lower(), 0))
        above = set() if inline or (weak and not line.isdisjoint(DEGREES)) else line
    return likeliest({family: sum(weights.values()) for family, weights in votes.items()}, keys)


def with_rehearsal_marks(rows: list[Row]) -> list[Row]:
    """A letter alone above a row of bars names a section. One before a row's first bar line may be a chord."""
    lines = [row for row in rows if row.kind == "text"]
    for row, below in pairwise(lines):
        if re.fullmatch(r"\(?[A-G][1-4']?[).]?", row.text) and BAR_LINE.match(below.text):
            row.text = row.text.strip("().") + ":"
    bar = BAR_LINE.pattern
    letters = [row for row in lines if re.match(rf"[A-G]\s+{bar}.*{bar}$", row.text)]
    names = "".join(dict.fromkeys(row.text[0] for row in letters))
    if names in ("AB", "ABC", "ABCD") or (names == "A" and any(BAR_LINE.match(row.text) for row in lines)):
        raise InputError(f"line {letters[0].line}: A may be a section or a chord; write [A] or | A |")
    return rows


def sort_lines(rows: list[Row], family: Family) -> list[Row]:
    """The rows, with each one of text as a section's name, as music or as lyrics."""
    found: list[Row] = []
    riffs: set[str] = set()  # the names, other than the usual ones, of chords on the same line
    begun = False
    for row in rows:
        under_chords = bool(found) and found[-1].kind == "music" and found[-1].line < row.line
        if row.kind not in ("text", "comment"):
            new = [row]
        elif riffs and _bare_name(row.text) in riffs and (not under_chords or COUNT.search(row.text)):
            new = [Row(row.line, "section", row.text), Row(row.line, "end")]  # as `Riff 1 x2` after `Riff 1: E G`
        else:
            new = list(_sorted(row, family, begun, under_chords))
        if [part.kind for part in new] == ["section", "music"] and not mentions(new[0].text):
            riffs |= {name for name in [_bare_name(new[0].text)] if len(name) > 2 and not families(name)}
        begun = begun or any(part.kind == "music" for part in new)
        found += new
    find_sung_lines(found, family == "letters")
    return list(with_sung_repeats(without_chord_list(found)))


def _bare_name(label: str) -> str:
    return COUNT.sub("", label).strip("[]() ").removesuffix(":").lower() if len(label) < 40 else ""


def _sorted(row: Row, family: Family, begun: bool, under_chords: bool) -> Iterator[Row]:
    label, rest = split_label(row.text, family)
    signs = signs_of(rest, family)
    words, named = chords_in(signs), bool(label and mentions(label))
    spoken = label.endswith(":") and not named and words and words[0].islower() and SELDOM_CHORDS.fullmatch(words[0])
    if spoken or (under_chords and _SUNG_DIRECTION.fullmatch(row.text)):  # as in `one more time: go`
        yield Row(row.line, "lyric", row.text)
    elif recalled := _recalled(row.text):
        yield from (Row(row.line, "recall", name) for name in recalled)
    elif row.kind == "comment" and not named:  # only a count or a direction in it is played
        if signs and not label and all(sign.kind in ("count", "direction", "coda", "segno") for sign in signs):
            yield Row(row.line, "music", signs=signs)
    elif named and (same := _SAME_AS.fullmatch(rest)) and _names_section(same["what"].strip("()")):
        yield Row(row.line, "section", row.text)
    elif (
        not words
        or is_music(signs, family)
        or (row.kind == "text" and _is_misspelt(signs, family, begun, under_chords and not label))
    ):
        if label:  # with nothing after it, its remarks are part of the name
            yield Row(row.line, "section", label if signs else row.text, role="under chords" if under_chords else "")
        if signs:
            yield Row(row.line, "music", "" if label else rest, signs=signs)
    elif label.startswith("[") or (named and label.rstrip()[-1] in ":-=)."):
        yield Row(row.line, "section", label)
    elif beside := _chords_beside(signs, family, begun):
        yield Row(row.line, "music", signs=beside)
        yield Row(row.line, "lyric", rest, role="beside chords")
    else:
        yield Row(row.line, "lyric", row.text)


def _names_section(text: str) -> bool:
    label, rest = split_label(text, "letters")
    return bool(mentions(label)) and chords_in(signs_of(rest.lower(), "letters")) in ([], ["chords"])


def _recalled(line: str) -> list[str]:
    """The sections of `Repeat verse 1 and chorus x2`. With a colon or in square brackets, it may head what follows."""
    if not (repeat := _REPEAT.fullmatch(line)):
        return []
    names = [name.strip(" ()[]*.").removeprefix("the ") for name in re.split(r",|&|\band\b|\bthen\b", repeat["what"])]
    names = [name for name in names if name and not re.fullmatch(r"(?i:fade|end|finish)(?: out)?", name)]
    lettered = "repeat" in line.lower()
    known = (_names_section(name) or (lettered and re.fullmatch(r"[a-h][0-9']?", _bare_name(name))) for name in names)
    return names if all(known) else []


def _is_misspelt(signs: list[Sign], family: Family, begun: bool, under_chords: bool) -> bool:
    """Whether a line with words that are no chords is a line of chords all the same, to be refused and not skipped."""
    words = chords_in(signs)
    own = [word for word in words if family in families(word)]
    sure = [word for word in own if not is_word(word) and not (word.islower() and word.isalpha())]
    others = [word for word in words if family not in families(word)]
    slips = [word for word in others if _SLIP.fullmatch(word) or _is_foreign_chord(word)]
    if all(map(families, words)) and not sure and not slips:  # degrees under their chords, or a page's number
        counted = _COUNT_IN.fullmatch(" ".join(words)) and not is_barred(signs)
        return len(words) > 1 and not under_chords and not counted and not all(map(is_word, words))
    if is_barred(signs):
        sung = under_chords or all(":" in sign.text for sign in signs if sign.kind == "bar")
        return bool(sure or slips) or not sung or all(re.match("[A-Z]", word) for word in words)
    if family == "Nashville numbers" and len(own) == 1:  # a verse's number
        return False
    if sure or slips:
        chordlike = len(own) + len(slips)
        spread = sum(len(sign.gap.expandtabs()) > 1 for sign in signs) >= len(words) - 1
        return 2 * chordlike > len(words) or (words[0] in sure + slips and (2 * chordlike == len(words) or spread))
    return begun and bool(own) and all(re.match(r"[A-H](?![A-Z])", word) for word in words)


def _is_foreign_chord(word: str) -> bool:
    return bool(families(word) - {*DEGREES}) and not is_word(word) and not word.islower()


def _chords_beside(signs: list[Sign], family: Family, begun: bool) -> list[Sign]:
    """Some songbooks print a line's chords to the right of its words. One chord after a title is its key."""
    start = len(signs)
    while start and (signs[start - 1].kind != "chord" or family in families(signs[start - 1].text)):
        start -= 1
    start = next((place for place in range(start, len(signs)) if len(signs[place].gap.expandtabs()) > 2), len(signs))
    words = chords_in(signs[start:])
    chords = len(words) > (0 if begun else 1) and not all(map(is_word, words))
    return signs[start:] if chords and family not in DEGREES else []
