"""What a typed chart plays, and when: counts, strokes, tempos, sections and forms."""

import tracemalloc

import pytest

from forehear.errors import InputError
from forehear.io.files import read
from tests.support.charts import piece_of, saved, spelt

A_B = "[A]\n| C | G |\n[B]\n| F | D7 |"
SONG = "[Intro]\nD\n[Verse]\nC\n[Chorus]\nF\n[Bridge]\nG\n[Outro]\nA"


@pytest.mark.parametrize(
    ("text", "played"),
    [
        ("C x2 G x2 Am x4", "C C G G Am Am Am Am"),
        ("C G x2 Am F (2x) D", "C G C G Am F Am F D"),
        ("Cx2 G X2 Am [x2] F 2 times", "C C G G Am Am F F"),
        ("| C | G | x2 | Am | F | x2", "C G C G Am F Am F"),
        ("| C x2 | G x3 |", "C C G G G"),
        ("|: C :| G | F | x2", "C C G F G F"),
        ("|: C :| x3 |: G :| x2", "C C C G G"),
        ("D (C G) x2 F", "D C G C G F"),
        ("C x2 G (x2) x2", "C C G G C C G G"),
        ("| D |\n\n| C |\n| G |\nx2", "D C G C G"),
        ("|: C |\n| G :|\nx3", "C G C G C G"),
        ("| C | C / E | F | G / B |", "C C F G"),
        ("C / E   F   G / B", "C F G"),
        ("| C / E / | F / / / |", "C E F"),
        ("| C / G F |", "C G F"),
        ("Time: 3/4\n| C / G | F |", "C G F"),
        ("| C / / | C / E |", "C C E"),
        ("| C / Am | F / G |", "C Am F G"),
        ("C / G / Am / F", "C G Am F"),
        ("| Am/F/ | G |", "Am F G"),
        ("| C/Am/ | D/F#/ G/ | C/E/// | C6/9/ / / |", "C Am D G C C6"),
        ("[G] C D", "G C D"),
        ("[G] C D\n[Em] C D", "G C D Em C D"),
        ("[A] C D\n[B] F G", "C D F G"),
        ("[V] C D\n[C] F G", "C D F G"),
        ("[Intro] G\n[A] C D", "G C D"),
        ("[Am]\n| C |", "Am C"),
        (f"Form: AABA\n{A_B}", "C G C G F D7 C G"),
        (f"{A_B}\nForm = A-A-B-A", "C G C G F D7 C G"),
        (f"Form: A1 A2 B A3\n{A_B}", "C G C G F D7 C G"),
        (f"Form: 32-bar AA'BA\n{A_B}", "C G C G F D7 C G"),
        (f"Structure: B, A x2\n{A_B}", "F D7 C G C G"),
        (f"Form: (A B) x2 A\n{A_B}", "C G F D7 C G F D7 C G"),
        (f"Form: 12-bar blues\n{A_B}", "C G F D7"),
        (f"Form: AABA\n[Intro]\n| E |\n{A_B}\n[Coda]\n| A |", "E C G C G F D7 C G A"),
        ("Form: aaba\n[A]\nC\n[B]\nG", "C C G C"),
        ("Form: AABB\nPart A\n| C |\nPart B\n| G |", "C C G G"),
        ("[Chorus]\nC\n[Chorus, slower]", "C C"),
        ("KeySig = Eb\nHead = C G", "C G"),
        ("Form: AABA\nA = C\nB = G", "C C G C"),
        ("Form: AABA\nA\n| C |\nB\n| G |", "C C G C"),
        ("Form: AABA\n[A1]\nC\n[A2]\nD\n[B]\nE\n[A3]\nF", "C D E F"),
        ("Form: AA'BA\n[A]\nC\n[A']\nD\n[B]\nE", "C D E C"),
        ("Form: AABA\n[A] x2\nC\n[B]\nE", "C C E C"),
        ("Form: AABA\n[A]\n|: C | D Fine :|\n[B]\n| E D.C. al Fine |", "C D C D E C D"),
        (f"Form: Intro, Verse 1, Chorus, Verse 2, Chorus x2, Outro\n{SONG}", "D C F C F F G A"),
        (f"Order: I V C V C B C O\n{SONG}", "D C F C F G F A"),
        ("Form: verse-chorus\n[Verse]\nC\n[Chorus]\nF\n[Verse]\nD\n[Chorus]", "C F D F"),
        (f"{SONG}\n[Final Chorus]", "D C F G A F"),
        (f"{SONG}\n[Last chorus x2]\n[2nd Verse]\n[Chorus (softly)]\n[Refrain]", "D C F G A F F C F F"),
        (f"{SONG}\nFinal Chorus:\nDouble chorus\n[Verse Two]", "D C F G A F F F C"),
        (f"{SONG}\n[Solo over verse]\nSolo: same as bridge\n[Tag] (as intro)", "D C F G A C G D"),
        (f"{SONG}\nRepeat verse and chorus\nE", "D C F G A C F E"),
        ("[Pre-Chorus]\nC\n[Chorus]\nF\n[Final Pre-Chorus]\n[Final Chorus]", "C F C F"),
        (f"{A_B}\n[A']\n[Last A]\nRepeat B", "C G F D7 C G C G F D7"),
    ],
)
def test_what_is_played(text, played):
    assert spelt(piece_of(text)) == played


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("| C |\n| C / G | F |", "line 2: 'C / G' may be a slash chord"),
        ("| C / / / | G / B |", "'G / B' may be a slash chord"),
        ("| C / E / / / |", "'C / E' may be a slash chord"),
        ("Time: 3/4\n| C / E | F |", "'C / E' may be a slash chord"),
        ("Am / G   F", "'Am / G' may be a slash chord"),
        ("Am/F/ G", "'Am/F/' may be a slash chord or two chords"),
        ("| C / /G |", "may be a bass or a beat"),
        ("[A] C D", r"line 1: \[A\] may be a section or a chord"),
        ("[G] | C | D |", r"line 1: \[G\] may be a section or a chord"),
        ("[G]\nC D", r"line 1: \[G\] may be a section or a chord"),
        (f"Form: AABC\n{A_B}", "line 1: the form names 'C'"),
        ("Form: AABA\n[Verse]\nC\n[Bridge]\nF", "the form names 'A'"),
        ("Form: AABA\n[A]\n|: C :|\n[B]\n| F |", "give different orders"),
        ("[Chorus]\nC\n[Chorus, up a tone]", "changes key"),
        ("C G\nRepeat chorus", "line 2: 'chorus' is to be played again"),
        ("x2\nC", "line 1: x2 must follow"),
    ],
)
def test_what_could_be_played_two_ways_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        piece_of(text)


@pytest.mark.parametrize(
    ("text", "onsets"),
    [
        ("Tempo: 120\n| C | G |\nTempo: 60\n| D | A |", [0, 2, 4, 8]),
        ("| C | G |\nTempo: 60\n| D | A |", [0, 2, 4, 8]),
        ("| C | G | Tempo: 60 | D | A |", [0, 2, 4, 8]),
        ("C G\n[Bridge - 60 bpm]\nD A", [0, 2, 4, 8]),
        ("C G\n(Tempo: 60)\nD A", [0, 2, 4, 8]),
        ("[C]a [G]b\n{tempo: 60}\n[D]c [A]d", [0, 2, 4, 8]),
        ("| C | G |\nTempo: 60", [0, 4]),
        ("|: C |\n♩ = 60\n| G :| A |", [0, 2, 6, 8, 12]),
        ("[Chorus]\nC G\n[Verse]\nF\nTempo: 60\n[Chorus]", [0, 2, 4, 6, 10]),
        ("[Chorus]\nTempo: 60\nC G\n[Verse]\nTempo: 120\nF\n[Chorus]", [0, 4, 8, 10, 14]),
        ("Intro: | C G |\nVerse:\nAm F C G", [0, 1, 2, 4, 6, 8]),
        ("Time: 3/4\n| C |\nAm F", [0, 1.5, 3]),
        ("| Am/F/ | G |", [0, 1, 2]),
        ("Key: C\n1 (4 5) 1", [0, 2, 3, 4]),
    ],
)
def test_when_it_is_played(text, onsets):
    assert piece_of(text).onsets.tolist() == onsets


def test_a_jazz_spine_follows_its_tempos(tmp_path):
    (piece,) = saved(tmp_path, "**jazz\n*MM120\n1C\n*MM60\n1F\n1G\n*-\n", ".jazz")
    assert piece.onsets.tolist() == [0, 2, 6]


def test_a_section_with_nothing_to_play_is_reported(caplog):
    assert spelt(piece_of("[Verse]\nC\n[Chrous]")) == "C"
    assert "line 3: '[Chrous]' has no chords" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "head", "line", "size", "cause"),
    [
        (".txt", "", "| C | G |\n", 9, "larger than 8 MB"),
        (".cho", "", "[C]la [G]la\n", 2, "limit for one song"),
        (".jazz", "**jazz\n", "1C\n", 2, "limit for one song"),
        (".ls", "", "C | G |\n", 2, "limit for one song"),
        (".txt", "# tonic: C\n", "1.0\t| C:maj |\n", 2, "limit for one song"),
        (".html", "irealbook://Song=Me=Swing=C=n=", "C |", 2, "limit for one song"),
        (".lab", "", "0 1 C\n", 4, "more than 500,000 lines"),
        (".csv", "chord\n", "C\n", 2, "more than 500,000 lines"),
        (".csv", "chord\n", "C,", 2, "line 2: is longer than"),
        (".jams", "[", "[],", 4, "holds more than"),
        (".jsonl", '{"root": [', "0,", 7, "holds more than"),
    ],
)
def test_a_file_past_a_limit_is_refused_before_it_is_parsed(tmp_path, suffix, head, line, size, cause):
    path = tmp_path / f"large{suffix}"
    path.write_text(head + line * ((size << 20) // len(line)))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            list(read(path))
        assert tracemalloc.get_traced_memory()[1] < (32 + 4 * size) << 20
    finally:
        tracemalloc.stop()
