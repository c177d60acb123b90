"""German, do-re-mi, Roman and Nashville chords, in charts and in tables."""

import pytest

from forehear.errors import InputError
from tests.support.charts import piece_of, saved, spelt

READ = [
    ("", "Hm Fis7 B Es", "Bm Gb7 Bb Eb"),
    ("", "As Asus4 Assus4 Esus Des Ges Cism Dis7", "Ab Asus Absus Esus Db Gb Dbm Eb7"),
    ("", "C G/H a d7 fis B7 b", "C G Am Dm7 Gbm Bb7 Bbm"),
    ("", "F B C/E D/Fis", "F Bb C D"),
    ("", "Bes B Fis", "Bb B Gb"),
    ("", "H7 Bb F#m", "B7 Bb Gbm"),
    ("", "C-Dur a-Moll H7", "C Am B7"),
    ("", "C a F G", "C Am F G"),
    ("", "E B C#m", "E B Dbm"),
    ("", "C Do Em Fadd9 Faug", "C Ddim Em F Faug"),
    ("", "Do Lam Rem Sol7", "C Am Dm G7"),
    ("", "Do7 Fa Dom Sib Fa#m7b5 Mi7/Sol# Ré Fá", "C7 F Cm Bb Gbm7b5 E7 D F"),
    ("", "DO la re7 SOL", "C Am Dm7 G"),
    ("", "do lam fa sol", "C Am F G"),
    ("", "Do7+ La- Re-7", "C Am Dm7"),
    ("Do", "Do Do7", "C C7"),
    ("C", "I vi ii7 V7", "C Am Dm7 G7"),
    ("C", "IIm7 V7b9 Imaj7 I6 ♭VII7 #iv° viiø7", "Dm7 G7 C C6 Bb7 Gbdim Bm7b5"),
    ("C", "I6 ii65 I64 V43 V7/IV vii°7/V V/vi", "C Dm7 C G7 C7 Gbdim E"),
    ("C", "I/3 I/V V/VII IV/5", "C C G Gspecial"),
    ("Am", "i iv VI III VII V7 viio7 iiø7", "Am Dm F C G E7 Abdim Bm7b5"),
    ("A minor", "i bVI bIII bVII IV", "Am F C G D"),
    ("A", "i VI VII", "Am F G"),
    ("G", "1 4 5 6m 2- 57 b7 7b 1/3 5/7 4maj7 5sus", "G C D Em Am D7 F F G D C Dsus"),
    ("Em", "1m 4m 5/7 6 7", "Em Am B C D"),
    ("Em", "6m 4 1 5", "Em C G D"),
    ("Sol", "I IV", "G C"),
    ("h-Moll", "i V", "Bm Gb"),
]
REFUSED = [
    ("", "Do Do7", "may be C in do-re-mi or D diminished"),
    ("", "Do Lam Sol7 C", "'C': it is in letters"),
    ("", "DO LAM SOL", "'LAM' may be minor or major"),
    ("", "H Bb B", "may be German for B flat"),
    ("", "F B d", "may be German for B flat"),
    ("", "Am d G", "write D for major or Dm for minor"),
    ("", "I IV V", "name the key"),
    ("", "1 4 5", "name the key"),
    ("C", "I IV6 V", "may be an inversion"),
    ("C", "I IV/V", "may be an applied chord"),
    ("Am", "1 4 5", "the key is minor and its first degree is major"),
]
LAYOUTS = {
    "bars": (".txt", lambda key, chords: f"Key: {key}\n| {' | '.join(chords)} |"),
    "tight bars": (".txt", lambda key, chords: f"Key: {key}\n|{'|'.join(chords)}|"),
    "line": (".txt", lambda key, chords: f"Key: {key}\n{' '.join(chords)}"),
    "lyrics": (".txt", lambda key, chords: f"Key: {key}\n{'   '.join(chords)}\nsome words to sing"),
    "chordpro": (".cho", lambda key, chords: f"{{key: {key}}}\n" + "".join(f"[{chord}]word " for chord in chords)),
    "csv": (".csv", lambda key, chords: "key,chord\n" + "".join(f"{key},{chord}\n" for chord in chords)),
    "titled csv": (".csv", lambda key, chords: f"Key: {key};\nchord;beats\n" + "".join(f"{c};4\n" for c in chords)),
    "lab": (
        ".lab",
        lambda key, chords: f"# key: {key}\n" + "".join(f"{n} {n + 1} {c}\n" for n, c in enumerate(chords)),
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_file_is_read_in_the_notation_that_its_chords_show(tmp_path, layout):
    suffix, write = LAYOUTS[layout]
    read = [spelt(saved(tmp_path, write(key, chords.split()), suffix)[0]) for key, chords, _ in READ]
    assert read == [played for _, _, played in READ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_could_be_two_chords_is_refused_with_its_line(tmp_path, layout):
    suffix, write = LAYOUTS[layout]
    for key, chords, cause in REFUSED:
        with pytest.raises(InputError, match=rf"line \d: .*{cause}"):
            saved(tmp_path, write(key, chords.split()), suffix)


@pytest.mark.parametrize(
    ("text", "played"),
    [
        ("Key: C\n[A]\n| I | V |\nKey: D\n| I |\n[B]\n| IV |", "C G D G"),
        ("Key: C\n[Chorus]\n| I | V |\n\nKey: D\n[Chorus]", "C G D A"),
        ("1 4 5 1\nKey: D", "D G A D"),
        ("Key: C\n1-6m-4-5\n2-5-1", "C Am F G D G C"),
        ("Key: C\nI-vi-IV-V", "C Am F G"),
        ("Key: C\nI - V - vi - IV x2", "C G Am F C G Am F"),
        ("Key: C\n3/4\n|: 1 |1. 5/4 :|2. 4 |", "C G7 C F"),
        ("Key: C\nA\n| 1 | 4 |\nB\n| 5 |", "C F G"),
        ("Key: C\nV: 1 4\nC: 5 1\nVerse 2\n6m", "C F G C Am"),
        ("Key: C\n1 2 3 4", "C D E F"),
        ("Key: C\n1\n4\n5", "C F G"),
        ("Key: C\n#4dim 5", "Gbdim G"),
    ],
)
def test_degrees_in_a_chart(text, played):
    assert spelt(piece_of(text)) == played


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("Key: B\n| B | Es |", (10, False)),
        ("Key: B\n| B | E |", (11, False)),
        ("Key: H\n| E | B |", (11, False)),
        ("Tonart: fis-Moll\n| fis | D |", (6, True)),
        ("Key: La menor\n| Lam | Mi |", (9, True)),
    ],
)
def test_keys_in_other_languages(text, key):
    assert piece_of(text).key == key


def test_a_table_takes_its_roots_and_basses_in_german_too(tmp_path):
    assert spelt(saved(tmp_path, "root,type,bass\nH,min,\nC,maj,B\n", ".csv")[0]) == "Bm C7"
    assert spelt(saved(tmp_path, "key,chord\nhouse,B\n", ".csv")[0]) == "B"
    assert spelt(saved(tmp_path, "0,Hm\n2,B\n", ".csv")[0]) == "Bm Bb"
