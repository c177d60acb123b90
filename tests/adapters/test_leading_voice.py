import json

import numpy as np
import pytest

from forehear.chains import midi
from forehear.config.settings import Settings
from forehear.io import files
from forehear.signals import Note, Release
from tests.support.playing import chord, controller, events, hear, in_order, note
from tests.support.stages import check_signals

TUNE = (72, 76, 79, 77, 76, 74, 72, 74)


def line(pitches, start=0.0, pace=0.5, lasts=0.45, **options):
    return [
        each
        for n, pitch in enumerate(pitches)
        for each in note(pitch, start + n * pace, start + n * pace + lasts, **options)
    ]


def pitches(*parts):
    return [each.pitch for each in events(*parts, mode="melody")]


@pytest.mark.parametrize(("pace", "lasts"), [(0.5, 0.1), (0.3, 0.4), (0.08, 0.11), (0.02, 0.015)])
@pytest.mark.parametrize("pedal", [0, 127])
def test_a_single_line_passes_note_for_note(pace, lasts, pedal):
    wild = np.random.default_rng(0).permutation(128).tolist()
    heard = events(controller(0, 64, pedal), line(wild, 1, pace, lasts), mode="melody")
    assert [each.pitch for each in heard] == wild
    assert [each.t for each in heard] == pytest.approx(1 + pace * np.arange(128))
    assert max(each.t_known - each.t for each in heard) < 0.031


def test_a_line_that_has_proved_single_is_not_delayed():
    assert [each.t_known - each.t for each in events(line(TUNE), mode="melody")][4:] == [0] * 4


def test_layered_channels_are_one_line():
    assert pitches(line(TUNE), line(TUNE, start=0.001, channel=1)) == list(TUNE)


@pytest.mark.parametrize("velocity", [55, 80])
def test_it_does_not_drop_to_the_accompaniment_while_the_tune_rests(velocity):
    alberti = line((48, 55, 52, 55) * 11, pace=0.25, lasts=0.24, velocity=velocity)
    assert pitches(line(TUNE), line(TUNE, start=7), alberti) == [*TUNE, *TUNE]


def test_it_follows_the_top_of_block_chords():
    blocks = [
        chord((pitch - 24, pitch - 12, pitch - 8, pitch - 5, pitch), n / 2, n / 2 + 0.4) for n, pitch in enumerate(TUNE)
    ]
    assert pitches(*blocks) == list(TUNE)


def test_a_bass_line_after_a_pause_is_followed():
    assert pitches(line(TUNE), chord((48, 55), 0, 4), line((36, 38, 40), start=7)) == [*TUNE, 36, 38, 40]


def test_only_the_latest_note_is_released_and_the_pedal_delays_it():
    parts = note(60, 0, 1.01), note(62, 1, 1.5), note(64, 2, 2.5), controller(2.2, 64, 127), controller(3, 64, 0)
    heard = [(type(each), each.t) for each in hear(*parts, mode="melody") if isinstance(each, Note | Release)]
    assert heard == [(Note, 0), (Note, 1), (Release, 1.5), (Note, 2), (Release, 3)]


def test_notes_from_outside_pass_through():
    assert events([Note(1, 1, 60), Note(2, 2, 30)], mode="melody") == [Note(1, 1, 60), Note(2, 2, 30)]


def test_shared_checks():
    signals = in_order(line(TUNE * 3), line((48, 55, 52, 55) * 6, start=3.01, pace=0.25, lasts=0.3))
    check_signals(lambda: midi.stages(Settings(), "melody", "test"), signals, 13)


def test_jazz_solos_as_played_lose_no_note(data):
    for solo in map(json.loads, (data / "train/melodies/weimar_jazz.jsonl").read_text().splitlines()[:10]):
        rows = zip(solo["pitch"], solo["onset_s"], solo["dur_s"], strict=True)
        assert pitches(*(note(pitch, start, start + lasts) for pitch, start, lasts in rows)) == solo["pitch"]


def test_jazz_piano_seldom_leaps_over_an_octave(data):
    (source,) = files.read(data / "check/performances/jazz_mckenzie/Falling_Grace_.mid")
    heard = pitches(source.signals)
    assert len(heard) > 400
    assert np.mean(np.abs(np.diff(heard)) > 12) < 0.08
