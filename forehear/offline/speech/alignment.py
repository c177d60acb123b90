"""Words, syllables and phones from a TextGrid, as the syllables of the speech stages."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from forehear.adapters.speech.cutting import Segment
from forehear.adapters.speech.frames import FRAME
from forehear.errors import InputError
from forehear.io.formats.textgrid import Span, Tier
from forehear.offline.speech.phones import phone_class, syllabify, vowels_among

PRIOR_PHONES = 4  # a class of phone starts from this many of the average vowel or consonant
SHORTEST = 2  # frames


class Alignment(NamedTuple):
    """Any of the three may be empty."""

    words: list[Span]
    syllables: list[Span]
    phones: list[Span]


def find_alignment(chosen: Mapping[str, Tier], path: Path) -> Alignment:
    """`chosen` has the tier of each unit that has one."""
    found = {}
    for unit in Alignment._fields:
        spans = chosen[unit].spans if unit in chosen else []
        for span, following in pairwise(spans):
            if span.end > following.start + FRAME:
                raise InputError(f"{path}: two {unit} overlap at {following.start:g} s")
        found[unit] = [span for span in spans if span.end > 0]
    return Alignment(**found)


def middle(span: Span) -> float:
    """The time halfway through an interval, by which it is placed in a larger one."""
    return (span.start + span.end) / 2


def grouped(parts: Sequence[Span], wholes: Iterable[Span]) -> list[Sequence[Span]]:
    """For each whole, the parts whose middles lie in it."""
    middles = [middle(part) for part in parts]
    return [parts[bisect_left(middles, whole.start) : bisect_left(middles, whole.end)] for whole in wholes]


def segments(alignment: Alignment, heard: Callable[[], Sequence[Span]]) -> list[Segment]:
    """For each word the given syllables, else those that its phones make, else the `heard` ones fitted to it."""
    words, syllables, phones = alignment
    vowels = vowels_among(phone.text for phone in phones)
    if vowels and (words or not syllables):
        groups = grouped(phones, _bare(words, syllables)) if words else _runs(phones)
        made = [Span(s[0].start, s[-1].end, "") for group in groups for s in syllabify(group, vowels)]
        syllables = sorted(syllables + made)
    if bare := _bare(words, syllables):
        made = [
            Span(*edges, "")
            for word, inside in zip(bare, grouped(heard(), bare), strict=True)
            for edges in pairwise([word.start, *(span.start for span in inside[1:]), word.end])
        ]
        syllables = sorted(syllables + made)
    finals = {inside[-1] for inside in grouped(syllables, words) if inside}
    z, found, free = duration_z_scores(phones, vowels), [], 0
    for syllable, own in zip(syllables, grouped(phones, syllables), strict=True):
        start = max(round(syllable.start / FRAME), free)
        free = max(round(syllable.end / FRAME), start + SHORTEST)
        nucleus = next((phone for phone in own if phone.text in vowels), own[-1]) if own else None
        scores = (z[nucleus], z[own[-1]]) if nucleus else ()
        found.append(Segment(start, free, syllable in finals if words else None, *scores))
    return found


def _bare(words: Sequence[Span], syllables: Sequence[Span]) -> list[Span]:
    """The words that have no syllable, not even a share in one. People often segment only the words that they study."""
    shared = {word for inside in grouped(words, syllables) for word in inside}
    return [word for word, own in zip(words, grouped(syllables, words), strict=True) if not own and word not in shared]


def _runs(phones: Sequence[Span]) -> list[Sequence[Span]]:
    cuts = [n for n in range(1, len(phones)) if phones[n].start - phones[n - 1].end > FRAME]
    return [phones[first:last] for first, last in pairwise([0, *cuts, len(phones)])]


def duration_z_scores(phones: Sequence[Span], vowels: set[str]) -> dict[Span, float]:
    """Each phone's length against others of its class in the file (Schweitzer 2010, section 4.2, eq. 1)."""
    broad, classes = defaultdict(list), defaultdict(list)
    for phone in phones:
        broad[phone.text in vowels].append(phone.end - phone.start)
        classes[phone.text in vowels, phone_class(phone.text)].append(phone)
    usual = {vowel: fmean(lengths) for vowel, lengths in broad.items()}
    scores: dict[Span, float] = {}
    for (vowel, _), members in classes.items():
        lengths, weight = [phone.end - phone.start for phone in members], len(members) + PRIOR_PHONES
        mean = (sum(lengths) + PRIOR_PHONES * usual[vowel]) / weight
        scatter = sum((length - mean) ** 2 for length in lengths) + PRIOR_PHONES * (0.4 * mean + 1e-4) ** 2
        spread = (scatter / weight) ** 0.5
        scores |= {phone: (length - mean) / spread for phone, length in zip(members, lengths, strict=True)}
    return scores
