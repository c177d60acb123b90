"""Made-up checkouts of the repositories of speech, laid out as the real ones are."""

import re

import soundfile

from forehear.io.formats.textgrid import Span, Tier, write_textgrid
from tests.rebuilding.music_checkouts import write
from tests.support.espeak import SENTENCES, say, word_by_word
from tests.support.voices import RATE

# EmoDB's sentence a02 in syllables, with a rating of each one's stress
GERMAN = {"das": 1, "will": 0, "sie": 0, "am": 0, "mitt": 2.5, "woch": 0, "ab": 2, "ge": 0.5, "ben": 0}


def write_sound(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)


def emodb(root):
    """Speaker 08 is for measuring, and the last file has no labels."""
    for name, voice in ("03a02Fa", "de"), ("13a02Nb", "de+f2"), ("08a02Na", "de"), ("03a02Wa", "de"):
        samples, syllables = word_by_word(" ".join(GERMAN), voice)
        write_sound(root / f"Emo-DB/data/wav/{name}.wav", samples)
        rows = {"labsilb": [], "lablaut": []}
        for start, end, text in syllables:
            rows["labsilb"].append((start, f"{text} {GERMAN[text]}"))
            rows["lablaut"] += [(start, "m"), (start + 0.04, "a"), (start + 0.05, "+nas"), (end - 0.04, "t")]
        for kind, labels in rows.items() if name != "03a02Wa" else ():
            lines = (f"{at:12.6f}   -1 {label}" for at, label in [*labels, (syllables[-1][1], ".")])
            write(root / f"voice-emotion-analysis/{kind}/{name}xx.{kind}", f"signal {name}", "nfields 1", "#", *lines)


def read_speech(root):
    """The second book's reading is not in its chapter, and the second excerpt has no mark inside."""
    folder, tokens = root / "speech-preprocessing-librispeech/test-clean/LibriSpeech/test-clean/12/34", []
    for token in re.findall(r"\w+|\S", f"{SENTENCES[2]} {SENTENCES[0]}"):
        tokens.append(f"{token}\t1\t0\t0.9\t0.1" if token.isalpha() else f"{token}\tNA\tNA\tNA\tNA")
    write(root / "prosody/data/test.txt", "<file>\t12_34_000001_000001.txt", *tokens)
    write(folder / "12-34.trans.txt", *(f"12-34-000{n} {re.sub('[,.?]', '', SENTENCES[n]).upper()}" for n in (0, 1)))
    for n in 0, 1:
        write_sound(folder / f"12-34-000{n}.flac", say(SENTENCES[n]))

    texts = {1: SENTENCES[3], 2: "Nothing more was said."}
    write(root / "80_Excerpts/metadata_80.csv", "Excerpt Number,Transcript", *(f'{n},"{texts[n]}"' for n in texts))
    for reader, n in ("HS", 1), ("HS", 2), ("MB", 1):
        write_sound(root / f"80_Excerpts/wavs/{reader}/{reader}-0{n}.wav", say(texts[n], "en-us+f3"))

    for language, texts in {"en": [SENTENCES[4], "A frumpulous day."], "de": ["Guten Morgen, liebe Leute."]}.items():
        folder = root / "rsample-100-cv-corpus-6.1-2020-12-11" / language
        rows = [f"secret\tcommon_voice_{language}_{n}.mp3\t{text}" for n, text in enumerate(texts)]
        write(folder / "validated.tsv", "client_id\tpath\tsentence", *rows)
        for n, text in enumerate(texts):
            write_sound(folder / f"clips/common_voice_{language}_{n}.mp3", say(text, language))


def speech_samples(root):
    samples, words = word_by_word("no more")
    write_sound(path := root / "wavelet_prosody_toolkit/samples/libritts/LJ050-0001.wav", samples)
    phones = [Span(0, 0.1, "n"), Span(0.1, words[0][1], "ow"), Span(*words[1][:2], "sp")]
    tiers = Tier("words", [Span(*word) for word in words]), Tier("phones", phones)
    write(path.with_suffix(".TextGrid"), write_textgrid(tiers, len(samples) / RATE))
    write_sound(root / "Resemblyzer/audio_data/librispeech_train-clean-100/56/56-78-0000.flac", say(SENTENCES[5]))
    for name in "docs/samples/sample01-gt", "samples/thorsten-21.06-emotional/whisper":
        write_sound(root / f"Thorsten-Voice/{name}.wav", say("Morgen kommt der Regen wieder.", "de"))


MAKERS = emodb, read_speech, speech_samples
