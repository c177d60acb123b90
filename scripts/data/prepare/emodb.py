"""speech/emodb-de: the Berlin Database of Emotional Speech, with its syllables, phones and ratings of stress."""

import re
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from forehear.errors import InputError
from forehear.io.formats.common import number
from scripts.data.prepare.layout import Record, each, read_sound, write_speech

SPEAKERS = ("03", "11", "13", "14", "16")  # 08 and 10 are for measuring, and 09, 12 and 15 are held back
EMOTIONS = dict(zip("WLEAFTN", ["anger", "boredom", "disgust", "fear", "happiness", "sadness", "neutral"], strict=True))
SENTENCES = {
    "a01": "der lappen liegt auf dem eisschrank",
    "a02": "das will sie am mittwoch abgeben",
    "a04": "heute abend könnte ich es ihm sagen",
    "a05": "das schwarze blatt papier befindet sich da oben neben dem holzstück",
    "a07": "in sieben stunden wird es soweit sein",
    "b01": "was sind denn das für tüten die da unter dem tisch stehen",
    "b02": "sie haben es gerade hochgetragen und jetzt gehen sie wieder runter",
    "b03": "an den wochenenden bin ich jetzt immer nach hause gefahren und habe agnes besucht",
    "b09": "ich will das eben wegbringen und dann mit karl was trinken gehen",
    "b10": "die wird auf dem platz sein wo wir sie immer hinlegen",
}
VOWEL = re.compile(r"[aeiouyAEIOUY@269]{1,2}")
ACCENTED = 1.5  # of ratings from 0 to 3


def _rows(path: Path) -> list[tuple[float, list[str]]]:
    """An xlabel file: a header that ends in #, and then a start, a colour and labels on each line."""
    lines = path.read_text("latin-1").partition("\n#")[2].splitlines()
    return [(number(cells[0], "a time"), cells[2:]) for cells in map(str.split, lines) if len(cells) > 2]


def phones_in(path: Path) -> list[Record]:
    """A label that starts with + or - is a change of voice quality, within the phone before it."""
    rows = [(start, labels[0]) for start, labels in _rows(path) if labels[0][0] not in "+-"]
    return [
        {"start": start, "end": end, "text": text, "vowel": int(bool(VOWEL.fullmatch(text)))}
        for (start, text), (end, _) in pairwise(rows)
        if text not in (".", "(")
    ]


def syllables_in(path: Path, phones: list[Record]) -> list[Record]:
    """A label that is no syllable marks a pause or the end."""
    found = []
    for (start, labels), (end, following) in pairwise(_rows(path)):
        if labels[0][0].isalpha():
            if len(labels) < 2:
                raise InputError(f"the syllable {labels[0]!r} has no rating")
            rating = number(labels[-1], "a rating")
            vowels = [one for one in phones if one["vowel"] and start <= (one["start"] + one["end"]) / 2 < end]
            facts = {"prominence": rating, "accent": int(rating >= ACCENTED)}
            facts |= {"pause_after": int(following[0] != "." and not following[0][0].isalpha())}
            facts |= {"nucleus": [vowels[0]["start"], vowels[-1]["end"]] if vowels else None}
            found.append({"start": start, "end": end, "text": labels[0]} | facts)
    if not found or not all(0 <= one["prominence"] <= 3 for one in found):
        raise InputError("has no ratings from 0 to 3")
    return found


def words_of(syllables: list[str], sentence: str) -> list[int]:
    """Each syllable's word. They are spelt loosely, so each takes that of its first letter that can be matched."""
    owners = [n for n, word in enumerate(sentence.split()) for _ in word]
    holders, found = [n for n, text in enumerate(syllables) for _ in text], np.zeros(len(syllables), int)
    blocks = SequenceMatcher(None, "".join(syllables).lower(), sentence.replace(" ", "")).get_matching_blocks()
    for ours, theirs in reversed([(a + n, b + n) for a, b, size in blocks for n in range(size)]):
        found[holders[ours]] = owners[theirs]
    return np.maximum.accumulate(found).tolist()


def utterance(path: Path, labels: Path) -> tuple[str, np.ndarray, Record]:
    name, sentence = path.stem, SENTENCES[path.stem[2:5]]
    files = [min(labels.glob(f"{kind}/{name}*.{kind}"), default=None) for kind in ("lablaut", "labsilb")]
    if None in files:
        raise InputError("has no labels")
    syllables, words = syllables_in(files[1], phones := phones_in(files[0])), []
    owners = words_of([one["text"] for one in syllables], sentence)
    for owner, run in groupby(zip(owners, syllables, strict=True), key=lambda pair: pair[0]):
        own = [syllable for _, syllable in run]
        for syllable in own:
            syllable["word"] = len(words)
        word = {"start": own[0]["start"], "end": own[-1]["end"], "text": sentence.split()[owner]}
        words.append(word | {field: max(one[field] for one in own) for field in ("prominence", "accent")})
    entry = {"speaker": f"emodb-{name[:2]}", "language": "de", "sentence": name[2:5], "emotion": EMOTIONS[name[5]]}
    return name, read_sound(path), entry | {"words": words, "syllables": syllables, "phones": phones}


def prepare(train: Path, sounds: Path, labels: Path) -> None:
    paths = (path for path in sorted(sounds.glob("data/wav/*.wav")) if path.stem[:2] in SPEAKERS)
    write_speech(train / "speech/emodb-de", ".flac", each(paths, lambda path: utterance(path, labels)))
