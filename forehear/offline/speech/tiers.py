"""Which tiers of a TextGrid hold the words, the syllables and the phones."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from forehear.config.speech import SpeechSettings
from forehear.errors import InputError
from forehear.io.formats.textgrid import Span, Tier

# Names of tiers, best first. A speaker's name may come before them, as in "Ann - words".
NAMES = {
    "words": r"words? w[oö]rte?r? woord(en)? mots? palabras? ort(-mau)? ortho\w* tokens(align)?",
    "syllables": r"syl+(able|abe|abification|align)?s? silben? mas",
    "phones": r"phones? phon[eè]me?s? segments? laute? mau phon(align|etic)?",
}
SPEAKER = r"(.*[\W_](?!mau))?"  # but MAUS's ORT-MAU and KAN-MAU are not someone's MAU
PAUSES = re.compile(r"sil|sp|pau|h#|<(p:?|sil|eps|pause|silence)>|\W+|_+", re.IGNORECASE)
PHONE_PAUSES = re.compile(r"sil|sp|pau|h#|<.*>|[#_*.]+", re.IGNORECASE)  # SAMPA has vowels such as @ and {
TEXTS = r"te[xk]st|text[eo]?|trans(cript(ion)?)?"  # names of tiers that may hold words, or else whole sentences
# Content and function words as EMU marks them, and the tags of Penn, Universal Dependencies and STTS.
CLASSES = re.compile(
    r"[CFNV]|(?i:content|function|noun|verb|adj|adv|adp|aux|det|num|part|pron|propn|[cs]?conj|prep|intj|punct)"
    r"|CC|CD|DT|EX|IN|JJ[RS]?|MD|NNP?S?|POS|PRP\$?|RB[RS]?|RP|TO|UH|VB[DGNPZ]?|W(DT|P|RB)"
    r"|ADJ[AD]|APPR(ART)?|ART|CARD|KO(N|US)|NE|P(PER|POSAT|RF|RELS|DS|IS)|PTK\w+|V[AMV](FIN|INF|PP)"
)
MOSTLY = 0.8  # of a tier's labels


def choose_tiers(tiers: Sequence[Tier], path: Path, settings: SpeechSettings) -> dict[str, Tier]:
    """By unit, without their pauses. A unit that has no tier is left out."""
    intervals = [tier for tier in tiers if not tier.points]
    found: dict[str, Tier] = {}
    chosen = {"words": settings.words_tier, "syllables": settings.syllables_tier, "phones": settings.phones_tier}
    for unit, name in chosen.items():
        pauses = PAUSES if unit == "words" else PHONE_PAUSES
        spoken = [tier._replace(spans=[s for s in tier.spans if not pauses.fullmatch(s.text)]) for tier in intervals]
        if name is not None:
            choices = [_named(spoken, re.escape(name))]
        else:
            choices = [_named(spoken, rf"{SPEAKER}({pattern})") for pattern in NAMES[unit].split()]
            choices = _of_words(choices, spoken) if unit == "words" else choices
        named = next(filter(None, choices), [])
        if name and not named:
            raise InputError(f"{path}: has no interval tier named {name!r}, only {tier_names(intervals)}")
        if len(named) > 1:
            raise InputError(f"{path}: {tier_names(named)} may each be the {unit}; name one in [speech] {unit}_tier")
        if named:
            found[unit] = named[0]
    return found


def tier_names(tiers: Iterable[Tier]) -> str:
    """The tiers' names, quoted, for a message."""
    return ", ".join(repr(tier.name) for tier in tiers) or "none"


def _named(tiers: Iterable[Tier], pattern: str) -> list[Tier]:
    return [tier for tier in tiers if re.fullmatch(pattern, tier.name, re.IGNORECASE)]


def _of_words(choices: list[list[Tier]], tiers: Sequence[Tier]) -> list[list[Tier]]:
    """The choices without tiers that only say something about each word, and with those of another name that fit."""
    texts = [t for t in _named(tiers, rf"{SPEAKER}({TEXTS})") if _mostly([" " not in s.text for s in t.spans])]
    rivals = [tier for choice in (*choices, texts) for tier in choice]
    return [[tier for tier in choice if not _classifies(tier, rivals)] for choice in (*choices, texts)]


def _classifies(tier: Tier, rivals: Iterable[Tier]) -> bool:
    """Its labels are known classes, or it has far fewer different ones than another tier with the same intervals."""
    if _mostly([bool(CLASSES.fullmatch(span.text)) for span in tier.spans]):
        return True
    alike = (rival for rival in rivals if [span[:2] for span in rival.spans] == [span[:2] for span in tier.spans])
    return any(_variety(rival.spans) > 2 * _variety(tier.spans) for rival in alike)


def _variety(spans: Iterable[Span]) -> int:
    return len({span.text for span in spans})


def _mostly(facts: Sequence[bool]) -> bool:
    return sum(facts) > MOSTLY * len(facts)
