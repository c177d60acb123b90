"""speech/open-en and speech/open-de: read speech with punctuation. PocketSphinx finds the English words and phones."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pocketsphinx import Decoder

from forehear.adapters.audio.resample import RATE
from forehear.errors import InputError
from forehear.io.formats.common import read_text
from scripts.data.prepare.layout import Record, each, read_sound, write_speech

MOST_SECONDS = 83  # of one reader
FRAMES = 100  # of PocketSphinx's, to a second
MARKS = ",.;:!?"


class Reading(NamedTuple):
    name: str
    speaker: str
    path: Path
    words: list[Record]  # each has its `text`, and `punct`, the marks after it

    def __str__(self) -> str:
        return self.name


def words_in(text: str) -> list[Record]:
    found = re.findall(r"(\w+(?:'\w+)*)(\W*)", text.replace("’", "'"))
    return [{"text": word, "punct": "".join(sign for sign in after if sign in MARKS)} for word, after in found]


def chapters(path: Path) -> dict[str, list[Record]]:
    """The Helsinki corpus's words, by reader and chapter. `cwt` is its wavelet prominence and boundary."""
    sentences: dict[str, list[Record]] = {}
    for text, *values in filter(None, map(str.split, read_text(path).splitlines())):
        if text == "<file>":
            words = sentences[values[0]] = []
        elif re.search(r"\w", text):
            wavelet = {} if "NA" in values else {"cwt": [*map(int, values[:2]), *map(float, values[2:])]}
            words.append({"text": text, "punct": ""} | wavelet)
        elif words and text in MARKS:
            words[-1]["punct"] += text
    found = defaultdict(list)
    for name in sorted(sentences):
        found["-".join(name.split("_")[:2])] += sentences[name]
    return found


def librispeech(sounds: Path, helsinki: Path) -> Iterator[Reading]:
    """Its transcripts have no punctuation, so each is looked for in its chapter, where it must occur just once."""
    books = chapters(helsinki / "data/test.txt")
    for path in sorted(sounds.glob("test-clean/LibriSpeech/**/*.trans.txt")):
        book = books[path.name.removesuffix(".trans.txt")]
        capitals = [word["text"].upper() for word in book]
        for name, *said in filter(None, map(str.split, read_text(path).splitlines())):
            if len(places := [n for n in range(len(book)) if capitals[n : n + len(said)] == said]) == 1:
                speaker, words = f"libri-{name.split('-')[0]}", book[places[0] :][: len(said)]
                yield Reading(f"libri-{name}", speaker, path.with_name(f"{name}.flac"), words)


def excerpts(checkout: Path) -> Iterator[Reading]:
    """The terms of the fourth reader, MB, do not allow this use."""
    for row in csv.DictReader(read_text(checkout / "metadata_80.csv").splitlines()):
        for reader in "HS", "LJ", "WS":
            path = checkout / f"wavs/{reader}/{reader}-{int(row['Excerpt Number']):02}.wav"
            if path.exists():
                yield Reading(f"excerpts-{path.stem}", f"excerpts-{reader}", path, words_in(row["Transcript"]))


def common_voice(folder: Path) -> Iterator[Reading]:
    """Contributors get running numbers in place of their ids."""
    numbers: dict[str, int] = {}
    for row in csv.DictReader(read_text(folder / "validated.tsv").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        path, number = folder / "clips" / row["path"], numbers.setdefault(row["client_id"], len(numbers))
        name = f"cv-{folder.name}-{path.stem.rpartition('_')[2]}"
        yield Reading(name, f"cv-{folder.name}-{number:03}", path, words_in(row["sentence"]))


def aligned(decoder: Decoder, samples: np.ndarray, words: list[Record]) -> Record:
    spelt = [word["text"].lower() for word in words]
    if unknown := [word for word in spelt if not decoder.lookup_word(word)]:
        raise InputError(f"{unknown[0]!r} is not in the dictionary")

    def hear() -> None:
        decoder.start_utt()
        decoder.process_raw((samples * 32767).astype(np.int16).tobytes(), full_utt=True)
        decoder.end_utt()

    def times(part: object) -> Record:
        return {"start": part.start / FRAMES, "end": (part.start + part.duration) / FRAMES}

    try:  # one pass finds the words, and a second their phones
        decoder.set_align_text(" ".join(spelt))
        hear()
        decoder.set_alignment()
        hear()
    except RuntimeError:
        raise InputError("cannot be aligned") from None
    found, phones = [], []
    for word in decoder.get_alignment():
        if word.name[0] not in "<[":  # silence and noise
            found.append(times(word))
            phones += [times(phone) | {"text": phone.name} for phone in word]
    if len(found) != len(words):
        raise InputError("cannot be aligned")
    return {"words": [where | word for where, word in zip(found, words, strict=True)], "phones": phones}


def utterances(readings: Iterable[Reading], language: str) -> Iterator[tuple[str, np.ndarray, Record]]:
    decoder, seconds = Decoder(lm=None, bestpath=False, loglevel="FATAL") if language == "en" else None, Counter()

    def convert(reading: Reading) -> tuple[str, np.ndarray, Record]:
        samples, text = read_sound(reading.path), " ".join(word["text"] + word["punct"] for word in reading.words)
        entry = {"speaker": reading.speaker, "language": language, "text": text}
        entry |= aligned(decoder, samples, reading.words) if decoder else {}
        seconds[reading.speaker] += len(samples) / RATE
        return reading.name, samples, entry

    return each((reading for reading in readings if seconds[reading.speaker] < MOST_SECONDS), convert)


def prepare(train: Path, libri: Path, helsinki: Path, voice: Path, eighty: Path) -> None:
    """Of the long readings, those with punctuation inside are taken, since they teach boundaries."""
    books = chain(librispeech(libri, helsinki), excerpts(eighty))
    punctuated = (reading for reading in books if any(word["punct"] for word in reading.words[:-1]))
    write_speech(train / "speech/open-en", ".ogg", utterances(chain(punctuated, common_voice(voice / "en")), "en"))
    write_speech(train / "speech/open-de", ".ogg", utterances(common_voice(voice / "de"), "de"))
