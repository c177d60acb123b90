"""How a file names its chords: by letter, in German, in do-re-mi or by degree. One word seldom shows which, so all of
a file's chords decide together."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from forehear.errors import InputError
from forehear.io.formats.common import within
from forehear.io.formats.numerals import NASHVILLE, ROMAN, Numerals, StatedKey, apart, as_minor, without_figures
from forehear.io.formats.written import symbol_of
from forehear.music.spelling import LONGEST, parse_chord, parse_key, plain

Family = Literal["letters", "do-re-mi", "Roman numerals", "Nashville numbers"]
DEGREES: tuple[Family, ...] = ("Roman numerals", "Nashville numbers")
MOST_SPELLINGS = 50_000  # in a table; the largest corpora have a few thousand

_SYLLABLES = {"do": "C", "ut": "C", "re": "D", "mi": "E", "fa": "F", "sol": "G", "la": "A", "si": "B", "ti": "B"}
_GERMAN = r"(?i:[ACDEFGH]is|[ABCDEG]es|[AE]s(?!us|[24]))"  # Asus is no A flat
_LETTER = rf"(?:{_GERMAN}|[A-Ha-h](?:##?|bb?)?)"
_SYLLABLE = rf"(?i:(?:{'|'.join(_SYLLABLES)})[#b]?)"
_CHORDS: dict[Family, re.Pattern[str]] = {
    "letters": re.compile(rf"(?P<root>{_LETTER})(?P<quality>.*?)(?:/(?P<bass>{_LETTER}))?"),
    "do-re-mi": re.compile(rf"(?P<root>{_SYLLABLE})(?P<quality>.*?)(?:/(?P<bass>{_SYLLABLE}))?"),
    "Roman numerals": ROMAN,
    "Nashville numbers": NASHVILLE,
}
_MODE = re.compile(r"^-?(?:(dur|mayor|maior|maggiore|majeur)|moll|menor|minore|mineur)", re.IGNORECASE)
_MINOR = re.compile(r"m(?!aj)|-|:min")


def parts(word: str, family: Family) -> re.Match[str] | None:
    """The `root`, `quality` and `bass` of a word that starts as this family's chords do."""
    text = unicodedata.normalize("NFD", plain(word)).replace("\u0301", "") if len(word) <= LONGEST else ""  # Ré, Fá
    return _CHORDS[family].fullmatch(text)


def _in_english(quality: str) -> str:
    return _MODE.sub(lambda mode: "M" if mode[1] else "m", quality)


def is_no_chord(word: str) -> bool:
    """Whether a word is one of the spellings of no chord, such as `N.C.`."""
    with suppress(InputError):
        return word[:1] in "NnXx&" and parse_chord(word)[0] < 0
    return False


@lru_cache(maxsize=8192)
def families(word: str) -> frozenset[Family]:
    """The families in which a word is a chord."""
    if is_no_chord(word):
        return frozenset(_CHORDS)
    found = set()
    for family in _CHORDS:
        if chord := parts(word, family):
            quality = without_figures(chord["quality"]) if family == "Roman numerals" else chord["quality"]
            with suppress(InputError):
                parse_chord("C" + apart(_in_english(quality)))
                found.add(family)
    return frozenset(found)


def likeliest(votes: Mapping[Family, float], keys: Iterable[str]) -> Family:
    """The family with the most votes. Letters win a tie, and a file with no key is unlikely to hold degrees."""
    keys, weighed = list(keys), {family: votes.get(family, 0) for family in _CHORDS}
    weighed["do-re-mi"] += 0.1 * any(not _english_key(key) and parts(key, "do-re-mi") for key in keys)
    return max(weighed, key=lambda family: weighed[family] / (2 if family in DEGREES and not keys else 1))


def _english_key(text: str) -> StatedKey | None:
    with suppress(InputError):
        return parse_key(text)
    return None


class Notation:
    """Reads the chords of one file, given each of them with the first line that it is on, and the file's keys.

    >>> from forehear.symbols import NAMES
    >>> german = Notation({"Fis7": 1, "h": 1, "B": 2})
    >>> [NAMES["chords"][german.symbol(word)] for word in ("Fis7", "h", "B")]
    ['Gb:7', 'B:min', 'Bb:maj']
    """

    def __init__(self, words: Mapping[str, int], keys: Iterable[str] = (), family: Family | None = None) -> None:
        keys = list(keys)
        self.family = family or likeliest(Counter(found for word in words for found in families(word)), keys)
        found = {word: parts(word, self.family) for word in words if self.family in families(word)}
        chords = {word: chord for word, chord in found.items() if chord}
        self.numerals = Numerals(chords.values()) if self.family in DEGREES else None
        self.known: dict[tuple[str, StatedKey | None], int] = {}
        self.capitals = any(chord["root"][0].isupper() for chord in chords.values())
        self.writes_minor = any(_MINOR.match(chord["quality"]) for chord in chords.values())
        self.lower_is_minor = self.b_is_flat = False
        if self.family == "do-re-mi":
            self.lower_is_minor = self.capitals
        elif self.family == "letters":
            if chords and not keys and all("do-re-mi" in families(word) for word in chords):
                word = next(iter(chords))
                raise InputError(f"line {words[word]}: {word!r} may be C in do-re-mi or D diminished; write C or Ddim")
            self._weigh_german(words, chords, keys)

    def _weigh_german(self, lines: Mapping[str, int], chords: Mapping[str, re.Match[str]], keys: list[str]) -> None:
        """B is B flat beside H, Fis or Es, unless the file has another name for B flat, as Dutch has in Bes."""
        notes = {
            note.lower(): word for word in reversed([*chords]) for note in chords[word].group("root", "bass") if note
        }
        foreign = [key for text in keys if not _english_key(text) and (key := parts(text, "letters"))]
        notes |= {key["root"].lower(): "" for key in foreign if _english_key("C" + _in_english(key["quality"]))}
        german = any(note[0] == "h" or note[-1] == "s" for note in notes)
        other_flat = bool(notes.keys() & {"bb", "bes"})
        bare = any(chord["root"].islower() and not chord["quality"] for chord in chords.values())
        if german:
            self.lower_is_minor = self.capitals or not self.writes_minor
        else:
            self.lower_is_minor = self.capitals and bare and not self.writes_minor
        self.b_is_flat = german and not other_flat
        if (word := notes.get("b")) and ("h" in notes if other_flat else self.lower_is_minor and not german):
            raise InputError(f"line {lines[word]}: the B of {word!r} may be German for B flat; write Bb or H")

    def symbol(self, word: str, key: StatedKey | None = None) -> int:
        """A chord's index in `NAMES["chords"]`. A degree needs the `key` that holds where it stands."""
        if (word, key) not in self.known:
            self.known[word, key] = symbol_of(self._in_letters(word, key), word, spelt=not self.numerals)
        return self.known[word, key]

    def key(self, text: str) -> StatedKey:
        """A key may be named in any language, whatever the chords are in."""
        named = parts(text, "letters")
        if not (key := _english_key(text)):
            named = parts(text, "do-re-mi") or named
            key = named and _english_key(self._note(named["root"]) + _in_english(named["quality"]))
        tonic, minor = key or parse_key(text)
        if named and named["root"] in ("B", "b") and self.b_is_flat:
            tonic = 10
        return tonic, True if minor is None and self.lower_is_minor and text[0].islower() else minor

    def _in_letters(self, word: str, key: StatedKey | None) -> str:
        if is_no_chord(word):
            return word
        if self.family not in families(word) and (others := sorted(families(word))):
            raise InputError(f"cannot read the chord {word!r}: it is in {others[0]}, and the rest in {self.family}")
        if not (chord := parts(word, self.family)):
            if self.family == "letters":
                return word
            raise InputError(f"cannot read the chord {word[:LONGEST]!r} in {self.family}")
        if self.numerals:
            return self.numerals.in_letters(chord, key)
        quality = self._quality(chord, word)
        return self._note(chord["root"]) + apart(quality) + (f"/{self._note(chord['bass'])}" if chord["bass"] else "")

    def _quality(self, chord: re.Match[str], word: str) -> str:
        root, quality = chord["root"], _in_english(chord["quality"])
        if self.family == "do-re-mi":
            quality = re.sub(r"7\+(?![0-9])", "maj7", quality)  # as in Italy
            if root.isupper() and not self.writes_minor and quality in ("M", "M7"):
                raise InputError(
                    f"{word!r} may be minor or major; write {root}m{quality[1:]} or {root}maj{quality[1:]}"
                )
        if root[0].isupper() or not (self.capitals or self.lower_is_minor) or quality.startswith((":", "M")):
            return quality
        if re.fullmatch(r"b(?:5|6|9|13)", chord[0]):  # `C7 b9` is one chord with a stray space, and not C7 then B9
            raise InputError(f"cannot read the chord {word!r}: a chord starts with a capital and has no spaces")
        if self.lower_is_minor:
            return as_minor(quality)
        if not quality or not (self.writes_minor or quality.startswith(("m", "dim", "sus", "aug"))):
            name = root.capitalize()
            raise InputError(
                f"cannot read the chord {word!r}: write {name}{quality} for major or {name}m{quality} for minor"
            )
        return quality

    def _note(self, name: str) -> str:
        name = name.lower()
        if syllable := _SYLLABLES.get(name.rstrip("#b")):
            return syllable + name.lstrip("adefilmorstu")
        flat = name.endswith("s") or (name == "b" and self.b_is_flat)
        return name[0].replace("h", "b").upper() + ("#" if name.endswith("is") else "b" if flat else name[1:])


def symbols_of(chords: Sequence[tuple[str, int, str]]) -> list[int]:
    """The chords of a table, each given with its line and with the key that holds there, which may be empty."""
    lines = {word: line for word, line, _ in reversed(chords)}
    if len(lines) > MOST_SPELLINGS:
        raise InputError(f"has more than {MOST_SPELLINGS:,} different chords")
    notation = Notation(lines, {key for _, _, key in chords if key})
    known: dict[tuple[str, str], int] = {}
    for word, line, key in chords:
        if (word, key) not in known:
            with within(f"line {line}"):
                known[word, key] = notation.symbol(word, notation.key(key) if key and notation.numerals else None)
    return [known[word, key] for word, _, key in chords]
