"""`beat` messages, from the whole chain."""

import gc
import subprocess
import sys
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from forehear import Listener, Settings
from forehear.messages import HeardBeat
from forehear.signals import Control, Midi
from tests.support import sounds
from tests.support.playing import chord, in_order
from tests.support.pulses import HARMONIES, START, TUNE, drums, grid, piano, ticks
from tests.support.stages import blocks, check_audio, check_signals, run

NAMES = ["C:maj", "A:min", "F:maj", "G:maj"]


def beats(signals, **options):
    messages = run(Listener(**options).stages, signals, signals[-1].t + 1)
    found = [message for message in messages if type(message) is HeardBeat]
    assert max(beat.t_known - beat.t for beat in found) <= 0.0501
    return found


def comping(times, each):
    """A chord on every beat, which changes after `each` of them."""
    return [m for n, t in enumerate(times[:-1].tolist()) for m in chord(HARMONIES[n // each % 4], t, t + 0.4)]


@pytest.mark.parametrize("each", [2, 3, 4, 8])
@pytest.mark.parametrize("clocked", [False, True])
def test_each_beat_of_a_loop_foretells_the_chord_on_the_next(each, clocked):
    times = grid(0.6, 24 * each)
    pulse = [Midi(1, START), *ticks(1, times[-1], bpm=100)] if clocked else [Control(t, "tap") for t in times[:4]]
    found = [beat for beat in beats(in_order(comping(times, each), pulse)) if beat.t < times[-2] - 0.1][-8 * each :]
    assert [beat.next_t for beat in found] == pytest.approx(times[-1 - 8 * each : -1], abs=0.03)
    assert [beat.next_symbol for beat in found] == [NAMES[n // each % 4] for n in range(8 * each)]


def test_drums_and_melodies_have_beats_but_no_next_chord():
    times = grid(0.7, 32)
    for found in beats(in_order(drums(times))), beats(in_order(piano(times)), mode="melody"):
        assert [beat.t for beat in found if beat.t < times[-1] - 0.1][-16:] == pytest.approx(times[16:-1], abs=0.03)
        assert {(beat.kind, beat.next_symbol) for beat in found} == {("beat", None)}


def test_a_stated_metre_reaches_the_tracker():
    found = beats(in_order(piano(grid(0.7, 32))), settings=Settings(metre={"signature": "3/4"}))
    assert {beat.beats for beat in found} == {3}


def sound(mode, count):
    times = grid(0.7, count).tolist()
    if mode == "melody":
        starts = [t + part for n, t in enumerate(times) for part in ([0, 0.35], [0], [0, 0.35], [0])[n % 4]]
        return sounds.voice([(t, end, TUNE[n % 12] - 12) for n, (t, end) in enumerate(pairwise(starts))])
    return sounds.piano([(t, t + 0.6, key) for n, t in enumerate(times[:-1]) for key in HARMONIES[n // 4 % 4][n % 2 :]])


@pytest.mark.parametrize("mode", ["chords", "melody"])
def test_the_microphone_gives_beats_on_time_though_its_notes_are_late(mode):
    times = grid(0.7, 64)
    found = beats(blocks(sound(mode, 64), 16_000, 4096), medium="audio", mode=mode)
    found = [beat for beat in found if times[47] - 0.1 < beat.t < times[-2] - 0.1]
    assert [beat.t for beat in found] == pytest.approx(times[47:-2], abs=0.04)
    assert [beat.next_symbol for beat in found] == [NAMES[n // 4] if mode == "chords" else None for n in range(16)]


@pytest.mark.parametrize("mode", ["chords", "melody"])
def test_shared_checks(mode):
    signals = in_order(piano(grid(0.7, 24)), drums(grid(0.7, 16)), [Control(9.4, "tap")])
    check_signals(lambda: Listener(mode=mode).stages, signals, 36)
    check_audio(lambda: Listener(medium="audio", mode=mode).stages, sound(mode, 8), 16_000)


def test_an_hour_of_playing_keeps_the_beat_and_leaves_memory_level():
    listener, sizes = Listener(Settings(predictor={"learn": False})), []
    for minute in range(60):
        if minute == 54:
            tracemalloc.start()
        times = grid(0.75, 80, 60 * minute)
        messages = [message for signal in in_order(piano(times)) for message in listener.feed(signal)]
        found = [message.t for message in messages if type(message) is HeardBeat][-64:]
        assert found == pytest.approx(times[16:-1], abs=0.03)
        if minute >= 54:
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert np.ptp(sizes[2:]) < 30_000


def test_symbols_load_nothing_of_the_beat():
    code = "import sys, forehear; forehear.Listener(medium='symbols').warm(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "forehear.listener" in loaded
    assert not [name for name in loaded if name.startswith("forehear.") and "beat" in name]
