"""Accents, phrase ends and tonal centres in music."""

import json

import numpy as np
import pytest

from tests.support.scored import changes, hear, tune

# "Twinkle, twinkle, little star": six phrases of seven notes.
A, B, C = [60, 60, 67, 67, 69, 69, 67], [65, 65, 64, 64, 62, 62, 60], [67, 67, 65, 65, 64, 64, 62]
PITCHES, BEATS = A + B + C + C + A + B, [1, 1, 1, 1, 1, 1, 2] * 6
CHANGES = "Cm7 F7 Bbmaj7 Ebmaj7 Am7b5 D7 Gm Gm N Am7b5 D7 Gm C7 Fm7 Bb7 Ebmaj7"


def strengths(mode, signals):
    return np.array([(m.accent_strength, m.boundary_strength) for m in hear(mode, signals, "labels")])


def test_a_nursery_rhyme_has_its_phrases_and_downbeats_in_every_verse():
    labels = hear("melody", tune(PITCHES * 30, BEATS * 30), "labels")
    assert {m.seq for m in labels if m.boundary} | {6} == set(range(6, len(labels), 7))  # the first is a guess
    accents = np.array([m.accent_strength for m in labels]).reshape(-1, 7)
    assert accents[1:, [0, 4]].mean(1).min() > accents[1:, [1, 3, 5]].max()


@pytest.mark.parametrize(("speed", "shift"), [(0.13, 0), (3.1, 0), (1, 7), (0.7, -17)])
def test_tempo_and_key_change_nothing(speed, shift):
    moved = tune([pitch + shift for pitch in PITCHES], BEATS, tempo=0.5 * speed)
    np.testing.assert_allclose(strengths("melody", moved), strengths("melody", tune(PITCHES, BEATS)), atol=1e-4)
    moved, plain = changes(CHANGES, 2 * speed, shift), changes(CHANGES)
    np.testing.assert_allclose(strengths("chords", moved), strengths("chords", plain), atol=1e-4)
    centres = [[m.tonal_centre for m in hear("chords", signals, "labels")] for signals in (moved, plain)]
    assert centres[0] == [(centre + shift) % 12 for centre in centres[1]]


def test_constant_velocity_equals_none():
    even = tune(PITCHES, BEATS, velocities=[33] * len(PITCHES))
    np.testing.assert_allclose(strengths("melody", even), strengths("melody", tune(PITCHES, BEATS)), atol=1e-9)


@pytest.mark.parametrize("period", [2, 3, 5, 11])
def test_louder_notes_are_the_accented_ones(period):
    loud = [n % period == 1 for n in range(66)]
    signals = tune([60, 62, 64, 62] * 16 + [60, 60], [1] * 66, velocities=[110 if x else 64 for x in loud])
    accents = np.array([m.accent for m in hear("melody", signals, "labels")])
    assert accents[loud].all()
    assert accents[np.logical_not(loud)].mean() < 0.25


def test_a_pop_song_keeps_its_key_once_that_is_clear():
    labels = hear("chords", changes("G D Em C G D C C Em C G D G C D G"), "labels")
    assert {m.tonal_centre for m in labels[4:]} == {7}


def test_thresholds_decide_the_flags():
    labels = hear("melody", tune(PITCHES, BEATS), "labels", labels={"accent_threshold": 0, "boundary_threshold": 1})
    assert all(m.accent for m in labels)
    assert [m.seq for m in labels if m.boundary] == [len(PITCHES) - 1]


def test_strengths_are_calibrated_on_folk_songs(data):
    said, true = [], []
    for line in (data / "check/melodies/nova_scotia.jsonl").read_text().splitlines():
        song = json.loads(line)
        beats = np.diff(song["onset"], append=song["onset"][-1] + song["dur"][-1]) / 24
        said += strengths("melody", tune(song["pitch"], beats.tolist()))[:-1].tolist()
        true += zip(np.array(song["onset"][:-1]) % song["bar"] == 0, song["phrase_start"][1:], strict=True)
    for strength, truth in zip(np.transpose(said), np.transpose(true), strict=True):
        bins = np.minimum(10 * strength, 9).astype(int)
        assert np.abs(np.bincount(bins, strength - truth)).sum() / len(bins) < 0.05
        assert np.mean((strength - truth) ** 2) < 0.65 * truth.var()
