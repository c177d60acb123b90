"""The published systems with no corpus, and one input as several streams."""

import json
import math
import shutil

import pytest

from forehear import InputError, Listener, Settings, analyze, hear
from forehear.config.preset import FOLDER
from forehear.config.settings import load_settings
from forehear.io import files
from forehear.io.takes.recorder import Recorder
from forehear.live import plan
from forehear.offline import analyze as offline
from forehear.signals import Control
from forehear.symbols import NAMES
from tests.support.command import invoke
from tests.support.rig import AM, C, F, G, write_midi

BOTH = ("chords", "melody")


@pytest.fixture
def song(tmp_path):
    return write_midi(tmp_path / "song.mid", [C, G, AM, F] * 4, each=1)


def events(messages):
    return [message for message in messages if message.kind == "event"]


def bits(messages, stream=None):
    return [event.surprise for event in events(messages) if stream in (None, event.stream)]


def take_of(song, settings, *controls, memory=None):
    source = next(files.read(song))
    recorder = Recorder(song.parent / "takes", "keys", settings, "midi", None, memory)
    for signal in (*controls, *source.signals):
        recorder.signal(signal)
    recorder.close(source.end)
    return recorder.folder


@pytest.mark.parametrize(("preset", "mode"), [("hedges", "chords"), ("pearce", "melody")])
def test_a_preset_starts_from_nothing_and_keeps_what_it_learns(song, preset, mode):
    settings = load_settings(flags={"preset": preset})
    listener = Listener(settings)
    first = events(offline.hear(next(files.read(song)), listener))
    assert (listener.mode, listener.style) == (mode, preset)
    assert first[0].entropy == pytest.approx(math.log2(len(NAMES[mode])), abs=1e-3)
    assert first[-1].surprise < first[0].surprise / 3
    again = events(offline.hear(next(files.read(song)), Listener(settings, memory=listener.memory())))
    assert again[1].ltm_surprise < first[1].ltm_surprise / 3
    assert bits(analyze(song, settings)) == bits(first), "one stream's learning must not reach another"


def test_a_preset_file_grows_its_long_term_memory_and_is_kept_with_a_take(song, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text('viewpoints = ["Root x ChordType"]\n[ppm]\nmemories = "ltm"')
    settings = Settings(mode="chords", preset=str(own))
    wanted, take = bits(analyze(song, settings)), take_of(song, settings)
    own.unlink()
    assert wanted[-1] < 2 and bits(analyze(take)) == wanted


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--preset", "hedge"], "no such preset or file"),
        (["--preset", "default", "--mode", "chords"], "forehear train"),
        (["--preset", "idyot"], "idyot: the IDyOT presets are for evaluate"),
        (["--preset", "pearce", "--mode", "chords"], "is for melody"),
        (["--preset", "hedges", "--style", "jazz"], "give preset or style, not both"),
        (["--style", "speech", "--mode", "chords", "--mode", "melody"], "speech: is for speech, and the modes are"),
    ],
)
def test_what_cannot_work_is_one_clear_error(song, flags, cause):
    with pytest.raises(InputError, match=cause):
        invoke("analyze", song, *flags)


def test_a_flag_outranks_its_rival_in_a_file(tmp_path):
    (config := tmp_path / "set.toml").write_text('style = "jazz"\nmodes = ["chords", "melody"]')
    settings = load_settings(config, {"preset": "hedges", "mode": "chords", "style": None})
    assert (settings.style, settings.preset, settings.modes, settings.mode) == (None, "hedges", (), "chords")


def test_two_modes_give_the_two_streams_that_each_gives_alone(song, tmp_path):
    out = tmp_path / "out.jsonl"
    invoke("analyze", song, "--mode", "chords", "--mode", "melody", "--style", "jazz", "-o", out)
    records = [record for record in map(json.loads, out.read_text().splitlines()) if record["kind"] == "event"]
    for mode, style in zip(BOTH, ("jazz", None), strict=True):
        heard = [record["surprise"] for record in records if record["stream"] == f"song-{mode}"]
        assert heard == pytest.approx(bits(analyze(song, Settings(mode=mode, style=style))), abs=1e-4)


def test_a_lead_sheet_gives_its_chords_and_its_tune(tmp_path):
    (sheet := tmp_path / "tune.ls").write_text("Cmaj7 | F/G |\nc4 d4 f#2 g1")
    heard = [(event.stream, event.symbol) for event in events(analyze(sheet, Settings(modes=BOTH)))]
    assert heard[1:3] == [("tune-chords", "G:special"), ("tune-melody", "C4")]
    assert hear(sheet, Settings(modes=BOTH), mode="melody").name == "tune"


def test_a_bad_file_is_reported_once(tmp_path, caplog):
    invoke("analyze", tmp_path / "gone.mid", "--mode", "chords", "--mode", "melody", "-o", tmp_path / "a.csv", status=2)
    assert caplog.text.count("gone.mid") == 1


def test_a_take_leaves_its_styles_and_memory_behind_for_another_mode_or_a_preset(song):
    settings = Settings(mode="chords", style="jazz", styles=("pop",))
    take = take_of(song, settings, Control(0, "style", "pop"), memory=Listener().memory())
    heard = list(analyze(take, Settings(modes=BOTH, stream="a")))
    assert bits(heard, "a-chords") == bits(analyze(take))
    assert bits(heard, "a-melody") == bits(analyze(song, Settings(mode="melody")))
    assert bits(analyze(take, Settings(preset="hedges"))) == bits(analyze(song, Settings(preset="hedges")))


def test_the_streams_of_an_ensemble_may_differ_in_modes_and_presets(tmp_path):
    own = str(shutil.copy(FOLDER / "pearce.toml", tmp_path))
    streams = [{"name": "piano"}, {"name": "flute", "mode": "melody", "preset": own}]
    parts = plan.parts(Settings(modes=BOTH, style="jazz", streams=streams, live={"memory": "my.memory"}))
    assert [
        (part.name(""), part.settings.style, part.settings.preset, part.settings.live.memory.stem) for part in parts
    ] == [
        ("piano-chords", "jazz", None, "my-piano-chords"),
        ("piano-melody", None, None, "my-piano-melody"),
        ("flute", None, own, "my-flute"),
    ]
    with pytest.raises(InputError, match="symbols are of one mode"):
        plan.parts(Settings(modes=BOTH, live={"input": "symbols"}))
