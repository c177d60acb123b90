"""Typed charts, iReal Pro, **jazz and Impro-Visor."""

import json
from urllib.parse import quote

import pytest

from forehear.errors import InputError
from forehear.io.files import read
from forehear.symbols import NAMES


def names(piece):
    return " ".join(NAMES[piece.mode][symbol] for symbol in piece.symbols).replace(":maj", "")


@pytest.fixture
def chart(tmp_path):
    def parse(text, suffix=".txt", mode=None):
        path = tmp_path / f"tune{suffix}"
        path.write_bytes(text.encode())
        (source,) = read(path, mode=mode)
        return source.piece

    return parse


@pytest.mark.parametrize(
    ("text", "played"),
    [
        ("| Dm7 G7 | C^7 % |", "D:min7 G:7 C C"),
        ("| D C | % | E | F | %% |", "D C D C E F E F"),
        ("C | F | G\nA | B", "C F G A B"),
        ("|C|F/C|C/E G|", "C F C G"),
        ("| C / / G | / / F . | | A// B |", "C G G F F A B"),
        ("| C | | F |\n| | G |", "C C F F G"),
        ("C G Am F", "C G A:min F"),
        ("C, G7(b9, #11), Am - F", "C G:7 A:min F"),
        ("| c | am | f g7 |", "C A:min F G:7"),
        ("| C | N.C. | G |", "C N G"),
        ("\ufeffTitle: A | B\r\n# comment\r\n\r\n|\u00a0B♭Δ7\t| F♯ø7 |  # why\r\n", "Bb Gb:halfdim"),
        ("[Verse 1]\n| C | F |\nChorus: | G |\n------\n[B] | A |\nBridge\nA: | D:min |", "C F G A D:min"),
        ("|: C | F :| G |", "C F C F G"),
        ("| C | F :|: G :|", "C F C F G G"),
        ("Verse:| C |\nF G :| A |", "C F G C F G A"),
        ("|: C :| x3\n| F | G | (2x)", "C C C F G F G"),
        ("|: C |1. F :|2. G || A |", "C F C G A"),
        ("|: C |1 D :|\n|2 E :|\n|3 F |", "C D C E C F"),
        ("|: C | [1 D :| x3\n[2 E |", "C D C D C E"),
        ("|: C |1. D :| E |", "C D C E"),
        ("|: C |1. D :|2. E ||: F |1. G :|2. A |", "C D C E F G F A"),
        ("|: C :| D Fine | E | D.C. al Fine", "C C D E C D"),
        ("| C | Segno D To Coda | E D.S. al Coda |\nCoda: | F |", "C D E D F"),
        ("|: C |1. D :|2. E | F D.C. |", "C D C E F C E F"),
        ("|: C |1,2. D :|3. E |", "C D C D C E"),
        ("|: C | 1.-3. D :| 4. E |", "C D C D C D C E"),
        ("A\n| C | F |\n(B)\n| G |\nA2\n| D |\nE", "C F G D E"),
        ("A | D | E |\nD | A |", "A D E D A"),
        ("A = C G\nVerse 2 = F\nHead = | D |", "C G F D"),
        ("Tuning: E A D G B E\nCapo 2\nForm: A A B A\nC G", "C G"),
        ("[Verse 1]\nC\n[Chorus x2]\nF G\n[Verse 2]\nRepeat chorus", "C F G F G C F G"),
        ("Verse (x2):\n|: C :| D |\n[Solo]\n[Tag] x2\n| E |", "C C D C C D E E"),
        ("| C | G x2 | F |", "C G G F"),
        ("|: C |    :| G |    ||", "C C C C G G"),
        ("| C | G |\n|---|---|\n| F | ||", "C G F"),
    ],
)
def test_typed_charts(chart, text, played):
    assert names(chart(text)) == played


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("| C |\n\n| F Gxyz |", "line 3: cannot read the chord 'Gxyz'"),
        ("| C7 b9 |", "line 1: cannot read the chord 'b9'"),
        ("| % |", "nothing before it"),
        ("A | C | F |\nB | G | C |", "line 1: A may be a section or a chord"),
        ("| C | F # | G |", "cannot read the chord '#'"),
        ("| C | x |", "x may mean"),
        ("|: C |1,3. D :|2. E |", "cannot follow the ending"),
        ("Key = J\n| C |", "line 1: cannot read the key"),
        ("Time = 4/5\n| C |", "line 1: cannot read the time signature"),
        ("| C D.S. |", "no segno"),
        ("| C | x99 x99 x99", "longer than"),
        (" \n", "is empty"),
    ],
)
def test_what_cannot_be_read_is_named(chart, text, cause):
    with pytest.raises(InputError, match=rf"tune\.txt: .*{cause}"):
        chart(text)


def test_a_chart_gives_metre_key_tempo_and_sections(chart):
    piece = chart("Key = E minor\nTime = 3/4\nTempo = 60 bpm\n[A]\n| Em / B7 | Em |\n[B]\n| 2/4 C D |")
    assert piece.onsets.tolist() == [0, 2, 3, 6, 7]
    assert piece.positions.tolist() == [0, 2, 0, 0, 1]
    assert piece.bar_lengths.tolist() == [3, 3, 3, 2, 2]
    assert piece.phrase_starts.tolist() == [1, 0, 0, 1, 0]
    assert (piece.key, piece.quarter, piece.ends[-1]) == ((4, True), 1, 8)


@pytest.mark.parametrize(
    "heading",
    [
        "Title: Foo   Key: G, Time: 6/8 | Tempo: 90",
        "Key of G\n90 bpm\n6/8",
        "Key: G (capo 2)\nTime signature: 6/8\n♩. = 60",
    ],
)
def test_headings_as_people_type_them(chart, heading):
    piece = chart(f"{heading}\n| G | C |")
    assert (piece.key, piece.bar_lengths.tolist(), piece.onsets.tolist()) == ((7, False), [3, 3], [0, 2])


def test_a_dash_between_chords_is_a_beat_only_where_it_fills_the_bar(chart):
    assert chart("| C - G | C - - G | 3/4 C - G |").onsets.tolist() == [0, 1, 2, 3.5, 4, 5]


def test_holds_are_not_walked_again_at_each_repeat(chart):
    assert len(chart("| C " + "/" * 100_000 + " | x99 x99")) == 99 * 99


def test_no_metre_is_invented(chart):
    piece = chart("| C G | F |")
    assert (piece.positions, piece.key, piece.onsets.tolist()) == (None, None, [0, 1, 2])


def link(*songs):
    return "irealbook://" + quote("=".join(f"{title}=Me=Swing=A-=n={music}" for title, music in songs))


@pytest.mark.parametrize(
    ("music", "played"),
    [
        ("{*AT44C^7 |N1D-7 G7 }    |N2F6(G7) Z", "C D:min7 G:7 C F6"),
        ("[C |D | r|  |x |n Z", "C D C D D N"),
        ("[C-7 W/F |ppG Z", "C:min7 F:sus F:sus G"),
        ("[C Q |D <D.C. al Coda> |E ][QF Z", "C D E C F"),
        ("{C <3x> }", "C C C"),
    ],
)
def test_ireal_notation(chart, music, played):
    piece = chart(link(("Song", music)))
    assert (piece.id, piece.key, names(piece)) == ("Song", (9, True), played)


def test_one_bad_song_does_not_hide_the_rest_of_a_playlist(tmp_path):
    path = tmp_path / "list.html"
    songs = link(("Bad", "[C |D? Z"), ("Good", "[C Z"))
    path.write_text(f'<a href="{songs}">x</a>')
    sources = read(path)
    assert next(sources).name == "Good"
    with pytest.raises(InputError, match="'Bad': bar 2: cannot read"):
        next(sources)


def test_scrambled_ireal_links(data):
    (source,) = read(data / "formats/ireal/link_2.txt")
    assert source.name == "As Long As I Live"
    assert source.end / source.piece.quarter == 32 * 4
    assert names(source.piece).startswith("F E:halfdim A:7 D:7 A:min7 D:7 G:7 G:min7 C:7 F D:min7")
    assert len(list(read(data / "formats/ireal/playlist_tester.html"))) == 14


def test_jazz_sections_upbeat_and_substitutes(chart):
    text = "**jazz\n*>[A,B,A]\n*M3/4\n*e-:\n4r\n=\n*>A\n2E-:min7(C7)\n4B-7/D\n=\n*>B\n2.Bh7;\n==\n*-\n"
    piece = chart(text, ".jazz")
    assert names(piece) == "N Eb:min7 Bb:7 B:halfdim Eb:min7 Bb:7"
    assert (piece.positions.tolist(), piece.key) == ([2, 0, 2, 0, 0, 2], (3, True))


def test_improvisor_chords_and_melody(chart):
    text = "(meter 3 4)\n(tempo 60.0)\n(part (type chords) (title A B))\nDm7 / G7 | / |\n(part (type melody))\n"
    text += "c4 r8 f#+8+4 eb-8/3 d4."
    assert names(chart(text, ".ls")) == "D:min7 G:7 G:7"
    melody = chart(text, ".ls", "melody")
    assert melody.symbols.tolist() == [60, 78, 51, 62]
    assert melody.onsets == pytest.approx([0, 1.5, 3, 3 + 1 / 3])


@pytest.mark.parametrize(
    "file", ["leadsheet_text/GiantSteps.txt", "improvisor_ls/GiantSteps.ls", "kern_jazz/giantsteps.jazz"]
)
def test_giant_steps_equals_the_corpus(data, file):
    pieces = map(json.loads, (data / "check/chords/realbook_standin.jsonl").read_text().splitlines())
    stated = next(piece for piece in pieces if piece["id"] == "giantsteps")
    (source,) = read(data / "formats" / file)
    count = len(stated["root"]) - stated["first_chord_appended"]
    assert (source.piece.symbols // 12).tolist() == stated["root"][:count]
    assert (source.piece.positions * 2).tolist() == stated["pos"][:count]
