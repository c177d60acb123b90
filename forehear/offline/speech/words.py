"""A recording heard with its alignment, so that words get labels too."""

import logging
from collections import defaultdict
from pathlib import Path

from forehear.chains import speech
from forehear.config.settings import Settings
from forehear.engine.structure.phrases import worded
from forehear.engine.structure.words import word_message
from forehear.errors import InputError
from forehear.io.formats.textgrid import read_textgrid
from forehear.listener import Listener
from forehear.messages import Labels, Message, Phrase, Word
from forehear.offline.speech import speaking
from forehear.offline.speech.alignment import find_alignment
from forehear.offline.speech.tiers import choose_tiers, tier_names
from forehear.piece import Source
from forehear.stage import through

log = logging.getLogger(__name__)


def analyze_words(source: Source, words_path: Path, settings: Settings, stream: str | None = None) -> list[Message]:
    """The usual messages for the TextGrid's syllables, and a `Word` after the labels of each word's last syllable."""
    if settings.mode not in (None, "speech"):
        raise InputError(f"{words_path}: words go with the mode speech, not {settings.mode}")
    tiers = read_textgrid(words_path)
    chosen = choose_tiers(tiers, words_path, settings.speech)
    alignment = find_alignment(chosen, words_path)
    if not any(alignment):
        raise InputError(
            f"{words_path}: found no words, syllables or phones in its tiers ({tier_names(tiers)}); "
            "name the tier in [speech] words_tier"
        )
    used = [f"{unit} from the tier {tier.name!r}" for unit, tier in chosen.items()]
    lacking = "" if "words" in chosen else "; no tier seems to hold words, unless you name one in [speech] words_tier"
    log.info("%s: %s%s", words_path, ", ".join(used), lacking)
    rows = speaking.front_rows(source, settings.speech)
    given = speaking.aligned(alignment, words_path, rows, source.end)
    stages = [speaking.syllable_stage(speech.calibration(settings.speech), given), speech.tagging(settings.speech)]
    listener = Listener(settings, medium="symbols", mode="speech", stream=stream or settings.stream or source.name)
    messages = [message for signal in through(stages, rows, source.end) for message in listener.feed(signal)]
    messages += listener.advance(source.end) + listener.close()

    after = defaultdict(list)
    syllables = [message for message in messages if isinstance(message, Labels)]
    for span in alignment.words if syllables else ():
        word = word_message(*span, syllables)
        after[word.last_seq].append(word)
    told: list[Message] = []
    spoken: list[Word] = []
    for message in messages:
        if isinstance(message, Phrase):
            message, spoken = worded(message, spoken), []
        own = after[message.seq] if isinstance(message, Labels) else []
        told += [message, *own]
        spoken += own
    return told
