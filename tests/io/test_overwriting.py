"""What every command that writes may replace, and what it may not."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mido
import numpy as np
import pytest
import soundfile

import forehear
from forehear import InputError, Settings
from forehear.io import files
from forehear.io.results import products
from forehear.io.results.overwriting import is_earlier, protect
from forehear.io.store import drafts
from forehear.io.takes.recorder import Recorder
from forehear.signals import Audio, Midi
from tests.conftest import RELEASED
from tests.support import sounds
from tests.support.command import invoke

CHART = "| C | Am | Dm7 | G7 |\n" * 4
THEIRS = {
    "song.txt": b"| C | F |\n",
    "notes": b"ring the tuner\n",
    "set.toml": b'viewpoints = ["Root"]\n',
    "chords.csv": b"start,chord\r\n0,C\r\n",
    "tunes.jsonl": b'{"id":"a","root":[0],"type":["maj"]}\n',
    "gig.jsonl": b'{"v":1,"kind":"mark","stream":"s","t":0,"t_known":0,"what":"gap","run":"1f"}\n',
    "playlist.html": b"<!doctype html><a href='irealb://x'>x</a>",
    "poster.svg": b'<svg xmlns="http://www.w3.org/2000/svg"></svg>',
    "band.memory": (RELEASED / "chords.memory").read_bytes(),
    "mine.TextGrid": (RELEASED / "takes/audio/audio.TextGrid").read_bytes(),
    "played.mid": (RELEASED / "input/probe.mid").read_bytes(),
    "played.flac": (RELEASED / "input/probe.flac").read_bytes(),
}
# Each way of writing a file: the command up to the file's name, a name for the result, and a user's file like it.
WRITERS = {
    "table": ("analyze chart.txt -o", "out.txt", "song.txt"),
    "csv": ("analyze chart.txt --format csv -o", "out.csv", "chords.csv"),
    "jsonl": ("analyze chart.txt --format jsonl -o", "out.jsonl", "tunes.jsonl"),
    "textgrid": ("analyze chart.txt --format textgrid -o", "out.TextGrid", "mine.TextGrid"),
    "export": ("analyze chart.txt --format midi -o", "export.mid", "played.mid"),
    "report": ("report chart.txt -o", "out.html", "playlist.html"),
    "midi digest": ("digest chart.txt --seconds 8 -o", "digest.mid", "played.mid"),
    "sound digest": ("digest piano.wav --mode chords --seconds 4 -o", "out.flac", "played.flac"),
    "weights": ("digest chart.txt --seconds 8 --mark 0-8 --save-weights", "out.weights", "band.memory"),
    "transcribe": ("transcribe piano.wav -o", "notes.mid", "played.mid"),
    "select": ("select chart.txt song.txt --folds 2 --viewpoints Root,ChordType -o", "out.toml", "set.toml"),
    "train": ("train chart.txt -o", "out.style", "band.memory"),
    "calibrate": ("calibrate talk.wav -o", "out.speaker", "notes"),
    "discover": ("discover talk.wav --clusters 2 -o", "out.svg", "poster.svg"),
}
PRODUCTS = [value for value in vars(products).values() if isinstance(value, products.Product)]


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in (THEIRS | {"chart.txt": CHART.encode()}).items():
        Path(name).write_bytes(content)
    soundfile.write("piano.wav", sounds.piano(sounds.chords(sounds.CADENCE)), 16_000)
    samples, rate = soundfile.read("played.flac")
    soundfile.write("talk.wav", np.tile(np.r_[samples, np.zeros(rate // 2)], 9), rate)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_command_replaces_its_own_result_and_anything_else_only_by_force(writer):
    command, own, alike = WRITERS[writer]
    before = contents()
    for name in THEIRS:
        with pytest.raises(InputError, match=name):
            invoke(*command.split(), name)
    invoke(*command.split(), os.devnull)
    assert contents() == before
    for _ in range(2):
        invoke(*command.split(), own)
    assert contents().keys() - before.keys() == {Path(own)}
    assert sum(is_earlier(Path(own), product) for product in PRODUCTS) <= 1  # no other command takes it for its own
    invoke(*command.split(), alike, "--force")
    assert Path(alike).read_bytes() != THEIRS[alike]


@pytest.mark.parametrize("writer", WRITERS)
def test_not_even_force_replaces_settings_or_what_they_name(writer):
    command, own, _ = WRITERS[writer]
    Path(own).write_text("")
    with pytest.raises(InputError, match="one of the files to read"):
        invoke(*command.split(), own, "--force", "--config", own)
    shutil.copyfile(RELEASED / "own.labeller", own)
    Path("show.toml").write_text(f'chords.labeller = "{own}"')
    with pytest.raises(InputError, match="one of the files to read"):
        invoke(*command.split(), own, "--force", "--config", "show.toml")


@pytest.mark.parametrize(
    "command",
    [
        "analyze chart.txt -o chart.txt",
        "analyze chart.txt -o link",
        "analyze . -o song.txt",
        "analyze chart.txt --style style -o style",
        "analyze talk.wav --words mine.TextGrid -o mine.TextGrid",
        "digest played.mid -o played.mid",
        "digest chart.txt --marks marks --save-weights marks",
        "select chart.txt --preset set.toml -o set.toml",
        "train . -o song.txt",
        "report playlist.html -o playlist.html",
    ],
)
def test_not_even_force_replaces_an_input(command):
    os.link("chart.txt", "link")
    Path("marks").write_text("0-8")
    shutil.copyfile(RELEASED / "mixer.style", "style")
    before = contents()
    with pytest.raises(InputError, match="one of the files to read"):
        invoke(*command.split(), "--force")
    assert contents() == before


def test_a_model_that_the_settings_name_may_be_made_again():
    invoke("calibrate", "talk.wav", "-o", "anna.speaker")
    Path("show.toml").write_text('speech.speaker = "anna.speaker"')
    first = Path("anna.speaker").read_bytes()
    invoke("calibrate", "talk.wav", "played.flac", "-o", "anna.speaker", "--config", "show.toml")
    assert Path("anna.speaker").read_bytes() != first


@pytest.mark.parametrize("name", ["a.wav", "a.musicxml", "a.style", "a.toml", "a.html", "a.xlsx", "a.pdf", "a.json"])
def test_a_table_never_takes_the_name_of_another_format(name):
    with pytest.raises(InputError, match="cannot go under"):
        invoke("analyze", "chart.txt", "-o", name, "--force")
    with pytest.raises(InputError, match="cannot go under"):
        invoke("analyze", "chart.txt", "-o", "a.mid", "--format", "table")
    assert not list(Path().glob("a.*"))


@pytest.mark.parametrize(
    ("writer", "old", "new"),
    [("textgrid", b"A:min", b"A:maj"), ("select", b'"C"', b'"D"'), ("csv", b"\r\n", b",my notes\r\n")],
)
def test_a_result_that_was_corrected_is_the_users_own(writer, old, new):
    command, own, _ = WRITERS[writer]
    invoke(*command.split(), own)
    Path(own).write_bytes(Path(own).read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match="give --force"):
        invoke(*command.split(), own)


def test_a_result_inside_the_folder_that_is_analyzed_is_not_heard_the_next_time():
    Path("set").mkdir()
    shutil.copyfile("chart.txt", "set/chart.txt")
    invoke("analyze", "set", "-o", "set/all.csv")
    first = contents()
    invoke("analyze", "set", "-o", "set/all.csv")
    assert contents() == first


def test_python_keeps_to_the_same_rule():
    result = forehear.hear("chart.txt")
    found, taste = forehear.digest(result, 8), forehear.learn_digest([(result, [(0, 8)])])
    for name, save in {
        "played.mid": found.save,
        "band.memory": taste.save,
        "playlist.html": lambda out, **force: forehear.report(result, out=out, **force),
    }.items():
        with pytest.raises(InputError, match="will not be replaced"):
            save(name)
        assert Path(name).read_bytes() == THEIRS[name]
        save(name, force=True)
        save(name)


@pytest.mark.parametrize("name", ["take.json", "input.jsonl", "messages.jsonl", "audio.wav", "copy1-mixer.style"])
def test_the_files_of_a_take_are_never_replaced(name):
    take = Path(shutil.copytree(RELEASED / "takes/midi", "take"))
    product = products.JSONL._replace(suffixes=(Path(name).suffix,))
    with pytest.raises(InputError, match="part of a take"):
        protect(take / name, product, force=True)


def test_a_take_is_written_as_the_midi_that_was_played():
    signals = [Midi(0.5, b"\xc0\x05"), Midi(1, b"\x90\x3c\x50"), Midi(1.25, b"\xb0\x40\x7f"), Midi(2, b"\x80\x3c\x10")]
    for name in ("a", "b"):
        recorder = Recorder(Path("takes"), name, Settings(mode="chords"), "midi", None, None)
        for signal in [*signals, Midi(2.5, b"\xf8"), Midi(3, b"\x91\x40\x22")]:
            recorder.signal(signal)
        recorder.close(3)
    invoke("analyze", recorder.folder, "-o", "out.mid")
    *played, last, first_off, second_off = next(files.read("out.mid")).signals
    assert played == signals and last == Midi(3, b"\x91\x40\x22")
    assert {first_off.data, second_off.data} == {b"\x81\x40\x40", b"\xb0\x40\x00"}
    for _ in range(2):
        invoke("analyze", "takes", "--format", "midi", "-o", "midi")
    assert [path.read_bytes() for path in Path("midi").iterdir()] == [Path("out.mid").read_bytes()] * 2
    with pytest.raises(InputError, match="name a folder"):
        invoke("analyze", "takes", "-o", "both.mid")


def test_takes_of_symbols_and_of_sound_become_midi_too(caplog):
    invoke("analyze", RELEASED / "takes/symbols", "-o", "chords.mid")
    names = [
        [m.root for m in forehear.analyze(path) if m.kind == "event"]
        for path in (RELEASED / "takes/symbols", "chords.mid")
    ]
    assert names[0] == names[1] and len(names[0]) == 3
    recorder = Recorder(Path("takes"), "a", Settings(mode="chords"), "audio", 16_000, None)
    recorder.signal(Audio(0, sounds.piano(sounds.chords(sounds.CADENCE)), 16_000))
    recorder.close(6.1)
    invoke("analyze", recorder.folder, "-o", "notes.mid", status=2)
    assert "forehear transcribe" in caplog.text and not Path("notes.mid").exists()
    invoke("transcribe", recorder.folder, "-o", "notes.mid")
    assert sum(message.type == "note_on" for message in mido.MidiFile("notes.mid")) >= 16


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_kill_leaves_the_old_file_and_no_draft(platform):
    script = f"""
import os, pathlib, sys
from forehear.io.store.drafts import replacing
sys.platform = {platform!r}
with replacing(pathlib.Path("song.txt")) as file:
    file.write(bytes(100_000))
    file.flush()
    os._exit(9)
"""
    before = contents()
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert contents() == before


@pytest.mark.parametrize("platform", [sys.platform, "darwin"])
def test_a_write_clears_an_old_draft_and_keeps_links_and_permissions(platform, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    target, before = Path("song.txt").resolve(), contents()
    target.chmod(0o600)
    drafts._draft(target).write_text("cut short")
    (link := Path("link")).symlink_to(target)
    with drafts.replacing(link) as file:
        file.write(b"new")
    assert contents() == before | {Path("song.txt"): b"new", link: b"new"}
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
