"""Three small sets for the speech style: aligned-read-en, unlabelled-read-en and unlabelled-read-de."""

import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from forehear.io.formats.textgrid import read_textgrid
from forehear.offline.speech.phones import vowels_among
from scripts.data.prepare.layout import Record, read_sound, write_speech

READERS = 12


def alignment(path: Path) -> Record:
    tiers = {
        tier.name: [span._asdict() for span in tier.spans if span.text not in ("sp", "sil")]
        for tier in read_textgrid(path)
    }
    vowels = vowels_among(phone["text"] for phone in tiers["phones"])
    return tiers | {"phones": [phone | {"vowel": int(phone["text"] in vowels)} for phone in tiers["phones"]]}


def utterances(paths: Iterable[Path], language: str, speaker: str = "") -> Iterator[tuple[str, np.ndarray, Record]]:
    """Unless one is given, the speaker is the first part of the file's name."""
    for path in paths:
        entry = {"speaker": speaker or re.split("[-_]", path.stem)[0], "language": language, "words": []}
        grid = path.with_suffix(".TextGrid")
        yield path.stem, read_sound(path), entry | (alignment(grid) if grid.exists() else {})


def prepare(train: Path, wavelet: Path, resemblyzer: Path, thorsten: Path) -> None:
    paths, folder = sorted(wavelet.glob("samples/libritts/*.wav")), train / "speech/aligned-read-en"
    write_speech(folder, ".flac", utterances(paths, "en"))
    for grid in wavelet.glob("samples/libritts/*.TextGrid"):
        shutil.copyfile(grid, folder / grid.name)
    paths = sorted(resemblyzer.glob("audio_data/librispeech_train-clean-100/**/*.flac"))
    write_speech(train / "speech/unlabelled-read-en", ".flac", utterances(paths[:: len(paths) // READERS + 1], "en"))
    paths = [*thorsten.glob("docs/samples/*-gt.wav"), *thorsten.glob("samples/thorsten-21.06-emotional/*.wav")]
    voiced = sorted(path for path in paths if path.stem not in ("drunk", "whisper"))
    write_speech(train / "speech/unlabelled-read-de", ".flac", utterances(voiced, "de", "thorsten"))
