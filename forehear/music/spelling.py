"""Chords, notes and keys as people write them."""

import re
import unicodedata
from functools import lru_cache

from forehear.errors import InputError
from forehear.music.chords import Harmony, classify

LONGEST = 64

_SIGNS = str.maketrans(
    {"♭": "b", "♯": "#", "𝄫": "bb", "𝄪": "##", "♮": "", "\ufe0e": "", "\ufe0f": "", "\u200b": "", "⁄": "/"}
    | dict.fromkeys("Δ△∆▵", "^")
    | dict.fromkeys("°º˚○", "o")
    | dict.fromkeys("øØ∅⌀", "h")
    | dict.fromkeys("‐‑‒–—−⁻", "-")
)
_LETTERS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
_SCALE = (0, 2, 4, 5, 7, 9, 11)
_NO_CHORD = {"n", "nc", "n.c.", "n.c", "n/c", "nochord", "x", "&pause"}

_NOTE = r"[A-Ga-g](?:#{1,2}|b{1,2})?"
_DEGREE = r"(?:#{0,2}|b{0,2})(?:1[0-3]|[1-9])"
_CHORD = re.compile(rf"(?P<root>{_NOTE})(?P<colon>:?)(?P<quality>.*?)(?:/(?P<bass>{_NOTE}|{_DEGREE}))?")
_HARTE = re.compile(rf"(?P<shorthand>[^()]*)(?:\((?P<degrees>\*?{_DEGREE}(?:,\*?{_DEGREE})*)\))?")

# One word of a quality. Only m and M depend on case. "ma" must leave "madd9" alone, and "o" must leave "omit".
_WORD = re.compile(
    r"""(?P<add>add[#b+-]?(?:13|11|[2-79])) | (?P<omit>(?:no|omit)(?:3(?:rd)?|5(?:th)?))
      | (?P<sus>sus(?:24|42|[24])?) | (?P<alt>alt(?:ered)?) | (?P<halfdim>half-?dim(?:inished)?|hdim|h)
      | (?P<major>maj(?:or)?|ma(?!dd|lt|ug)|(?-i:M(?!I|i))|j|\^) | (?P<minor>min(?:or)?|mi|(?-i:m)|^-)
      | (?P<dim>dim(?:inished)?|o|^0) | (?P<change>(?:[#b-]|(?<!^)\+)(?:13|11|[24569])|\+5)
      | (?P<aug>aug(?:mented)?|\+) | (?P<number>13|11|[245679]) | (?P<phrygian>phryg(?:ian)?)
      | (?P<filler>dom(?:inant)?|(?<=\d)th|[(),:/])""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# Brazilian and Italian charts put the sign after its degree: Am7(5-), D7/9-, C5+. A leading 9+ is an augmented ninth
# chord, as 7+ is an augmented seventh.
_SIGN_AFTER = re.compile(r"(5|(?<=[0-9(/,+-])(?:9|11|13))([-+#b])(?![0-9])")


def plain(text: str) -> str:
    """Musical signs, superscripts and typographic dashes in ASCII, without spaces."""
    return "".join(unicodedata.normalize("NFKC", text.translate(_SIGNS)).split())


def pitch_class(name: str) -> int:
    """From 0 for C to 11, of a letter with any sharps or flats, such as "F#" or "bb"."""
    return (_LETTERS[name[0].upper()] + name.count("#") - name[1:].count("b")) % 12


@lru_cache(maxsize=8192)
def parse_chord(text: str, written: str = "") -> tuple[int, str]:
    """The root (0..11, or -1 for no chord) and the type of a chord in any usual spelling.

    An error quotes `written`, if `text` was translated from that.

    >>> parse_chord("Dm7"), parse_chord("D-7"), parse_chord("D:min7/b3"), parse_chord("N.C.")
    ((2, 'min7'), (2, 'min7'), (2, 'min7'), (-1, 'NC'))
    """
    harmony = parse_harmony(text, written)[0]
    return classify(*harmony) if harmony else (-1, "NC")


@lru_cache(maxsize=8192)
def parse_harmony(text: str, written: str = "") -> tuple[Harmony | None, str, str]:
    """All that a chord's name says, or None for no chord; and its root and any bass as they are spelt."""
    try:
        return _chord(plain(text) if len(text) <= LONGEST else "")
    except ValueError as error:
        raise InputError(f"cannot read the chord {(written or text)[:LONGEST]!r}: {error}") from None


def _chord(text: str) -> tuple[Harmony | None, str, str]:
    if text.lower() in _NO_CHORD:
        return None, "", ""
    if not (parts := _CHORD.fullmatch(text)):
        raise ValueError("write B for H, and Bb for B flat" if text[:1] == "H" else "a chord starts with A to G")
    name, colon, quality, bass = parts.groups()
    if name[0].islower() and not quality:
        raise ValueError(f"write {name.capitalize()} for major or {name.capitalize()}m for minor")
    if colon and not quality:
        raise ValueError("nothing follows the colon")
    root = low = pitch_class(name)
    if bass and not bass[-1].isdigit():
        low = pitch_class(bass)
    elif bass and (colon or not quality):
        low = root + semitones(bass)
    elif bass:  # C6/9 and C7/b9: outside Harte's syntax a number after the stroke is a tension
        quality += f"/{bass}"
    tones = frozenset(_harte(quality) if colon else _typed(quality))
    harmony = Harmony(root, tones, low % 12) if tones or bass else None
    return harmony, name.capitalize(), bass.capitalize() if bass and not bass[-1].isdigit() else ""


def semitones(degree: str) -> int:
    """How far a degree such as "b7" lies above the root, within the octave."""
    number = int(degree.lstrip("#b+-"))
    sharps = degree.count("#") + degree.count("+") - degree.count("b") - degree.count("-")
    return (_SCALE[(number - 1) % 7] + sharps) % 12


def _harte(quality: str) -> set[int]:
    """A shorthand, then degrees to add or, with a star, to leave out (Harte et al. 2005)."""
    if not (parts := _HARTE.fullmatch(quality)):
        return _typed(quality)
    tones = {0} if parts["shorthand"] in ("", "1", "special") else _typed(parts["shorthand"])
    for degree in parts["degrees"].split(",") if parts["degrees"] else ():
        if degree[0] == "*":
            tones.discard(semitones(degree[1:]))
        else:
            tones.add(semitones(degree))
    return tones


def _words(quality: str) -> dict[str, list[str]]:
    if quality.count("(") != quality.count(")") or quality.endswith(("/", ",", ":")):
        raise ValueError("it is unfinished")
    words: dict[str, list[str]] = {}
    place = 0
    while place < len(quality):
        if not (word := _WORD.match(quality, place)):
            raise ValueError(f"{quality[place:]!r} is no part of a chord's name")
        words.setdefault(str(word.lastgroup), []).append(word[0].lower())
        place = word.end()
    if any(len(set(found)) < len(found) for kind, found in words.items() if kind != "filler"):
        raise ValueError("it says one thing twice")
    return words


def _typed(quality: str) -> set[int]:
    """The semitones above the root that a lead-sheet suffix stands for."""
    quality = _SIGN_AFTER.sub(r",\2\1", quality)
    words = _words(quality)
    if "phrygian" in words:
        return {0, 1, 5, 7, 10}
    numbers = [int(number) for number in words.get("number", ())]
    if numbers == [5] and words.keys() <= {"number", "add", "filler"}:
        return {0, 7} | {semitones(word[3:]) for word in words.get("add", ())}
    if 5 in numbers:
        raise ValueError("write b5 or #5 for an altered fifth")
    flat_five = "dim" in words or "halfdim" in words
    third = {3} if flat_five or "minor" in words else {4}
    if "sus" in words or (4 in numbers and third == {4}):
        third = {semitones(digit) for word in words.get("sus", ["sus"]) for digit in word[3:] or "4"}
    fifth = {6} if flat_five else {8} if "aug" in words else {7}
    rest = _extensions(words, numbers, added="(" in quality.partition(str(numbers[0]))[0] if numbers else False)
    if "alt" in words:
        fifth, rest = {8}, rest | {1, 3, 6, 10}
    for change in words.get("change", ()):
        degree = change[1:]
        if degree == "5":
            fifth.discard(7)
        elif degree in ("9", "11", "13"):
            rest.discard(semitones(degree))
    rest |= {semitones(word.removeprefix("add")) for word in (*words.get("change", ()), *words.get("add", ()))}
    omitted = "".join(words.get("omit", ()))
    return {0} | (set() if "3" in omitted else third) | (set() if "5" in omitted else fifth) | rest


def _extensions(words: dict[str, list[str]], numbers: list[int], added: bool) -> set[int]:
    """A first number of 7 or more stacks thirds up to itself, unless it is `added` in brackets, as in C(9)."""
    tones = {semitones(str(number)) for number in numbers if number != 7}
    top = numbers[0] if numbers and not (added and "major" not in words) else 0
    if top >= 7 or 7 in numbers or "halfdim" in words or "^" in words.get("major", ()):
        tones.add(11 if "major" in words else 9 if "dim" in words else 10)
    if top >= 11:
        tones |= {2, 5} if "minor" in words else {2}
    return tones


_KEY = re.compile(rf"(?P<tonic>{_NOTE})(?P<sign>-?(?i:flat|sharp))?:?(?P<mode>[A-Za-z-]*)")
_MINOR = ("min", "aeo", "dor", "phr", "loc")
_MAJOR = ("maj", "ion", "mix", "lyd")


def parse_key(text: str) -> tuple[int, bool | None]:
    """The tonic of a key such as "Eb", "F# minor" or "D:dorian", and whether its third is minor, if that is stated."""
    if parts := _KEY.fullmatch(plain(text[:LONGEST])):
        sign, mode = (parts["sign"] or "").lower(), parts["mode"]
        tonic = (pitch_class(parts["tonic"]) + ("sharp" in sign) - ("flat" in sign)) % 12
        if not mode:
            return tonic, None
        if mode in ("m", "-") or mode.lower().startswith(_MINOR):
            return tonic, True
        if mode == "M" or mode.lower().startswith(_MAJOR):
            return tonic, False
    raise InputError(f"cannot read the key {text[:LONGEST]!r}: write it like Eb or F# minor")


def parse_pitch(text: str) -> int:
    """A MIDI pitch from its number or its name, with middle C as C4."""
    text = plain(text[:LONGEST])
    pitch = -1
    if number := re.fullmatch(r"([0-9]{1,3})(?:[.,]0*)?", text):
        pitch = int(number[1])
    elif parts := re.fullmatch(rf"({_NOTE})(-1|[0-9])", text):
        name = parts[1]
        pitch = 12 * (int(parts[2]) + 1) + pitch_class(name[0]) + name.count("#") - name[1:].count("b")
    if not 0 <= pitch <= 127:
        raise InputError(f"cannot read the pitch {text!r}: write a MIDI number from 0 to 127, or a name like F#4")
    return pitch
