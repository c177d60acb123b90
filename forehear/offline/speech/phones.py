"""Phone labels in ARPAbet, SAMPA or IPA: which are vowels, and how they group into syllables."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

from forehear.io.formats.textgrid import Span

ARPABET_VOWELS = frozenset("aa ae ah ao aw ax axr ay eh er ey ih ix iy ow oy uh uw ux el em en".split())  # noqa: SIM905
SAMPA_VOWELS = "aeiouyAEIOUYQV@{}&123689"
IPA_VOWELS = "ɑɐɒæɘəɚɛɜɝɞɨɪɔøœɶɵʊʉʌɤɯʏ"
SYLLABIC = "=\u0329\u030d"
# What may follow another consonant at the start of a syllable.
GLIDES = frozenset("lrRwjyLWYɹʁʀ")
SONORANTS = GLIDES | frozenset("mnNMŋ") | {"ng", "NG"}


def phone_class(label: str) -> str:
    """The label without its stress marks, so that stress shows as length within one class."""
    bare = label.lstrip("'\"%ˈˌ") or label
    return bare[:-1] if bare[-1] in "012" and bare[:-1].lower() in ARPABET_VOWELS else bare


def vowels_among(labels: Iterable[str]) -> set[str]:
    """The labels that can carry a syllable. `V` and `Y` are consonants in ARPAbet, so a tier is judged as a whole."""
    classes = {label: phone_class(label) for label in labels}
    arpabet = {label for label, name in classes.items() if name.lower() in ARPABET_VOWELS}
    others = {
        label
        for label, name in classes.items()
        if unicodedata.normalize("NFD", name)[0] in SAMPA_VOWELS + IPA_VOWELS or any(mark in name for mark in SYLLABIC)
    }
    return arpabet if others - arpabet <= set("VYyQ") and arpabet else arpabet | others


def syllabify(phones: Sequence[Span], vowels: set[str]) -> list[Sequence[Span]]:
    """One word's phones, a group for each vowel. A syllable takes one consonant, or an obstruent and a glide."""
    nuclei = [n for n, phone in enumerate(phones) if phone.text in vowels]
    cuts = [0]
    for before, nucleus in pairwise(nuclei):
        cut = max(nucleus - 1, before + 1)
        if cut > before + 1 and phones[cut].text in GLIDES and phones[cut - 1].text not in SONORANTS:
            cut -= 1
        cuts.append(cut)
    return [phones[first:last] for first, last in pairwise([*cuts, len(phones)])] if phones else []
