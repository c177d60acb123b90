"""Which tier of a TextGrid is taken for the words."""

import logging
from pathlib import Path

import pytest

from forehear import analyze
from forehear.config.speech import SpeechSettings
from forehear.io.formats.textgrid import Span, Tier
from forehear.offline.speech.tiers import choose_tiers

SAID = "the cat sat on a mat by my door"


def words_tier(tiers, **settings):
    made = [
        Tier(name, [Span(n, n + 1, text) for n, text in enumerate(texts.split("|" if "|" in texts else None))])
        for name, texts in tiers.items()
    ]
    found = choose_tiers(made, Path("a.TextGrid"), SpeechSettings(**settings)).get("words")
    return found and found.name


@pytest.mark.parametrize(
    ("tiers", "chosen"),
    [
        ({"Word": "F C C F F C F F C", "Text": SAID}, "Text"),
        ({"POS-word": "DT NN VBD IN DT NN IN PRP$ NN", "word": SAID}, "word"),
        ({"words": "lex gram lex gram gram lex gram gram lex", "ortho": SAID}, "ortho"),
        ({"words": SAID.upper(), "text": SAID}, "words"),
        ({"words": "ba ba ba da", "text": "ba ba ba da|"}, "words"),
        ({"Word": "F C C F F C F F C", "text": f"{SAID}|{SAID}"}, None),
    ],
)
def test_a_tier_of_word_classes_is_not_the_words(tiers, chosen):
    assert words_tier(tiers) == chosen


def test_a_named_tier_is_taken_whatever_it_holds():
    assert words_tier({"Word": "F C C F", "Text": "the cat sat on"}, words_tier="word") == "Word"


def test_the_words_of_an_emu_database_are_found_and_the_tiers_are_told(data, caplog):
    grid = sorted(data.glob("check/speech/emu-ae-en/*.TextGrid"))[0]
    with caplog.at_level(logging.INFO, "forehear"):
        words = [m.text for m in analyze(grid.with_suffix(".flac"), words=grid) if m.kind == "word"]
    assert words[:3] == ["amongst", "her", "friends"]
    assert (
        "words from the tier 'Text', syllables from the tier 'Syllable', phones from the tier 'Phoneme'" in caplog.text
    )
