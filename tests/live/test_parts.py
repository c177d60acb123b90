"""The parts of the live service that need no server."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from forehear.config.live import MqttSettings, Pedal
from forehear.config.settings import Settings, load_settings
from forehear.errors import InputError
from forehear.io import takes
from forehear.io.devices.clock import now
from forehear.io.takes import recorder
from forehear.io.takes.recorder import Recorder
from forehear.live import plan
from forehear.live.inputs import controls
from forehear.live.inputs.audio_feed import SampleClock, Watcher
from forehear.live.inputs.feeds import Inbox
from forehear.live.outputs.lines import HEADING, Board
from forehear.live.outputs.sink import CAPACITY, Sink
from forehear.signals import Audio, Bar, Chord, Control, Key, Midi, Note, Release, Sound, Written
from tests.support.records import colour, event, guess, labels, status

values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text() | st.binary(), st.lists, max_leaves=4
)


class Kept(Sink):
    name = "kept"

    def __init__(self):
        super().__init__(Settings(live={"stale_after": 100}))
        self.sent = []

    async def send(self, record):
        self.sent.append(record["seq"])


def test_a_sink_drops_the_stale_and_the_excess_and_counts_them():
    async def run(count):
        sink = Kept()
        sink.put({"kind": "event", "seq": -1}, now() - 101)
        sink.put({"kind": "status"}, now() - 101)
        for seq in range(count):
            sink.put({"kind": "event", "seq": seq})
        task = asyncio.create_task(sink.run())
        await sink.flush()
        task.cancel()
        return sink.sent, sink.dropped

    assert asyncio.run(run(3)) == ([0, 1, 2], 1)
    assert asyncio.run(run(CAPACITY + 5)) == (list(range(5, CAPACITY + 5)), 6)


def test_an_inbox_reports_a_loss_in_its_place():
    async def run():
        got = []
        inbox = Inbox(got.append, 4, got.append)
        for letter in "abcdefg":
            inbox.put(letter)
        await asyncio.sleep(0)
        inbox.put("h")
        await asyncio.sleep(0)
        return got

    assert asyncio.run(run()) == [*"abcd", 3, "h"]


def losses(stamps, flagged=()):
    """For blocks of 10 ms that arrive at these times: the seconds found lost, and the clock."""
    clock = SampleClock(1000)
    return sum(clock.place(stamp, 10, n in flagged) for n, stamp in enumerate(stamps)) / 1000, clock


def test_the_sample_clock_tells_loss_from_jitter_drift_and_backlog():
    steady = np.arange(1, 2001) / 100
    jittery = np.maximum.accumulate(steady + np.random.default_rng(0).exponential(0.02, len(steady)))
    assert losses(jittery)[0] == 0
    lost, clock = losses(np.arange(1, 360_001) / 100 * 1.0002)
    assert lost == 0 and clock.origin == pytest.approx(0.72, abs=0.01)
    backlog = np.where(steady < 3, steady, np.maximum(steady, 10 + (steady - 3) / 5))
    assert losses(backlog)[0] == 0
    hole = np.where(steady < 3, steady, steady + 2.5)
    assert losses(hole)[0] == pytest.approx(2.5, abs=0.002)
    assert losses(hole[:300], flagged=[299])[0] == pytest.approx(2.5, abs=0.002)


def test_sound_with_nothing_in_it_suggests_the_other_modes():
    said = {}
    stream = SimpleNamespace(listener=SimpleNamespace(now=0.0, mode="speech"), events=0, complain=said.__setitem__)
    watcher = Watcher(stream)
    for _ in range(11):
        assert not said.get("sound")
        watcher.hear(np.full(8, 0.1, np.float32), 1.0)
    assert said["sound"].endswith("--mode melody or --mode chords")
    stream.events = 1
    for _ in range(60):  # a rest in a quiet room
        watcher.hear(np.full(8, 1e-5, np.float32), 1.0)
        assert not said["sound"]


@given(st.lists(values | st.sampled_from(["learn", "style", "metre", "marker", "a"]), max_size=3), st.binary())
def test_any_control_or_symbol_is_understood_or_refused(given_values, payload):
    for attempt in (
        lambda: controls.request(given_values, ["a"]),
        lambda: controls.request(controls.words(payload, "action", "value"), ["a"]),
    ):
        try:
            action, value = attempt()
        except InputError:
            continue
        assert action in ("piece", "learn", "style", "metre", "downbeat", "tap", "imagine", "marker")
        assert action != "style" or value in ("a", None)
    for mode in ("chords", "melody", "speech"):
        try:
            event = controls.symbol(given_values, mode, 0.0)
        except InputError:
            continue
        assert event is None or event.symbol >= 0


def test_a_pedal_asks_once_as_it_goes_down():
    pedals = controls.Pedals([Pedal(cc=67, channel=2, action="learn", value=False)], [])
    asked = [pedals.take(bytes([0xB1, 67, value])) for value in (10, 64, 127, 0, 127)]
    assert [list(one) for one in asked] == [[], [("learn", False)], [], [], [("learn", False)]]
    assert pedals.take(bytes([0xB0, 67, 127])) is None
    with pytest.raises(InputError, match="named at start"):
        controls.Pedals([Pedal(note=21, action="style", value="elsewhere.style")], ["chords"])


@given(
    st.sampled_from(["event", "labels", "mark", "status"]),
    st.dictionaries(st.sampled_from(["t", "seq", "state", "what", "text", "level", "accent", "tonal_centre"]), values),
)
def test_no_record_can_break_the_terminal(kind, fields):
    board = Board()
    board.add({"kind": kind, "stream": "\x1b[2J", **fields})
    lines = board.done() + board.foot()
    assert all(text.isprintable() for line in lines for text, _ in line)


def test_the_terminal_brackets_a_held_chord_and_keeps_its_columns():
    board = Board()
    for seq, held in enumerate((False, True)):
        board.add(event(seq, "Db:halfdim", held=held))
    struck, repeated = ("".join(text for text, _ in line) for line in board.done(waiting_too=True))
    assert "(C#m7b5)" in repeated and "(" not in struck
    assert struck.index("█") == repeated.index("█") == HEADING.index("surprise")


def texts(lines):
    return [" ".join("".join(text for text, _ in line).split()) for line in lines]


def test_the_terminal_shows_names_and_follows_colours_and_guesses():
    board = Board()
    for record in status(), event(0, "Gb:min", name="F#m", numeral="i", key="F#:min"), colour(0, "F#m9"), guess(0.6):
        board.add(record)
    waiting, guessed = texts(board.foot())[:2]
    assert waiting.startswith("0.0 F#m9 i ") and waiting.endswith("G7 50% key F# minor") and guessed == "0.6 Am7?"
    for record in guess(0.7, "Gb:min"), labels(0, accent=True, tonal_centre=1), colour(0, "F#m/A"), status():
        board.add(record)
    assert texts(board.done()) == [f"{waiting}, accent, in C#", "0.5 F#m/A"]
    _, state = texts(board.foot())
    assert "F# minor" in state


def test_the_terminal_tells_the_modes_of_a_long_named_input_apart():
    board, streams = Board(), ["Roland-Digital-Piano-chords", "Roland-Digital-Piano-melody"]
    for record in *(status(stream=name) for name in streams), *(event(0) | {"stream": name} for name in streams):
        board.add(record)
    assert [line.split()[0] for line in texts(board.foot())[:2]] == ["Roland-~o-chords", "Roland-~o-melody"]


def test_addresses_and_names():
    assert str(MqttSettings(url="host").address) == "mqtt://host:1883"
    assert str(MqttSettings(url="mqtts://[::1]").address) == "mqtts://[::1]:8883"
    for url in ("http://host", "mqtt://host:99999", "mqtt://", "mqtt://a:sesame@host", "mqtt://a:ses/ame"):
        with pytest.raises(InputError, match=r"mqtt\.url") as refusal:
            load_settings(None, {"mqtt": {"url": url}})
        assert "ses" not in str(refusal.value)
    assert plan.file_name("F#m blues+\n") == "F_m blues__"
    assert plan.device_name("Keystation 49 MK3:Keystation 49 MK3 MIDI 1 20:0") == "Keystation-49-MK3"
    with pytest.raises(InputError, match="more than one"):
        plan.parts(Settings(streams=[{"name": "a"}, {"name": "a"}]))


def record(folder, signals, end, medium="midi", rate=None):
    writer = Recorder(folder, "../a b", Settings(mode="chords", osc={"to": "9000"}), medium, rate, None)
    for signal in signals:
        writer.signal(signal)
    writer.close(end)
    assert writer.folder.parent == folder
    return writer.folder


def test_a_take_gives_back_its_signals_and_is_never_overwritten(tmp_path):
    signals = [
        Midi(0.1, b"\x90\x3c\x50"),
        Control(0.2, "marker", 'a "b"\n'),
        Sound(0.3, 0.3, True),
        Chord(0.3, 0.3, 2, "min7", Bar(1.0, 4.0), Key(0, False)),
        controls.symbol(["F#m9/A"], "chords", 0.35),
        Note(0.4, 0.4, 60, written=Written(1.0, None, True)),
        Release(0.5, 0.5),
    ]
    first, second = record(tmp_path, signals, 2.0), record(tmp_path, [], 1.0)
    take = takes.read_take(first)
    assert first != second and list(take.source.signals) == signals and take.source.end == 2.0
    assert take.settings(Settings()) == Settings(mode="chords")
    assert take.settings(Settings(mode="melody")).mode == "melody"


def test_recorded_audio_keeps_its_place_across_gaps_and_files(tmp_path, monkeypatch):
    monkeypatch.setattr(takes, "PART", 1000)
    samples = np.random.default_rng(0).normal(size=3500).astype(np.float32)
    signals = [
        Audio(0.0, samples[:700], 8000),
        Control(700 / 8000, "marker", "here"),
        Audio(700 / 8000, samples[700:1200], 8000),
        Control(3100 / 8000, "gap"),
        Audio(3100 / 8000, samples[3100:], 8000),
    ]
    folder = record(tmp_path, signals, 3500 / 8000, "audio", 8000)
    back = list(takes.read_take(folder).source.signals)
    assert [(type(one), round(one.t * 8000)) for one in back] == [
        *((Audio, 0), (Control, 700), (Audio, 700), (Audio, 1000), (Control, 3100), (Audio, 3100))
    ]
    heard = np.concatenate([one.samples for one in back if isinstance(one, Audio)])
    assert np.array_equal(heard, np.concatenate([samples[:1200], samples[3100:]]))
    assert np.array_equal(soundfile.read(folder / "audio.wav", dtype="float32")[0], samples[:1000])
    assert np.array_equal(soundfile.read(folder / "audio-4.wav", dtype="float32")[0][100:], samples[3100:])
    (folder / takes.INPUT).write_text("".join((folder / takes.INPUT).read_text().splitlines(True)[:-1]))
    assert takes.read_take(folder).source.end == 3500 / 8000


def test_a_take_ends_rather_than_have_a_hole(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_WAITING", 200)
    monkeypatch.setattr(recorder, "WRITE_EVERY", 600)
    signals = [Midi(float(n), b"\xf8") for n in range(100)]
    with pytest.raises(InputError, match="the end of this take is missing"):
        record(tmp_path, signals, 100.0)
    kept = list(takes.read_take(next(tmp_path.iterdir())).source.signals)
    assert 0 < len(kept) < 100 and kept == signals[: len(kept)]


def test_the_first_format_of_a_take_still_opens(tmp_path):
    facts = {"version": 1, "medium": "midi", "files": {}, "settings": {"mode": "melody", "osc": {"to": ["9000"]}}}
    (tmp_path / "take.json").write_text(json.dumps(facts))
    (tmp_path / "input.jsonl").write_text('{"t":1,"midi":[144,60,80]}\n{"t":2,"control":"learn","value":false}\n{"t":')
    take = takes.read_take(tmp_path)
    assert list(take.source.signals) == [Midi(1, b"\x90\x3c\x50"), Control(2, "learn", False)]
    assert take.settings(Settings()) == Settings(mode="melody")
    for line in (
        '{"t":1,"heard":"note","t_known":1,"pitch":999}',
        '{"t":"x"}',
        "[]",
        '{"t":1,"midi":9999999999}',
        '{"t":1,"heard":"note","t_known":"x","pitch":60}',
        '{"t":2,"midi":[248]}\n{"t":1,"midi":[248]}',
    ):
        (tmp_path / "input.jsonl").write_text(line + "\n")
        with pytest.raises(InputError, match=r"input\.jsonl: .* damaged"):
            list(takes.read_take(tmp_path).source.signals)
    (tmp_path / "take.json").write_text(json.dumps({**facts, "version": 2}))
    with pytest.raises(InputError, match="newer"):
        takes.read_take(tmp_path)


# In a new process, where no other test has loaded a kernel. numba takes this lock to compile one or to load one.
WARM = """
import sys, numpy as np
from numba.core import event
from forehear import Listener
from forehear.live.inputs.demo import performance
from forehear.signals import Audio, Control

medium, mode = sys.argv[1:]
listener = Listener(medium=medium, mode=mode)
listener.warm()
t = np.arange(48000 * 3) / 48000
voice = sum(np.sin(2 * np.pi * 131 * n * t) / n for n in range(1, 20)) * np.sin(np.pi * 3 * t) ** 2 / 5
blocks = [Audio(n / 48000, voice[n : n + 480].astype(np.float32), 48000) for n in range(0, len(t), 480)]
with event.install_recorder("numba:compiler_lock") as loads:
    for signal in [*(blocks if medium == "audio" else performance().signals), Control(99, "gap"), Control(99, "piece")]:
        listener.feed(signal)
    listener.memory(), listener.close()
sys.exit(len(loads.buffer) > 0)
"""


@pytest.mark.parametrize("kind", ["midi chords", "midi melody", "audio speech", "audio chords", "audio melody"])
def test_nothing_is_compiled_or_loaded_after_warming(kind):
    assert subprocess.run([sys.executable, "-c", WARM, *kind.split()]).returncode == 0
