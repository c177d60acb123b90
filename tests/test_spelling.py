import json
import re
import subprocess
import sys

import pytest

from forehear.errors import InputError
from forehear.music.chords import chord_type
from forehear.music.spelling import parse_chord, parse_key, parse_pitch
from forehear.symbols import NAMES, chord_index

SPELLINGS = {
    "D:min7": "Dm7 D-7 Dmin7 Dmi7 DMI7 D–7 D−7 Dm⁷ dm7 Dm9 Dm11 Dm13 Dm7#5 Dm7add4 Dm7/F Dm/C F/D D:min7/b3 D:(b3,b7)",
    "C:maj": "C CM CM7 Cmaj7 CMAJ7 Cma7 C^ C^7 CΔ C△7 Cj7 C7M C7M(9) Cadd9 C(9) C2 CM7b5 CM9 C/E C/B C/5 Cmajor B♯",
    "C:maj6": "C6 C69 C6/9 C6add9 C6#11 Cmaj13 C:maj6(9)",
    "C:min": "Cm C- Cm6 Cm6/9 CmM7 Cm(maj7) Cm/maj7 C-^7 C-Δ7 Cmadd9 Cm(9) C:minmaj7 Cminor",
    "Bb:7": "Bb7 B♭7 A♯7 Bb9 Bb11 Bb13 Bb7#9 Bb7+9 Bb7-9 Bb7(b9,#11) Bb7b9b5 Bb7(9-) Bb7/9+ Bbdom7 Bb/Ab bb7 Bb7/9",
    "B:halfdim": "Bm7b5 Bm7♭5 B-7b5 Bm7-5 Bm7(b5) Bm7(5-) Bm7/5- Bm75b Bø Bø7 BØ7 Bh Bh7 B:hdim7",
    "Gb:dim": "F#dim F#dim7 F#o F#° F#º7 F#07 F#mb5 F#oM7 F＃dim",
    "G:alt": "G7#5 G7+ G+7 Gaug7 G7+5 G7(5+) G7(13-) G9+ G7alt Galt G7b13 G9#5 G13#9#5",
    "E:aug": "E+ E+5 E5+ E(5+) Eaug EM7#5 E(#5) E+M7",
    "A:min#5": "Am#5 Amb6 Am+",
    "C:sus": "Csus Csus2 Csus4 C4 C5 C7sus C7sus4 C13b9sus C7no3 C11(no3rd) G7/C Gm7/C Cphrygian",
    "D:special": "C/D D:1 D:(1,4)",
    "N": "N NC N.C. n.c. X",
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_usual_spellings(name):
    texts = SPELLINGS[name].split()
    assert {text: NAMES["chords"][chord_index(*parse_chord(text))] for text in texts} == dict.fromkeys(texts, name)


def test_our_own_symbols_round_trip():
    assert [chord_index(*parse_chord(name)) for name in NAMES["chords"]] == list(range(145))


@pytest.mark.parametrize("text", ["", "H7", "Cxyz", "C8", "C77", "C/", "C:", "C7(b9", "a", "CG", "Cmm", "C" * 99])
def test_an_unreadable_chord_is_refused(text):
    with pytest.raises(InputError, match="cannot read the chord"):
        parse_chord(text)


def test_prototypes_of_hedges_table_4c():
    table = {"7": [0, 4, 10], "maj": [0, 4, 7, 11], "maj6": [0, 4, 7, 9], "min7": [0, 3, 10], "min": [0, 3, 7]}
    table |= {"dim": [0, 3, 6, 9], "halfdim": [0, 3, 6, 10], "min#5": [0, 3, 8], "aug": [0, 4, 8], "NC": []}
    table |= {"alt": [0, 4, 8, 10], "sus": [0, 5, 7, 10], "special": [0, 1, 2, 5, 6, 8, 9, 10, 11]}
    assert [chord_type(tones) for tones in table.values()] == list(table)


def test_every_chord_of_the_corpora(data):
    stated = set()
    for path in data.glob("*/chords/*.jsonl"):
        for piece in map(json.loads, path.read_text().splitlines()):
            symbols = piece["symbol"]
            if "irb" in path.stem or piece.get("source", "bunks") != "bunks":  # Humdrum's flats, rests and substitutes
                symbols = ["N" if s == "r" else re.sub(r"\(.*|;", "", s).replace("-", "b") for s in symbols]
            stated |= set(zip(symbols, piece["root"], piece["type"], strict=True))
    assert len(stated) > 1000
    assert [entry for entry in stated if parse_chord(entry[0]) != entry[1:]] == []


def test_keys_and_pitches():
    keys = {
        "Eb": (3, None),
        "F# minor": (6, True),
        "B♭m": (10, True),
        "E flat major": (3, False),
        "D:dorian": (2, True),
    }
    assert {text: parse_key(text) for text in keys} == keys
    assert [parse_pitch(text) for text in ("60", "60.0", "C4", "B#3", "Cb4", "f♯5")] == [60, 60, 60, 60, 59, 78]


def test_spelling_needs_no_numpy():
    code = "import sys, forehear.music.spelling; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
