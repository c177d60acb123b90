"""Sound to the words of a script."""

import logging
from pathlib import Path

import numpy as np

from forehear.adapters.audio.resample import RATE, Resample
from forehear.adapters.audio.stage import AudioStage
from forehear.adapters.words.follower import PATIENCE, Decoded, Follower
from forehear.adapters.words.pronouncing import parts, pronounce
from forehear.errors import InputError
from forehear.io.formats.script import read_script
from forehear.io.words import sphinx
from forehear.io.words.decoding import SAMPLES, Decoding
from forehear.jit import Floats
from forehear.signals import Spoken
from forehear.stage import INSTANT, Chain, Items

log = logging.getLogger(__name__)

SETTLED = 0.5  # seconds after its end at which the decoder seldom changes its mind on a word
ENGLISH = 0.7  # the share of an English text's words that the dictionary has, at the very least


def aligning(script: Path) -> Chain:
    """The stages from `Audio` at any rate to `Spoken`. Raises `InputError` for a bad script or a missing extra."""
    return Chain([Resample(), Aligner(script)])


class Aligner(AudioStage):
    """Follows `Resample`, and turns its `Audio` into `Spoken`. It is too slow to be a stage of a `Listener`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        sphinx.require()
        script, dictionary = read_script(path), sphinx.dictionary()
        self._words = script.words
        ways = {text: pronounce(text, dictionary) for text in dict.fromkeys(word.text for word in script.words)}
        numbers = {way: n for n, way in enumerate(dict.fromkeys(filter(None, ways.values())))}
        if not numbers:
            raise InputError(f"{path}: has no words in the Latin alphabet, and only English can be followed")
        known = [all(p[0] in dictionary for p in parts(text) if p[0].isalpha()) and bool(ways[text]) for text in ways]
        if len(known) >= 10 and sum(known) < ENGLISH * len(known):
            log.warning("%s: does not look like English, so many of its words will be missed", path)
        sounds = [numbers.get(ways[word.text]) for word in script.words]
        lines = [[sound for n in line.places if (sound := sounds[n]) is not None] for line in script.lines]
        self._decoding = Decoding(sphinx.script_decoder(list(numbers), lines))
        self._follower = Follower(script, sounds, [min(len(way.split()) for way in each) for each in numbers])
        self._heard: list[Decoded] = []
        self._told = 0.0  # the end of the last word that was believed

    def begin(self) -> None:
        self._left = np.zeros(0, np.float32)
        self._began = self._decoding.now

    def hear(self, samples: Floats) -> Items:
        samples, out = np.concatenate((self._left, samples)), []
        whole = len(samples) - len(samples) % SAMPLES
        for step in samples[:whole].reshape(-1, SAMPLES):
            out += self._tell(*self._decoding.hear(step), self._at(self._decoding.now))
        self._left = samples[whole:]
        return out

    def end(self, time: float) -> Items:
        last = self._decoding.hear(np.pad(self._left, (0, SAMPLES - len(self._left))))
        out = self._tell(*(self._decoding.finish() if self._decoding.speaking else last), time)
        self._heard = []
        return out

    def _at(self, seconds: float) -> float:
        return self.time(round((seconds - self._began) * RATE))

    def _tell(self, since: float, guess: list[Decoded], known: float) -> list[Spoken]:
        now = self._decoding.now
        heard = [word for word in self._heard if word.end <= since + INSTANT] + guess
        oldest = max(self._told, now - 2 * PATIENCE)
        self._heard = [word for word in heard if (word.start + word.end) / 2 > oldest + INSTANT]
        out = []
        for word, place in self._follower.follow(self._heard, now - SETTLED * self._decoding.speaking + INSTANT):
            start, end = self._at(max(word.start, self._told)), self._at(word.end)
            out.append(Spoken(known, min(start, known), min(end, known), self._words[place].text, place))
            self._told = word.end
        return out
