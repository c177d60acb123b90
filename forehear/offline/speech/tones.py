"""Accents and boundaries from ToBI-like tiers, placed on syllables."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from forehear.adapters.speech.features import Described
from forehear.io.formats.textgrid import Span, Tier

UNTYPED = "?"
NEAR = 0.15  # seconds by which an accent's point may miss every syllable
NEAR_END = 0.4  # and by which a boundary may follow its syllable

_TONE = r"(?:[!^¡]|(?<=\+)[<>])?[HLM]"  # Sp_ToBI writes L+¡H* and L+<H*
_ACCENT = re.compile(rf"(?:{_TONE}\+?)*(?:X?\*\??)(?:\+?{_TONE}(?![-%]))*")
_BOUNDARY = re.compile(rf"(?:{_TONE}|\([HL]\))*-(?:{_TONE})*%|(?:{_TONE}|\([HL]\))*[-%]")
# Marks that are neither: initial boundary tones, linked trail tones, and ToBI's timing and pitch-range marks.
_INITIAL = re.compile(r"(?<![HLM)-])%[HLRE]+|HIF0")
_OTHER = re.compile(r"\.\.[HL]|[<>?,\s]")
_TONE_TIER = re.compile(r"ton|accent|akzent|to[bd]i|boundar|inton|intermed|promin", re.IGNORECASE)


class Tones(NamedTuple):
    """The marks of one file. A span's text is its type, with downstep and upstep left out, or `UNTYPED`."""

    accents: list[Span]
    boundaries: list[Span]
    unread: list[str]  # labels in tone tiers that are not tones


def find_tones(tiers: Sequence[Tier]) -> Tones:
    """A tier counts if most of its labels are tones, whatever its name. So do the break indices 3 and 4."""
    found = Tones([], [], [])
    for tier in tiers:
        if "break" in tier.name.lower():
            breaks = (span for span in tier.spans if span.text[0] in "34")
            found.boundaries.extend(span._replace(text=UNTYPED) for span in breaks)
            continue
        parsed = [_parse(span.text) for span in tier.spans]
        read = [tones for tones in parsed if tones]
        # A tier of stars and dashes alone could mean anything, unless its name says otherwise.
        plain = not any(name != UNTYPED and len(name) > 1 for tones in read for name in tones if name)
        if 2 * len(read) <= len(parsed) or (plain and not _TONE_TIER.search(tier.name)):
            continue
        for span, tones in zip(tier.spans, parsed, strict=True):
            if tones is None:
                found.unread.append(span.text)
                continue
            for marks, name in zip((found.accents, found.boundaries), tones, strict=True):
                if name:
                    marks.append(span._replace(text=name))
    return found


def _parse(label: str) -> tuple[str, str] | None:
    """The accent and the boundary in a label such as `!H*L L%`, either of which may be empty."""
    if len(label) > 40:
        return None
    rest, names = _INITIAL.sub(" ", label.upper()), []
    for pattern in (_ACCENT, _BOUNDARY):
        match = pattern.search(rest)
        names.append(re.sub(r"[!^¡?X]", "", match[0]) if match else "")
        rest = pattern.sub(" ", rest)
    return None if _OTHER.sub("", rest) else (UNTYPED if names[0] == "*" else names[0], names[1])


def place_accents(marks: Sequence[Span], syllables: Sequence[Described]) -> tuple[list[str], int]:
    """Each syllable's accent, or "", and how many marks found no syllable.

    A mark on an interval, such as a word, goes to the syllable in it that sounds most stressed.
    """
    labels, lost = [""] * len(syllables), 0
    starts, middles = [one.t for one in syllables], [(one.t + one.end) / 2 for one in syllables]
    for mark in marks:
        inside = range(bisect_left(middles, mark.start), bisect_left(middles, mark.end))
        time = (mark.start + mark.end) / 2
        after = bisect_right(starts, time)
        misses = {n: max(starts[n] - time, time - syllables[n].end) for n in (after - 1, after) if 0 <= n < len(starts)}
        if inside:
            labels[max(inside, key=lambda n: syllables[n].features["stress"])] = mark.text
        elif misses and min(misses.values()) <= NEAR:
            labels[min(misses, key=misses.__getitem__)] = mark.text
        else:
            lost += 1
    return labels, lost


def place_boundaries(marks: Sequence[Span], syllables: Sequence[Described]) -> tuple[list[str], int]:
    """Each syllable's boundary, or "", and how many marks found no syllable. `L-` and `H%` together make `L-H%`."""
    names: list[set[str]] = [set() for _ in syllables]
    middles, lost = [(one.t + one.end) / 2 for one in syllables], 0
    for mark in marks:
        place = bisect_left(middles, mark.end) - 1
        if place >= 0 and mark.end - syllables[place].end <= NEAR_END:
            names[place].add(mark.text)
        else:
            lost += 1
    return [_joined(marks) for marks in names], lost


def _joined(names: set[str]) -> str:
    typed = names - {UNTYPED} or names
    whole = (name for name in typed if not any(name != other and name in other for other in typed))
    return "".join(sorted(whole, key=lambda name: (name.endswith("%"), name)))
