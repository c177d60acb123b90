"""Corpora, CSV, timed annotations, scores and folders."""

import json
import random
from contextlib import suppress
from itertools import groupby

import pytest

from forehear.errors import InputError
from forehear.io.files import expand, read
from forehear.symbols import NAMES


@pytest.fixture
def sources(tmp_path):
    def parse(suffix, content, mode=None):
        path = tmp_path / f"file{suffix}"
        path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
        return list(read(path, mode=mode))

    return parse


def events(source):
    piece = source.piece
    return [(NAMES[piece.mode][s], t, end) for s, t, end in zip(piece.symbols, piece.onsets, piece.ends, strict=True)]


def test_corpus_chords(sources):
    record = {"id": 7, "root": [9, -1, 9], "type": ["min", "NC", "min7"], "key": "A"}
    (bare,) = sources(".jsonl", record)
    assert events(bare) == [("A:min", 0, 2), ("N", 2, 4), ("A:min7", 4, 6)]
    assert (bare.name, bare.piece.positions, bare.piece.key) == ("7", None, (9, True))
    (barred,) = sources(".jsonl", record | {"pos": [0, 4, 0], "bar": [6, 6, 8], "bpm": 60, "key": None})
    assert events(barred) == [("A:min", 0, 2), ("N", 2, 3), ("A:min7", 3, 7)]
    assert (barred.piece.bar_lengths.tolist(), barred.piece.key) == ([3, 3, 4], None)


@pytest.mark.parametrize(("bar", "positions"), [(72, [2, 0.5]), (0, None), (None, None)])
def test_corpus_melody(sources, bar, positions):
    record = {
        "id": "m",
        "pitch": [60, 62],
        "onset": [48, 84],
        "dur": [24, 12],
        "bar": bar,
        "key_pc": 0,
        "mode": "minor",
    }
    (source,) = sources(".jsonl", record)
    assert events(source) == [("C4", 1, 1.5), ("D4", 1.75, 2)]
    assert (source.piece.positions.tolist() if bar else source.piece.positions) == positions
    assert source.piece.key == (0, True)


def test_corpus_speech(sources):
    (source,) = sources(".jsonl", {"id": "s", "syllable": ["rise:long"], "onset_s": [1], "dur_s": [0.25]})
    assert events(source) == [("rise:long", 1, 1.25)]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,chord\n0,1.5,C\n1.5,4,Am\n",
        "\ufeffMy song;;\r\n;;\r\nChord;Start (s);Duration\r\nC;0;1,5\r\n;;\r\n Am ;1,5;2,5\r\n",
        'time\tend\tlabel\tnote\n0:01.5\t0:04\t"A:min"\tsoft\n0:00\t0:01.5\tC\t\n',
        "id,onset_ms,dur_ms,root,type\n1,0,1500,0,maj\n2,1500,2500,A,min\n",
        "0,1.5,C\n1.5,4,Am\n",
        'song,start_ms,end_ms,chord\rA B,0,"1,500.0",C\rA\u00a0B,1500,"4.000,0",Am\r',
    ],
)
def test_csv_as_people_save_it(sources, text):
    (source,) = sources(".csv", text)
    assert events(source) == [("C:maj", 0, 1.5), ("A:min", 1.5, 4)]


@pytest.mark.parametrize(
    "text",
    [
        "Bar,Beat,Chord\n1,1,C\n1,3,G\n3,1,F",
        "Bar,Chord\n1,C\n,G\n3,F",
        "Beat,Chord\n0,C\n2,G\n8,F",
        "Chord,Beats\nC,2\nG,6\nF,4",
        "Chord,Length (bars)\nC,0.5\nG,1.5\nF,1",
        "#,Start (mm:ss),Chord\n1,0:00,C\n2,0:01,G\n3,0:04,F",
        "Time (milliseconds),Chord\n0,C\n1000,G\n4000,F",
        "From,To,Chord\n0,1,C\n1,4,G\n4,6,F",
    ],
)
def test_csv_times_as_people_head_them(sources, text):
    assert events(sources(".csv", text)[0]) == [("C:maj", 0, 1), ("G:maj", 1, 4), ("F:maj", 4, 6)]


@pytest.mark.parametrize("text", ["Chord,Bass\nC,Bb\nC,", "Root,Quality,Bass\nC,maj,Bb\nC,maj,C"])
def test_csv_bass_makes_a_slash_chord(sources, text):
    assert [name for name, _, _ in events(sources(".csv", text)[0])] == ["C:7", "C:maj"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Onset (samples),Chord\n0,C\n44100,G", "cannot tell the unit"),
        ("Time,Chord\n0,C\n1500,G\n3000,F", "may not be seconds"),
        ("Time,Chord\n00:00:00,C\n00:05:00,G\n01:10:00,F", "whole minutes"),
        ("Beat,Note\n1,C4\n3,D4\n1,E4", "beats start again"),
    ],
)
def test_csv_times_that_would_be_misread_are_refused(sources, text, cause):
    with pytest.raises(InputError, match=cause):
        sources(".csv", text)


def test_csv_notes(sources):
    first, second = sources(".csv", "piece,onset_beats,dur_beats,pitch\na,0,1,60\na,2,1,D4\nb,0,2,60\nb,0,2,64\n")
    assert events(first) == [("C4", 0, 0.5), ("D4", 1, 1.5)]
    assert [(s.t, s.data[:2].hex()) for s in second.signals] == [(0, "903c"), (0, "9040"), (1, "803c"), (1, "8040")]


@pytest.mark.parametrize("suffix", [".lab", ".txt"])
def test_lab(sources, suffix):
    (source,) = sources(suffix, "# chords\n0 7.5e-1 N\n\n0,75\t2.0\tA:min7/b3\r\n3 4 C\n")
    assert events(source) == [("N", 0, 0.75), ("A:min7", 0.75, 2), ("C:maj", 3, 4)]


def test_billboard_equals_its_lab_file(data):
    (bars,), (lab,) = (
        read(data / "formats/billboard_salami/0012.txt"),
        read(data / "formats/harte_lab/billboard_0012.lab"),
    )
    chords = [[next(run) for name, run in groupby(events(s), key=lambda e: e[0]) if name != "N"] for s in (bars, lab)]
    assert [event[0] for event in chords[0]] == [event[0] for event in chords[1]]
    assert [event[1] for event in chords[0]] == pytest.approx([event[1] for event in chords[1]], abs=0.3)


def test_jams(sources):
    def annotation(namespace, *rows):
        return {"namespace": namespace, "data": [{"time": t, "duration": 1, "value": value} for t, value in rows]}

    beats = annotation("beat", *((1 + n / 2, n % 3 + 1) for n in range(7)))
    chords = annotation("chord", (1.02, "C"), (2, "G:7"), (4.5, "C"))
    document = {"annotations": [beats, chords, annotation("key_mode", (0, "A:minor")), annotation("note_hz", (0, 440))]}
    (source,) = sources(".jams", document)
    assert events(source) == [("C:maj", 1.02, 2), ("G:7", 2, 3), ("C:maj", 4.5, 5.5)]
    assert (source.piece.positions.tolist(), source.piece.key) == ([0, 2, 1], (9, True))
    assert events(sources(".jams", document, "melody")[0]) == [("A4", 0, 1)]


ABC = 'X:1\nT:One\nM:3/4\nL:1/4\nQ:1/4=60\nK:Em\nB |: "Em"E F ^c | "G7/C"c3- | c ^G G :|\n'
KERN = "**kern\t**kern\n*M2/4\t*M2/4\n4C\t4e 4g\n=1\t=1\n2D\t4f\n.\t4a\n==\t==\n*-\t*-\n"


def test_abc_melody_with_upbeat_tie_accidentals_and_repeat(sources):
    (source,) = sources(".abc", ABC, "melody")
    assert source.piece.symbols.tolist() == [71, *[64, 66, 73, 72, 68, 68] * 2]
    assert source.piece.positions.tolist() == [2, *[0, 1, 2, 0, 1, 2] * 2]
    assert (source.piece.key, source.piece.quarter) == ((4, True), 1)


def test_abc_follows_a_key_that_changes_within_a_line(sources):
    (source,) = sources(".abc", "X:1\nT:[K:A] only a title\nM:4/4\nL:1/4\nK:C\nC F G c | [K:E] E F G e |]\n", "melody")
    assert source.piece.symbols.tolist() == [60, 65, 67, 72, 64, 66, 68, 76]


@pytest.mark.parametrize("metre", ["(2+2+3)/8", "2+2+3/8", " (2 + 2 + 1 + 2)/8"])
def test_an_additive_abc_metre_is_its_sum(sources, metre):
    tune = "X:1\nM:{}\nL:1/8\nK:C\nCDEF GAB|cBAG FED|\n"
    (added,), (plain,) = (sources(".abc", tune.format(text), "melody") for text in (metre, "7/8"))
    assert list(added.signals) == list(plain.signals)


def test_abc_may_rest_for_hundreds_of_bars(sources):
    (source,) = sources(".abc", "X:1\nM:2/4\nL:1/4\nK:C\nC D|Z999|E F|\n", "melody")
    assert len(source.piece) == 4


def test_abc_tunes_and_their_chords(sources):
    one, two = sources(".abc", f"{ABC}\nX:2\nT:Two\nL:1/4\nK:C\nCDE\n")
    assert [name for name, _, _ in events(one)] == ["E:min", "C:sus"] * 2
    assert (two.name, two.piece.symbols.tolist(), two.piece.positions) == ("Two", [60, 62, 64], None)


def test_every_chord_survives_abc(sources):
    bars = " | ".join(f'"{name.replace("N", "NC")}"">loud"C4' for name in NAMES["chords"])
    (source,) = sources(".abc", f'X:1\nT:"A" song\nM:4/4\nL:1/4\nK:C\n{bars} |]\n')
    assert source.piece.symbols.tolist() == list(range(145))


def test_kern_is_a_top_line_or_all_its_notes(sources):
    assert events(sources(".krn", KERN, "melody")[0]) == [("G4", 0.5, 1), ("F4", 1, 1.5), ("A4", 1.5, 2)]
    (source,) = sources(".krn", KERN)
    struck = [(s.t, s.data[1]) for s in source.signals if getattr(s, "data", b"\0")[0] == 0x90]
    assert struck == [(0.5, 48), (0.5, 64), (0.5, 67), (1, 50), (1, 65), (1.5, 69)]


@pytest.mark.parametrize("suffix", ["musicxml", "mxl"])
def test_musicxml_lead_sheet(tmp_path, suffix):
    from music21 import converter, harmony

    part = converter.parse("tinyNotation: 3/4 c4 d e f2.")
    for measure, offset, figure in ((1, 0, "Dm7"), (1, 2, "G7b9/B"), (2, 0, "F/D")):
        part.measure(measure).insert(offset, harmony.ChordSymbol(figure))
    path = part.write(suffix, tmp_path / f"sheet.{suffix}")
    assert events(next(read(path))) == [("D:min7", 0, 1), ("G:7", 1, 1.5), ("D:min7", 1.5, 3)]
    assert [spelling.name for spelling in next(read(path)).piece.spellings] == ["Dm7", "G7b9/B", "F/D"]
    assert next(read(path, mode="melody")).piece.symbols.tolist() == [60, 62, 64, 65]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        (".jsonl", '\n{"id": "a", "root": [0], "type": ["major"]}', "line 2: type 'major' is not one of"),
        (".jsonl", {"root": [0, 1], "type": ["maj"]}, "type has 1 entries for 2"),
        (".jsonl", {"pitch": [60, 60], "onset": [24, 0], "dur": [1, 1]}, "event 2 starts before"),
        (".jsonl", {"pitch": [200], "onset": [0], "dur": [1]}, "pitch must hold numbers from 0 to 127"),
        (".jsonl", "[" * 100_000, "nested too deeply"),
        (".csv", "a,b\n1,2\n", "no row of headings"),
        (".csv", "t,chord\n0,C\n1,Q7\n", "line 3: cannot read the chord"),
        (".csv", "t,chord\n0,C\n1,\n", "line 3: has no chord"),
        (".csv", "onset,pitch\n0,60\n24,62\n", "may not be seconds"),
        (".csv", "t,chord\n0,C\n2,F\n0,G\n", "time goes back at event 3"),
        (".csv", 'start_ms,chord\n"1,200",C\n', "thousands or a fraction"),
        (".lab", "0 1 C\n1 2 C:what\n", "line 2: cannot read the chord"),
        (".lab", "0 1 C\n1 2\n", "line 2"),
        (".lab", "0\0 \0", "UTF-8"),
        (".jams", "{}", "not a JAMS file"),
        (".xml", "<html/>", "cannot be read as a score"),
        (".krn", "**kern\n4c\n4?\n*-\n", "cannot be read as a score"),
        (".abc", 'X:1\nL:1/4\nK:C\n"Cxyz"C D|E F|\n', "cannot read the chord 'Cxyz'"),
        (".abc", "X:1\nL:1/4\nK:C\nC D|e999 F|\n", "100 or more times"),
        (".abc", "X:1\nL:1/4\nK:C\nC D|y999 F|\n", "100 or more times"),
        (".abc", "X:1\nM:6/15\nL:1/8\nK:C\nC D|e F|\n", "'M:6/15' is no metre"),
        (".abc", "X:1\nL:99/1\nK:C\nC D|e F|\n", "'L:99/1' is no metre or unit length"),
        (".abc", "X:1\nM:1320/4\nK:C\nC D|e F|\n", "'M:1320/4' is no metre"),
        (".doc", "x", "suffix"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_are_explained(sources, suffix, content, cause):
    with pytest.raises(InputError, match=rf"file\{suffix}: .*{cause}"):
        sources(suffix, content)


def test_folders(tmp_path):
    for name in (
        "b.MID",
        "a/x.lab",
        "a/._x.lab",
        ".git/y.txt",
        "README.txt",
        "cover.png",
        "t/take.json",
        "t/input.jsonl",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert expand([tmp_path]) == [tmp_path / "a/x.lab", tmp_path / "b.MID", tmp_path / "t"]
    assert expand([tmp_path / "t/take.json"]) == [tmp_path / "t"]
    with pytest.raises(InputError, match="No such file"):
        next(read(tmp_path / "missing.mid"))


def test_damaged_files_raise_nothing_but_input_errors(data, tmp_path):
    rng = random.Random(0)
    for sample in expand([data / "formats"]):
        content = sample.read_bytes()
        for _ in range(20 if len(content) < 3000 else 1):
            cut, lost, taken = rng.randrange(len(content)), rng.randrange(4), rng.randrange(len(content))
            path = tmp_path / sample.name
            path.write_bytes(content[:cut] + content[taken : taken + rng.randrange(6)] + content[cut + lost :])
            with suppress(InputError):
                for source in read(path):
                    times = [signal.t for signal in source.signals]
                    assert times == sorted(times)
