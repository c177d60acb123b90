import csv
import json
import subprocess

import numpy as np
import pytest
import soundfile

from forehear.io import files
from forehear.offline.corpus import read_pieces
from scripts.data.prepare.__main__ import SOURCES, main
from tests.rebuilding.songs import CHORDS, HITS, HYMNS, LIEDER, POP, SOLOS, TAKES, TUNES, Song, slowing
from tests.support.espeak import SENTENCES


def lines(path):
    return {piece["id"]: piece for piece in map(json.loads, path.read_text().splitlines())}


def spoken(folder):
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


def timed(folder, name):
    """The times at which keys are struck, and the labels."""
    signals = next(files.read(folder / f"{name}.mid")).signals
    strikes = sorted({signal.t for signal in signals if signal.data[0] >> 4 == 9 and signal.data[2]})
    return np.array(strikes), json.loads((folder / f"{name}.json").read_text())


def roots(chords):
    return [CHORDS[chord][0] for chord in chords]


def test_only_the_training_share_is_written(train):
    """Nor are a second copy of a hit, a song by the Beatles, a faulty chart, a hymn in copyright, or a drum fill."""
    for file, prefix, names in (
        ("chords/billboard", "band-", HITS),
        ("chords/jazz_irb", "", TUNES),
        ("chords/pop909cl", "", POP),
        ("melodies/lieder", "", LIEDER),
        ("melodies/open_hymnal", "hymn-", HYMNS),
        ("melodies/weimar_jazz", "wjd-", SOLOS),
    ):
        assert {piece.id for piece in read_pieces([train / f"{file}.jsonl"])} == {prefix + name for name in names[:5]}
    for name, names in {"pop909": POP, "lieder": LIEDER, "weimar": SOLOS, "groove": TAKES}.items():
        items = json.loads((train / "timed" / name / "index.json").read_text())["items"]
        assert {item["id"] for item in items} == set(names[:5])


def test_billboard_takes_repeats_and_marks_sections(train):
    hit, chords = lines(train / "chords/billboard.jsonl")[f"band-{HITS[0]}"], Song(HITS[0]).chords
    assert (hit["symbol"], hit["root"]) == (chords + chords[12:], roots(chords + chords[12:]))
    assert np.flatnonzero(hit["section_start"]).tolist() == [0, 8]
    assert (set(hit["pos"]), set(hit["bar"]), set(hit["tonic"])) == ({0}, {8}, {0})


def test_an_ending_is_no_section_of_a_jazz_tune(train):
    tunes, chords = lines(train / "chords/jazz_irb.jsonl"), Song(TUNES[0]).chords
    assert tunes[TUNES[0]]["root"] == roots(chords[:8] + chords)
    assert np.flatnonzero(tunes[TUNES[0]]["section_start"]).tolist() == [0, 8, 16]
    assert [name for name, tune in tunes.items() if tune["in_realbook"]] == [TUNES[1]]


def test_pop909_s_chord_track_becomes_labels(train):
    name, song = POP[0], Song(POP[0])
    assert lines(train / "chords/pop909cl.jsonl")[name]["symbol"] == song.chords
    with (train / f"harmony/pop909cl/{name}.tsv").open() as file:
        rows = [(float(row["start_s"]), row["label"], row["key"]) for row in csv.DictReader(file, delimiter="\t")]
    assert rows == [(2 * bar, chord, "C:maj") for bar, chord in enumerate(song.chords)]
    signals = next(files.read(train / f"harmony/pop909cl/{name}.mid")).signals
    assert sum(signal.data[0] == 0x90 and signal.data[2] > 0 for signal in signals) == len(song.notes + song.harmony)


@pytest.mark.parametrize(
    ("file", "prefix", "names", "first", "phrases"),
    [
        ("lieder", "", LIEDER, 0, 4),
        ("open_hymnal", "hymn-", HYMNS, 0, 4),
        ("weimar_jazz", "wjd-", SOLOS, 0, 4),
        ("pop909", "pop909-", POP, 192, 2),
    ],
)
def test_melodies_keep_their_notes_and_phrases(train, file, prefix, names, first, phrases):
    name = names[0]
    tune, song = lines(train / f"melodies/{file}.jsonl")[prefix + name], Song(name)
    assert tune["pitch"] == song.pitches
    assert tune["onset"] == [first + 24 * start for start, _, _ in song.notes]
    assert (tune["key_pc"], tune["mode"], tune["bar"]) == (0, "major", 96)
    assert sum(tune["phrase_start"]) == phrases and (np.array(song.phrase_starts) >= tune["phrase_start"]).all()


@pytest.mark.parametrize(
    ("name", "names", "beat"), [("pop909", POP, 0.5), ("lieder", LIEDER, 1), ("weimar", SOLOS, 0.5)]
)
def test_chords_and_bars_are_timed_as_the_notes_are(train, name, names, beat):
    piece = names[0]
    (strikes, labels), song = timed(train / "timed" / name, piece), Song(piece)
    assert strikes == pytest.approx([1 + beat * start for start, _, _ in song.notes])
    bars = [1 + 4 * beat * bar for bar in range(16)]
    assert labels["downbeats"][:16] == bars
    assert [(start, chord) for start, _, chord in labels["chords"]] == list(zip(bars, song.chords, strict=True))
    assert ([row[2:] for row in labels["metre"]], [row[2] for row in labels["keys"]]) == ([["4/4", 4]], ["C:maj"])


def test_the_beats_follow_a_drummer_and_a_pianist(train):
    strikes, labels = timed(train / "timed/groove", TAKES[0])
    assert strikes[0] >= 0.5 and labels["beats"] == pytest.approx(strikes[::2], abs=0.002)
    strikes, labels = timed(train / "timed/vienna4x22", "Chopin_op38_p01")
    assert labels["downbeats"] == pytest.approx(slowing(np.arange(0, 64, 4)) / 2, abs=0.002)
    assert strikes[0] == labels["beats"][0]
    assert [path.name for path in (train / "performances/vienna4x22").iterdir()] == ["Chopin_op38_p01.mid"]


def test_german_syllables_are_gathered_into_words(train):
    entries = spoken(train / "speech/emodb-de")
    assert set(entries) == {"03a02Fa", "13a02Nb"}
    words, syllables = (entries["03a02Fa"][tier] for tier in ("words", "syllables"))
    assert [word["text"] for word in words if word["accent"]] == ["mittwoch", "abgeben"]
    assert [one["word"] for one in syllables] == [0, 1, 2, 3, 4, 4, 5, 5, 5]
    assert syllables[1]["nucleus"] == pytest.approx([syllables[1]["start"] + 0.04, syllables[1]["end"] - 0.04])


def test_english_readings_get_punctuation_and_times(train):
    entries = spoken(train / "speech/open-en")
    assert set(entries) == {"libri-12-34-0000", "excerpts-HS-01", "cv-en-0"}
    assert entries["cv-en-0"]["speaker"] == "cv-en-000"
    entry, (samples, rate) = entries["libri-12-34-0000"], soundfile.read(train / "speech/open-en/libri-12-34-0000.ogg")
    assert (entry["text"], entry["words"][0]["cwt"]) == (SENTENCES[0], [1, 0, 0.9, 0.1])
    pause = 0.5 + samples[rate // 2 :][: 2 * rate].reshape(20, -1).std(axis=1).argmin() / 10
    assert entry["words"][3]["start"] < pause < entry["words"][4]["start"] < pause + 0.4
    assert [phone["text"] for phone in entry["phones"][-3:]] == ["L", "IY", "V"]


def test_the_small_sets_of_speech(train):
    (aligned,) = spoken(train / "speech/aligned-read-en").values()
    assert [(phone["text"], phone["vowel"]) for phone in aligned["phones"]] == [("n", 0), ("ow", 1)]
    assert [entry["speaker"] for entry in spoken(train / "speech/unlabelled-read-en").values()] == ["56"]
    assert set(spoken(train / "speech/unlabelled-read-de")) == {"sample01-gt"}


def test_a_missing_or_moved_checkout_is_told_with_its_cure(tmp_path, program):
    ((repository, commit),), arguments = SOURCES["hymnal"].items(), [str(tmp_path), str(tmp_path), "hymnal"]
    with pytest.raises(SystemExit, match=f"git clone https://github.com/{repository} .*\n.* checkout {commit}"):
        main(arguments)
    (tmp_path / "openhymnal").mkdir()
    subprocess.run([program("git"), "init", "-q", tmp_path / "openhymnal"], check=True)
    with pytest.raises(SystemExit, match=f"first:\ngit -C .* checkout {commit}"):
        main(arguments)


def test_an_empty_checkout_writes_no_corpus(tmp_path):
    (tmp_path / "The-McGill-Billboard-Project").mkdir()
    with pytest.raises(SystemExit, match="billboard: the checkout holds nothing"):
        main([str(tmp_path), str(tmp_path), "billboard"])
    assert not (tmp_path / "train").exists()
