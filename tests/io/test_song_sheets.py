"""Chords above lyrics, chords among lyrics, and ChordPro. The songs are made up."""

from pathlib import Path

import pytest

from forehear.errors import InputError
from tests.support.charts import piece_of, saved, spelt

SONGS = {
    "pasted.txt": "G D Em C G D Em C G D C Em C G D G D Em C G D C Em C G D G",
    "songbook.txt": "C F C G7 C F C G7 C F C C F C G7 C F C Am G7",
    "one-word-lines.txt": "G C D Em C G A D G",
    "barred-intro.txt": "D A Bm G D A Bm G D A G D",
    "worship.txt": "E B Dbm A E B Dbm A E B Dbm A A E Bsus B A E Bsus B E B Dbm A A E Bsus B A E Bsus B E",
    "ukulele.txt": "C Am F G7 C Am F G7 C",
    "inline.txt": "G G G7 C G Am D7 G C G D C G D",
    "german.txt": "D Bm Em A7 D Gb7 Bm G Bb A D G A D G A D",
    "polish.txt": "Am Dm E7 Am C G B7 E",
    "italian.txt": "C Am Dm7 G7 F Em Am Bb G C",
    "spanish.txt": "Am Dm E7 Am F G C F G C",
    "french.txt": "D Bm G A7 Gbm Em A D",
    "brazilian.txt": "G Am7b5 D7 G Bm7 Bbdim Am7 Dalt G6",
    "nashville.txt": "A D A E Gbm D A E D E7 A G D A E D E7 A G D A E",
    "nashville-lyrics.txt": "G C Em D G",
    "roman.txt": "Eb Cm Fm7 Bb7 Eb C7 Fm F7 Bb Db Ddim Eb",
    "roman-lyrics.txt": "D G A Bm G D",
    "standard.txt": "Gm7 C7 F D7 Gm7 C7 F F Am7b5 D7 Gm G7 C7 Gm7 C7 F F",
    "ballad.cho": "D G D A7 G D A D D G D A7 G D A D A E B E",
    "grid.chopro": "G7 G7 G7 G7 C7 C7 C7 C7 D7 Eb7 D7 G7 D7 Eb7 C G",
    "old.crd": "Am G Am C G F E C G F E Am G Am C G F E C G F E",
    "onsong.pro": "C F G Am G F C F G Am G F Am G F",
    "plain.chordpro": "Em C G D Em C D Em",
}


@pytest.mark.parametrize("name", SONGS)
def test_a_whole_song_is_what_a_musician_would_play(tmp_path, name):
    path = Path(__file__).parents[1] / "songs" / name
    text = path.read_text(encoding="utf-8")
    for saving in text, "\ufeff" + text.replace("\n", " \r\n"), text.replace(" ", "\xa0"):
        assert [spelt(piece) for piece in saved(tmp_path, saving, path.suffix)] == [SONGS[name]]


@pytest.mark.parametrize(
    ("text", "played"),
    [
        ("Autumn Tune\n| C | G |\nwhen the boats", "C G"),
        ("12 Bar Blues\nA7 D7", "A7 D7"),
        ("G   C\nA day goes by and so\nD  Em\nam I", "G C D Em"),
        ("G   C\nA\nD   Em\nday", "G C D Em"),
        ("G   C\nday by day\nD   Em\nAm", "G C D Em"),
        ("G   C\nA\nMorning comes", "G C A"),
        ("A\nMorning comes\nE\nA day goes\nA", "A E A"),
        ("Intro:\nE\nA\nAm\n\nD   G\nday by day", "E A Am D G"),
        ("G   C\nAh ah ah", "G C"),
        ("G   C\nday by day\nGo\nnow\nD\nHis", "G C D"),
        ("G   C\nDo re mi fa sol\nD\nLa la la", "G C D"),
        ("Do   Sol\nLa la la\nFa\nA casa", "C G F"),
        ("C   G\nA DAY GOES BY\nF\nBE A FACE", "C G F"),
        ("C   G\nPlan B\nF\nA-a-a-amen", "C G F"),
        ("C   G\nand she said:\nF\none more time: go", "C G F"),
        ("Am    Dm\nИдёт дорога\nE7\n山の道", "Am Dm E7"),
        ("Key: C\nC  Am  F\nI  vi  IV\nG\nV", "C Am F G"),
        ("C   /B   Am  /G\nwalking down", "C C Am Am7"),
        ("C-G-Am  F...  G!  (D7)\nwords here", "C G Am F G D7"),
        ("C   G   hold\nwords here\nN.C.\nmore words", "C G N"),
        ("C   G  (x2)\nwords here (x2)\nF\nknock three times", "C G C G F"),
        ("[Chorus]\nC   G\nwords\nF\nwords\n(x2)", "C G F C G F"),
        ("| C | G |\n| Morning | comes |", "C G"),
        ("[tab][ch]G[/ch]   [ch]C[/ch]\nwords[/tab]", "G C"),
        ("Chords: G C D\n\nG   C\nwords here", "G C"),
        ("Chords: G C D", "G C D"),
        ("G  C  D\n\nG = 320003\nC: x32010   D: xx0232\nE A D G B E", "G C D"),
        ("G       C       D\n320003  x32010  xx0232\n\nG   C\nwords here", "G C"),
        ("Original key: B\nKey: G\nCapo on 4th fret\nG   C\nwords", "G C"),
        ("**Verse**\nC  G\nwords\n\n-- Chorus --\nF\nwords\n\n(Verse)\n\nChorus x2", "C G F C G F F"),
        ("Riff 1: E5 G5\nRiff 1 x2\nA  D\nwords", "Esus Gsus Esus Gsus Esus Gsus A D"),
        ("[C] [G]", "C G"),
        ("E   B\nwords here\nA\nAs\nwe go", "E B A"),
        ("B   F\nwords here\nEs\nwe go", "Bb F Eb"),
        ("[Chorus]\n\nF   C\nsome words\n\n[Chorus]\n\nF   D\nother words", "F C F D"),
        ("[A] | C | G |\n[Am]words [F]here", "C G Am F"),
        ("| [C]words | % | [G]here |", "C C G"),
        ("[C]a [/] [E]b / [G]c\n[C] / [E]", "C E G C E"),
        ("[D / / / | G / / / |]\n[C]words", "D G C"),
        ("  G\n|E|-x---3--(5)--|\nB|--7b9r7~~--| let ring\n\n| h  hammer-on\n| /  slide up", "G"),
        ("G   C\nTime: it flies\nD\nTo the bridge\nG\nTwice", "G C D G"),
        ("{soc}\n[C]a\n{eoc}\n{comment: Chorus}\n{chorus}", "C C"),
        ("[G] Morning comes\n[C] and goes", "G C"),
        ("[A]Morning comes\n[B]and goes", "A B"),
        ("[A]\n[G]Morning [C]comes\n[B]\n[D]and goes\n[A]", "G C D G C"),
        ("[G]A [C]day\n[D]\n[G]Am I", "G C D G"),
        ("|: [G]Round and [D]round :|", "G D G D"),
        ("[G]Round [C G]and [N.C.]round [x2]", "G C G N G C G N"),
        ("{key: G}\n[1]Round [6m]and [5/7]round", "G Em D"),
        ("[Do]Gira [Lam]la [Sol7]ruota", "C Am G7"),
        ("[H7]Es [e]war [B]einmal", "B7 Em Bb"),
        ("{soc}[C]one [G]two{eoc}\n{soc}\n{eoc}\n{Chorus}", "C G C G C G"),
        ("{soc: A}\n[C]x\n{eoc}\n{soc: B}\n[G]x\n{eoc}\n{chorus: A}\n{chorus}", "C G C G"),
        ("{soc}\n[C]x\n{eoc}\n[G]y\n{c: Repeat chorus x2}\n[F]z", "C G C C F"),
        ("{transpose: 2}\n[C]x\n{transpose: 1}\n[C]x\n{transpose}\n[C]x\n{transpose}\n[C]x", "D Eb D C"),
        ('{start_of_verse cc="D G"}\n[^]one [^]two\n{end_of_verse}', "D G"),
        ("{start_of_verse-ukulele}\n[C]x\n{end_of_verse}\n{start_of_abc}\n[CEG]\n{end_of_abc}\n[G]y", "G"),
        ("{sog}\nC . . . | G . . .\n{eog}", "C G"),
        ("{title: X}\nC    G\nchords above words", "C G"),
    ],
)
def test_lines_are_told_apart(text, played):
    assert spelt(piece_of(text)) == played


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("G   Cxyz   D\nwords", "line 1: cannot read the chord 'Cxyz'"),
        ("G  C\nwords\nA  Gxyz\nwords", "line 3: cannot read the chord 'Gxyz'"),
        ("G  C\nwords\nD77\nwords", "line 3: cannot read the chord 'D77'"),
        ("G  C\nwords\nA m\nwords", "line 3: cannot read the chord 'm'"),
        ("G Morning C comes", "line 1: cannot read the chord 'Morning'"),
        ("G  C\nwords\nLam  Sol7\nwords\nD  Em", "line 3: .*'Lam': it is in do-re-mi"),
        ("[G]Morning [Cxyz]comes", "line 1: cannot read the chord 'Cxyz'"),
        ("[G]Morning\n[Cxyz]comes", "line 2: cannot read the chord 'Cxyz'"),
        ("[G]Morning [C comes", "line 1: a bracket is never closed"),
        ("{G}Morning", "line 1: a chord goes in square brackets"),
        ("[G]x\n{chorus}", "line 2: 'chorus' is to be played again"),
        ("[G]x\n{sot}\n[C]y", "line 2: the tab never ends"),
        ("{sov}\n[^]x\n{eov}", "line 2: .* no chord left"),
        ("Dear diary,\nA fine day.", "has no line of chords"),
    ],
)
def test_a_slip_among_chords_is_not_taken_for_lyrics(text, cause):
    with pytest.raises(InputError, match=cause):
        piece_of(text)


def test_each_song_of_a_songbook_is_a_piece_in_its_own_notation(tmp_path):
    text = "{title: One}\n[H]x [B]y\n{new_song}\n{title: Two}\n[E]x [B]y\n"
    assert [(piece.id, spelt(piece)) for piece in saved(tmp_path, text, ".cho")] == [("One", "B Bb"), ("Two", "E B")]
    with pytest.raises(InputError, match="song 3: line 7: cannot read the chord 'Gx'"):
        saved(tmp_path, text + "{ns}\n[C]x [Gx]y", ".cho")


def test_a_grid_keeps_its_beats():
    piece = piece_of("{time: 4/4}\n{tempo: 60}\n{sog}\n| C . G~A . | F / / / |\n{eog}")
    assert (piece.onsets.tolist(), piece.positions.tolist()) == ([0, 2, 2.5, 4], [0, 2, 2.5, 0])


@pytest.mark.parametrize(
    ("heading", "tonic"), [("Key: A\nCapo 2", 7), ("Key: G\nCapo 2", 7), ("Key: A (capo 2)", 7), ("Key: A", 9)]
)
def test_under_a_capo_the_key_is_that_of_the_written_chords(heading, tonic):
    assert piece_of(f"{heading}\nG  C  D  Em\nwords").key.tonic == tonic


def test_a_transposed_song_has_its_new_key():
    assert piece_of("{key: C}\n{transpose: 2}\n[C]x").key == (2, False)
