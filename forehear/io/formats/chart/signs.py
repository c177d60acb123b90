"""A line of chords as its signs: chords, bar lines, repeats, counts and the rest."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import dropwhile
from typing import Literal, NamedTuple

from forehear.io.formats.form import DIRECTION
from forehear.io.formats.notation import Family, families

_BARS = "|‖│¦𝄀𝄁𝄂"
BAR_LINE = re.compile(f"[{_BARS}𝄆𝄇]")
COUNT = re.compile(
    r"""(?<![^\W\d])[(\[]?(?:(?:repeat|play)[ ])?
        (?:[x×][ ]?(?P<times>[0-9]{1,2})
          |(?<![\w/])(?P<times_first>[0-9]{1,2})(?:[x×]|[ ](?:times|mal|veces|vezes|fois|volte))
          |twice|(?<=\()(?:repeat|bis)(?=\)))
        (?![\w/])(?:[ ]times)?[)\]]?""",
    re.VERBOSE | re.IGNORECASE,
)
_TURNS = r"[1-9](?:(?:\.?[,&+-][ ]?|\.)[1-9]){0,8}"  # of an ending, as in 1,2.
_METRE = r"[0-9]{1,2}/[0-9]{1,2}"


def _pattern(ending: str, metre: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<bar>:?[{_BARS}][|\]]*:?|𝄆|𝄇) | (?P<ending>{ending}|\[{_TURNS}\.?\]?|{_TURNS}\.(?![0-9.]))
          | (?P<count>(?i:{COUNT.pattern})) | (?P<metre>\({_METRE}\)|(?:{metre})(?!\w))
          | (?P<direction>(?i:{DIRECTION.pattern.replace(" ", "[ ]")}))(?![^\s|:)])
          | (?P<coda>(?i:(?:to[ ])?coda)|𝄌) | (?P<segno>(?i:segno)|𝄋) | (?P<open>\() | (?P<close>\))
          | [,;→>] | -> | (?P<bass>(?<![^\s{_BARS}])/[\w#♭♯]+(?![^\s{_BARS}])) | (?P<again>%%?|𝄎) | (?P<hold>[/.…–—-])
          | (?P<chord>(?:\([^()|]{{0,30}}\)|[^\s{_BARS}𝄆𝄇,;:/()→]|:(?!\|)|/(?=[\w#♭♯+(-]))++|\S)""",
        re.VERBOSE,
    )


_SIGN = _pattern(rf"(?<=[{_BARS}𝄆𝄇:]){_TURNS}\.?(?![0-9/x])", _METRE)
# Among Nashville numbers, `|1` is a chord, and so is 5/4.
_SIGN_AMONG_NUMBERS = _pattern("(?!)", rf"^{_METRE}$|[34]/4|[0-9]{{1,2}}/8")
# What players write beside their chords, and which changes none of them.
_ADVICE = (
    r"hold|stop|break|pause|fade(?: out)?|let (?:it )?ring|riff(?: [0-9])?|fill|lick|rit|rall|ritard|a tempo|accel|end"
    r"|(?:single |one )?strum|(?:palm )?muted?|etc|tacet|(?:repeat )?(?:and|to|&) fade|ad lib"
)
ADVICE = re.compile(rf"(?<![^\s(\[|])(?:{_ADVICE})\.*(?![^\s)\]|,])", re.IGNORECASE)
_REMARK = re.compile(r"(?<![^\s|])[(\[]([^()\[\]|]{3,80})[)\]]")
_ORNAMENT = re.compile(r"(?<![^\s|])[<◊]|(?<![*!↓↑~>◊])[*!↓↑~>◊]++(?![^\s|])")  # stabs, strums and footnotes
_JOINED_COUNT = re.compile(r"(?<=[\w#)])(?=[x×][0-9]{1,2}(?!\w))")


class Sign(NamedTuple):
    """One token of a line of music."""

    kind: str  # the name of its group in the pattern
    text: str
    gap: str = " "  # what lies between it and the sign before


@dataclass(slots=True)
class Row:
    """A line, or a part of one. Each pass over a chart turns some rows of `text` into rows of a known kind."""

    line: int
    kind: Literal["text", "blank", "comment", "field", "section", "recall", "end", "music", "lyric"]
    text: str = ""  # for a field, its name
    value: str = ""  # of a field
    signs: list[Sign] = field(default_factory=list)  # of music
    role: Literal["", "environment", "under chords", "beside chords"] = ""


def has_lyrics(rows: list[Row]) -> bool:
    """Text above the first chords is a title or a credit."""
    return any(row.kind == "lyric" for row in dropwhile(lambda row: row.kind != "music", rows))


def times_of(count: re.Match[str]) -> int:
    """How often a match of `COUNT` says to play. One with no number, such as `(repeat)`, means twice."""
    return int(count["times"] or count["times_first"] or 2)


def chords_in(signs: list[Sign]) -> list[str]:
    """The words that stand where chords do, whether or not they can be read."""
    return [sign.text for sign in signs if sign.kind == "chord"]


def is_barred(signs: list[Sign]) -> bool:
    """Whether a line has any bar line or repeat sign."""
    return any(sign.kind == "bar" for sign in signs)


def is_music(signs: list[Sign], family: Family) -> bool:
    """Whether there are chords, and nothing that cannot be read."""
    words = chords_in(signs)
    return bool(words) and all(family in families(part) for word in words for part in _stroked(word, family))


def _stroked(word: str, family: Family) -> list[str]:
    return [word] if family in families(word) else word.split("/")


def signs_of(line: str, family: Family) -> list[Sign]:
    """A line's tokens, without remarks such as `(slowly)`."""
    line = _REMARK.sub(lambda found: " " * _is_remark(found, family) or found[0], line)
    line = _JOINED_COUNT.sub(" ", _ORNAMENT.sub("", ADVICE.sub(" ", line).replace("->", " "))).strip()
    signs, end = [], 0
    for found in (_SIGN_AMONG_NUMBERS if family == "Nashville numbers" else _SIGN).finditer(line):
        if kind := found.lastgroup:
            first, *rest = _run_together(found[0], family) if kind == "chord" else (Sign(kind, found[0]),)
            signs += [Sign(first.kind, first.text, line[end : found.start()]), *rest]
            end = found.end()
    return signs


def _is_remark(bracket: re.Match[str], family: Family) -> bool:
    """`(slowly)` is one. `(x2)`, `(D.C.)`, `(G7)`, `(sus4)` and `(G7 last time)` are not."""
    words = [found[0] for found in _SIGN.finditer(bracket[1]) if found.lastgroup == "chord"]
    named = [word for word in words if family in families(word)]
    chords = [word for word in named if not re.fullmatch(r"[a-z]+|[AI0-9]", word)]
    prose = [word for word in words if word not in named and re.search(r"[^\W\d]{3}", word)]
    return (
        not chords and not COUNT.fullmatch(bracket[0]) and any("letters" not in families(f"C{word}") for word in prose)
    )


@lru_cache(maxsize=8192)
def _run_together(word: str, family: Family) -> tuple[Sign, ...]:
    """`C-G-Am` is three chords, and `C...` a chord and three beats."""
    if family not in families(word):
        pieces = re.findall(r"[.…]|[-–—](?=[-–—]|$)|(?<=[-–—])[-–—]|[^.…_–—-]+", word[:200])
        names = [piece for piece in pieces if piece not in ".…–—-"]
        if names and len(word) <= 200 and all(family in families(name) for name in names):
            return tuple(Sign("chord" if piece in names else "hold", piece) for piece in pieces)
    return (Sign("chord", word),)
