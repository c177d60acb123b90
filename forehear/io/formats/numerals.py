"""Chords written as degrees of a key: Roman numerals such as `ii7` and `V/V`, and Nashville numbers such as `6m`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from forehear.errors import InputError
from forehear.music.spelling import semitones
from forehear.symbols import ROOTS

StatedKey = tuple[int, bool | None]  # the tonic, and whether the key is minor if that is said

_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII")
_NUMERAL = r"[#b]?(?:VI{0,2}|IV|I{1,3}|vi{0,2}|iv|i{1,3})"
_NUMBER = r"(?:[#b][1-7]|[1-7](?:[#b](?![0-9]))?)"
ROMAN = re.compile(rf"(?P<root>{_NUMERAL})(?P<quality>6/[45]|4/[23]|.*?)(?:/(?P<bass>{_NUMERAL}|{_NUMBER}))?")
# 14 and 2-5 are two chords run together, and not a suspension or a power chord.
NASHVILLE = re.compile(
    rf"(?P<root>{_NUMBER})(?!-?[45]|-2|-6m|.*-[1-7].*-[1-7])(?P<quality>.*?)(?:/(?P<bass>{_NUMBER}))?"
)
_FIGURES = re.compile(r"(?:6/?[45]|4/?[23])$")  # of inversions
_LOWERED = (3, 6, 7)  # in the natural minor scale


class Degree(NamedTuple):
    """A step of the scale from 1 to 7. Flats count as negative `sharps`."""

    number: int
    sharps: int
    lower_case: bool


def as_minor(quality: str) -> str:
    """The quality of a chord whose root is in lower case to say that it is minor."""
    return quality if re.match(r"m(?!aj)|-|dim|[oh0]|5$|sus", quality) else f"m{quality}"


def apart(quality: str) -> str:
    """A quality whose first sign cannot be taken for a part of the root before it."""
    return f"({quality})" if quality.startswith(("#", "b")) else quality


def without_figures(quality: str) -> str:
    """An inversion is the same chord: `V65` is `V7`, and `I64` is `I`."""
    return _FIGURES.sub(lambda figures: "" if figures[0][-1] == "4" else "7", quality)


def _degree(text: str) -> Degree:
    name = text.strip("#b")
    number = int(name) if name.isdigit() else _NUMERALS.index(name.upper()) + 1
    return Degree(number, text.count("#") - text.count("b"), name.islower())


def _quality(chord: re.Match[str]) -> str:
    return as_minor(chord["quality"]) if _degree(chord["root"]).lower_case else chord["quality"]


def _is_minor(chord: re.Match[str]) -> bool:
    return bool(re.match(r"m(?!aj)|-", _quality(chord)))


class Numerals:
    """What one file's degrees stand for. Its chords show which of the rival conventions it follows."""

    def __init__(self, chords: Iterable[re.Match[str]]) -> None:
        chords = list(chords)
        roots = [_degree(chord["root"]) for chord in chords]
        self.triads = {(r.number, _is_minor(chord)) for r, chord in zip(roots, chords, strict=True) if not r.sharps}
        self.flats = any(root.sharps < 0 and root.number in _LOWERED for root in roots)
        self.figured = any(chord.re is ROMAN and _FIGURES.search(chord["quality"]) for chord in chords)
        self.jazz = any(re.search(r"[mM^9-]|1[13]", chord["quality"].replace("dim", "")) for chord in chords)

    def in_letters(self, chord: re.Match[str], key: StatedKey | None) -> str:
        """A match of `ROMAN` or `NASHVILLE` as a chord symbol: in G, `ii7` gives "Am7"."""
        if key is None:
            raise InputError(f"{chord[0]!r} is a degree of a key; name the key, as in Key: G")
        tonic, minor = self._scale(*key)
        root, quality = _degree(chord["root"]), _quality(chord)
        bass = _degree(chord["bass"]) if chord["bass"] else None
        if chord.re is ROMAN:
            quality = self._root_position(chord, quality)
            if bass and self._is_applied(chord, root, bass, minor):
                tonic, minor, bass = tonic + _above(bass, minor), False, None
        # A minor key raises its sixth and seventh degrees under a diminished chord, and its seventh in a major V.
        raised = root.number > 5 and not root.sharps and re.match(r"dim|[oh0]|(?:m|-)7?\(?b5", quality)
        name = ROOTS[(tonic + _above(root, minor and not raised)) % 12] + apart(quality)
        if bass is None:
            return name
        leading = (root.number, bass.number, bass.sharps) == (5, 7, 0) and not _is_minor(chord)
        return f"{name}/{ROOTS[(tonic + _above(bass, minor and not leading)) % 12]}"

    def _scale(self, tonic: int, minor: bool | None) -> tuple[int, bool]:
        """The first degree, and whether plain degrees are those of the natural minor scale."""
        minor_one, major_one = (1, True) in self.triads, (1, False) in self.triads
        if minor and not minor_one:
            if (6, True) in self.triads:  # Nashville players count a minor key from its relative major
                return tonic + 3, False
            if major_one:
                raise InputError("the key is minor and its first degree is major; write i or 1m, or name the major key")
        return tonic, not self.flats and (minor_one and not major_one if minor is None else minor)

    def _root_position(self, chord: re.Match[str], quality: str) -> str:
        if quality == "6" and not self.figured and not self.jazz:
            root = chord["root"]
            raise InputError(f"{chord[0]!r} may be an inversion or have an added sixth; write {root} or {root}add6")
        if self.figured or not self.jazz:
            quality = re.sub(r"(?<![0-9a-z#])6$|(?<=[moh])6$", "", quality)
        return without_figures(quality)

    @staticmethod
    def _is_applied(chord: re.Match[str], root: Degree, under: Degree, minor: bool) -> bool:
        """After a stroke, a numeral is the key that the chord is borrowed from, or else its bass."""
        if chord["bass"].strip("#b").isdigit() or root.number == 1:
            return False
        if under.lower_case or root.number == 7:
            return True
        if root.number == 5:
            return under != (7, 0, False) or minor
        bass = f"{chord['root']}{chord['quality']}/{under.number}"
        raise InputError(f"{chord[0]!r} may be an applied chord or have a bass; write {bass}, or its degree in the key")


def _above(degree: Degree, minor: bool) -> int:
    return semitones(str(degree.number)) + degree.sharps - (minor and degree.number in _LOWERED)
