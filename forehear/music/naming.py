"""Keys, notes and chords as musicians write them: spelt in the key, in ASCII.

A spelling is a place on the line of fifths, with C at 0, G at 1, F at -1 and F sharp at 6.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from forehear.music.chords import CHORD_TONES, Harmony

MINOR_THIRD, MAJOR_THIRD, FLAT_FIFTH, FIFTH, SHARP_FIFTH, SIXTH, SEVENTH, MAJOR_SEVENTH = 3, 4, 6, 7, 8, 9, 10, 11
SECOND, FOURTH = 2, 5
INVERSIONS = {MINOR_THIRD, MAJOR_THIRD, FLAT_FIFTH, FIFTH}
ALTERATIONS = {1: "b9", 3: "#9", 6: "#11", 8: "b13"}
# The fifths from a root to each tone above it, as a bass is spelt.
FIFTHS_ABOVE = (0, -5, 2, -3, 4, -1, -6, 1, 8, 3, -2, 5)
BESIDE_A_FIFTH = {FLAT_FIFTH: 6, SHARP_FIFTH: -4}  # where they are a sharp fourth and a flat sixth
DEGREES = ("I", "bII", "II", "bIII", "III", "IV", "#IV", "V", "bVI", "VI", "bVII", "VII")
# In a major key and in a minor one: the degrees with a major or minor triad, and whether that is minor.
TRIADS = (
    {0: False, 2: True, 4: True, 5: False, 7: False, 9: True},
    {0: True, 3: False, 5: True, 7: False, 8: False, 10: False},
)
ALTERED = frozenset({0, 1, 3, 4, 6, 8, 10})
SLASH_COST = 1.5  # in added tones: C6 is preferred to Am7/C, and F/G to G9sus4 with no fifth
RARE_COST = 2.0  # for a suffix that lead sheets hardly have, so that G7/B is preferred to Bdimaddb13
RARE = re.compile(r"add(?!9)|(dim|aug).*add|no3|sus.*[b#]5|(?<![7913])[b#]5|m.*b(9|13)")

Tonality = tuple[int, bool]  # a tonic from 0 to 11, and whether the key is minor


class Quality(NamedTuple):
    """What follows the root in a chord's name."""

    suffix: str
    oddness: float  # about one for each tone beyond a triad, and for each that is missing


def _place(pitch: int, flattest: int) -> int:
    return flattest + (7 * pitch - flattest) % 12


def _letter(place: int) -> str:
    sharps, letter = divmod(place + 1, 7)
    return "FCGDAEB"[letter] + ("#" * sharps if sharps > 0 else "b" * -sharps)


def _plainly(place: int) -> str:
    """Lead sheets have no Cb, Fb, E#, B# or double signs."""
    return _letter(place + 12 * (place < -6) - 12 * (place > 10))


def _signature(key: Tonality) -> int:
    """Sharps, or flats below 0. Of two spellings with six, G flat major and E flat minor are taken."""
    return _place(key[0] + 3 * key[1], -6)


@lru_cache(maxsize=24)
def key_name(key: Tonality) -> str:
    """
    >>> key_name((6, True)), key_name((1, False))
    ('F#:min', 'Db:maj')
    """
    return f"{_letter(_signature(key) + 3 * key[1])}:{'min' if key[1] else 'maj'}"


@lru_cache(maxsize=4096)
def note_name(pitch: int, key: Tonality) -> str:
    """
    >>> note_name(66, (7, False)), note_name(66, (1, False)), note_name(60, (1, True))
    ('F#4', 'Gb4', 'B#3')
    """
    place = _place(pitch, _signature(key) - 3 + key[1])
    place += 12 * (place < -8) - 12 * (place > 12)
    return f"{_letter(place)}{(pitch - (place + 1) // 7) // 12 - 1}"


@lru_cache(maxsize=4096)
def quality(tones: frozenset[int]) -> Quality:
    """For semitones above a root.

    >>> [quality(frozenset(tones)).suffix for tones in ({0, 4, 7, 11}, {0, 2, 3, 7, 10}, {0, 1, 4, 7, 10}, {0, 7})]
    ['maj7', 'm9', '7b9', '5']
    """
    rest = set(tones) - {0}

    def take(*choices: int) -> int | None:
        found = next((tone for tone in choices if tone in rest), None)
        rest.discard(found)
        return found

    third, seventh = take(MAJOR_THIRD, MINOR_THIRD), take(SEVENTH, MAJOR_SEVENTH)
    fifth = take(FIFTH, FLAT_FIFTH, SHARP_FIFTH) if third == MINOR_THIRD else take(FIFTH, SHARP_FIFTH, FLAT_FIFTH)
    suspended = None if third else take(FOURTH, SECOND)
    shell = bool(third and seventh and fifth is None)  # a seventh chord does not miss its fifth
    oddness = len(rest) + bool(seventh) + 0.5 * (fifth != FIFTH and not shell)
    oddness += 0 if third else 0.75 + (fifth is None)
    oddness += third == MINOR_THIRD and fifth == SHARP_FIFTH
    if tones == ALTERED:
        return Quality("7alt", oddness)
    head = "m" if third == MINOR_THIRD else ""
    tail = {FLAT_FIFTH: "b5", SHARP_FIFTH: "#5"}.get(fifth or 0, "")
    if seventh:
        eleventh = FOURTH * bool(head or SECOND in rest)
        stacked = [number for number, tone in (("9", SECOND), ("11", eleventh), ("13", SIXTH)) if take(tone)]
        number = stacked[-1] if stacked else "7"
        head += number if seventh == SEVENTH else f"(maj{number})" if head else f"maj{number}"
    elif (third, fifth) == (MINOR_THIRD, FLAT_FIFTH):
        head, tail = "dim7" if take(SIXTH) else "dim", ""
    elif (third, fifth) == (MAJOR_THIRD, SHARP_FIFTH):
        head, tail = "aug", ""
    elif take(SIXTH):
        head += "6/9" if take(SECOND) else "6"
    if not third:
        head += (
            f"sus{4 if suspended == FOURTH else 2}" if suspended else "5" if (head, fifth) == ("", FIFTH) else "(no3)"
        )
    added = {SECOND: "add9", FOURTH: "add11", SIXTH: "add13", MAJOR_SEVENTH: "add#6"}
    tail += "".join(added.get(tone) or ("" if seventh else "add") + ALTERATIONS[tone] for tone in sorted(rest))
    bracketed = (not head and tail[:1] in ("b", "#")) or (head == "m" and tail.startswith("add"))
    return Quality(f"{head}({tail})" if bracketed else head + tail, oddness)


@lru_cache(maxsize=4096)
def reading(classes: frozenset[int], bass: int, root: int) -> Harmony:
    """The plainest name for these pitch classes over a bass, which need not be among them. `root` settles ties.

    >>> reading(frozenset({0, 5, 9}), bass=7, root=7), reading(frozenset({0, 4, 7, 9}), bass=0, root=9).root
    (Harmony(root=5, tones=frozenset({0, 4, 7}), bass=7), 0)
    """

    def above(candidate: int, tones: frozenset[int]) -> Harmony:
        return Harmony(candidate, frozenset({0, *((each - candidate) % 12 for each in tones)}), bass)

    def cost(harmony: Harmony) -> float:
        suffix, oddness = quality(harmony.tones)
        oddness += RARE_COST * bool(RARE.search(suffix))
        return oddness + SLASH_COST * (harmony.root != bass) - 0.3 * (harmony.root == root)

    def choices(candidate: int) -> tuple[frozenset[int], ...]:
        """A third or a fifth in the bass is part of the chord."""
        return (whole,) if (bass - candidate) % 12 in INVERSIONS else (classes, whole)

    whole = classes | {bass}
    return min((above(candidate, tones) for candidate in sorted(whole) for tones in choices(candidate)), key=cost)


def of_type(root: int, kind: str, added: Iterable[int] = (), bass: int | None = None) -> Harmony:
    """A chord that is known by its type, with any `added` semitones above its root."""
    return Harmony(root, frozenset((*CHORD_TONES[kind].named, *added)), root if bass is None else bass)


@lru_cache(maxsize=4096)
def chord_name(harmony: Harmony, key: Tonality) -> str:
    """
    >>> chord_name(of_type(6, "min"), (9, False)), chord_name(of_type(2, "maj", bass=6), (7, False))
    ('F#m', 'D/F#')
    """
    # A minor or diminished chord outside the key leads upwards, and so leans to the sharp side.
    rising = MINOR_THIRD in harmony.tones and MAJOR_THIRD not in harmony.tones
    place = _place(
        harmony.root, _signature(key) - (2 if rising and FLAT_FIFTH in harmony.tones else 4 if rising else 6 - key[1])
    )
    return name_on(_plainly(place), harmony)


def name_on(root: str, harmony: Harmony, bass: str = "") -> str:
    """With the root spelt as given, and the bass too if it is."""
    place = "FCGDAEB".index(root[0]) - 1 + 7 * (root.count("#") - root.count("b"))
    step = (harmony.bass - harmony.root) % 12
    fifths = FIFTHS_ABOVE[step]
    if FIFTH in harmony.tones:
        fifths = BESIDE_A_FIFTH.get(step, fifths)
    return root + quality(harmony.tones).suffix + f"/{bass or _plainly(place + fifths)}" * bool(step)


@lru_cache(maxsize=4096)
def numeral(harmony: Harmony, key: Tonality) -> str:
    """The chord's degree, as far as its seventh. Degrees are those of the major scale in both modes.

    >>> [numeral(of_type(*chord), (0, False)) for chord in ((2, "min7"), (2, "7"), (8, "maj"), (11, "halfdim"))]
    ['ii7', 'V7/V', 'bVI', 'vii7b5']
    """
    tones, degree, triads = harmony.tones, (harmony.root - key[0]) % 12, TRIADS[key[1]]
    minor = MINOR_THIRD in tones and MAJOR_THIRD not in tones
    diminished = minor and FLAT_FIFTH in tones and FIFTH not in tones
    figure = "7" if SEVENTH in tones else "maj7" if MAJOR_SEVENTH in tones else ""
    if diminished:
        figure = "7b5" if SEVENTH in tones else "o7" if SIXTH in tones else "o"
    elif MAJOR_THIRD in tones and SHARP_FIFTH in tones and FIFTH not in tones:
        figure = f"+{figure}"
    elif not minor and MAJOR_THIRD not in tones:
        figure += "sus" if tones & {SECOND, FOURTH} else "" if figure else "5"
    scale = {*triads, 2, 11}
    telling = {0, MINOR_THIRD, MAJOR_THIRD, FLAT_FIFTH if diminished else SEVENTH}
    foreign = any((degree + tone) % 12 not in scale for tone in tones & telling)
    target = (degree + (1 if diminished else FOURTH)) % 12
    applied = (diminished and SEVENTH not in tones) or (MAJOR_THIRD in tones and MAJOR_SEVENTH not in tones)
    if applied and foreign and target and target in triads and (figure or degree in scale - {0, FOURTH}):
        return (
            f"{'vii' if diminished else 'V'}{figure}/{DEGREES[target].lower() if triads[target] else DEGREES[target]}"
        )
    return (DEGREES[degree].lower() if minor else DEGREES[degree].replace("#IV", "bV")) + figure
