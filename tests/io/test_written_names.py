"""A chart's chords keep their names."""

import json

import pytest

from forehear import analyze

CHORDS = [{"time": n, "duration": 1, "value": chord} for n, chord in enumerate(("F#:min7/b3", "C:maj(9)"))]


@pytest.mark.parametrize(
    ("suffix", "text", "names"),
    [
        (
            ".txt",
            "| C^7 | F/G | D-9 G7(b9) | F♯ø | Gb7 | C11 G7alt | N.C. |",
            "Cmaj7 F/G Dm9 G7b9 F#m7b5 Gb7 C11 G7alt N.C.",
        ),
        (".txt", "|: C6 | % | D/F# :| A#m | |", "C6 C6 D/F# C6 C6 D/F# A#m A#m"),
        (".txt", "| Hm | Fis7 | B | Es6 |", "Bm F#7 Bb Eb6"),
        (".txt", "| Domaj7 | Fa#m | Sol7/Si |", "Cmaj7 F#m G7/B"),
        (".txt", "Key: E\n| Imaj7 | ii9 | V7 |", "Emaj7 F#m9 B7"),
        (".cho", "{key: C}\n{transpose: 4}\n[Cmaj7]la [Dm9]la [G/B]la", "Emaj7 F#m9 B/D#"),
        (".lab", "0 1 C#:min9\n1 2 A:maj7/3", "C#m9 Amaj7/C#"),
        (".lab", "0 1 C:min/b6\n1 2 C:maj/#4\n2 3 C:aug/#5", "Cm/Ab C/F# Caug/G#"),
        (".csv", "chord,bass\nCadd9,E\nG#dim7,", "Cadd9/E G#dim7"),
        (".jams", json.dumps({"annotations": [{"namespace": "chord", "data": CHORDS}]}), "F#m7/A Cadd9"),
        (".jsonl", json.dumps({"symbol": ["Amaj7", "Gb:min"], "key": "A"}), "Amaj7 F#m"),
        (".txt", "irealbook://Tune=Anon=Swing=C=n=[T44C^9 |F#h7 B7b9/D# Z", "Cmaj9 F#m7b5 B7b9/D#"),
        (".abc", 'X:1\nM:2/4\nL:1/4\nK:C\nC |: "Cmaj7"C2 | "F/G"D2 | "Db9"E2 :|\n', "Cmaj7 F/G Db9 Cmaj7 F/G Db9"),
    ],
)
def test_each_format_gives_the_written_name_in_ascii(tmp_path, suffix, text, names):
    (path := tmp_path / f"tune{suffix}").write_text(text, "utf-8")
    assert [message.name for message in analyze(path) if message.kind == "event"] == names.split()


def test_the_name_leaves_the_symbol_alone_and_informs_the_numeral_and_the_tension(tmp_path):
    (path := tmp_path / "tune.txt").write_text("Key: C\n| C | Cmaj7 | F/G |")
    plain, seventh, slash = (message for message in analyze(path) if message.kind == "event")
    assert [event.symbol for event in (plain, seventh, slash)] == ["C:maj", "C:maj", "G:special"]
    assert (seventh.numeral, seventh.tension > plain.tension) == ("Imaj7", True)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".txt", "Key: C\n| C | G7 |\nKey: E\n| E | B7 |"),
        (".txt", "Key: C\n| I | V7 |\nKey: E\n| I | V7 |"),
        (".txt", "Key: C\n[Chorus]\n| 1 | 57 |\nKey: E\n[Chorus]"),
        (".cho", "{key: C}\n{soc}\n[C]la [G7]la\n{eoc}\n{transpose: 4}\n{chorus}"),
        (".cho", "{key: D}\n{capo: 2}\n[C]la [G7]la\n{key: F#}\n[E]la [B7]la"),
        (".abc", 'X:1\nM:2/4\nL:1/4\nK:C\n"C"C2 | C2 | "G7"D2 | D2 ||\nK:E\n|"E"E2 | E2 | "B7"F2 |]\n'),
    ],
)
def test_a_change_of_key_that_a_file_states_is_followed(tmp_path, suffix, text):
    (path := tmp_path / f"tune{suffix}").write_text(text)
    told = [f"{message.name} {message.numeral} {message.key}" for message in analyze(path) if message.kind == "event"]
    assert told == ["C I C:maj", "G7 V7 C:maj", "E I E:maj", "B7 V7 E:maj"]
