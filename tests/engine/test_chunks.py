"""Chunking mechanisms and chunk labels."""

import numpy as np
import pytest

from forehear.engine.structure.chunks import ChunkMemory, Mechanism
from forehear.music.spelling import parse_chord
from forehear.symbols import chord_index
from tests.support.scored import changes, hear, syllables, tune


def plain_peak(name, threshold, earlier, strength):
    """Hedges 2017, eqs. 10.12 to 10.17, as printed."""
    if name in ("absolute", "delta", "ratio"):
        return (
            threshold < {"absolute": strength, "delta": strength - earlier[-1], "ratio": strength / earlier[-1]}[name]
        )
    n = np.arange(1, len(earlier) + 1)
    weights = {"uniform": n**0, "triangular": n, "exponential": 0.5 ** (len(earlier) - n)}[name]
    mean = np.average(earlier, weights=weights)
    deviation = np.sqrt(np.average((earlier - mean) ** 2, weights=weights))
    return strength > earlier[-1] and (deviation == 0 or threshold < (strength - mean) / deviation)


@pytest.mark.parametrize("name", ["absolute", "delta", "ratio", "uniform", "triangular", "exponential"])
@pytest.mark.parametrize("measure", ["surprise", "entropy"])
def test_mechanisms_follow_the_equations(name, measure):
    rng = np.random.default_rng(0)
    profiles = {key: rng.gamma(2, 1 + np.arange(300) / 200) for key in ("surprise", "entropy")}
    settings = {"measure": measure, "mechanism": name, "threshold": 1.3, "longest": 300}
    events = hear("speech", syllables(*(p.tolist() for p in profiles.values())), "event", chunks=settings)
    profile = profiles[measure]
    expected = [True] + [plain_peak(name, 1.3, profile[:n], profile[n]) for n in range(1, 300)]
    assert 20 < sum(expected) < 290
    assert [event.chunk_start for event in events] == expected


@pytest.mark.parametrize("name", ["delta", "ratio", "uniform", "triangular", "exponential"])
@pytest.mark.parametrize("level", [0.0, 0.1])
def test_a_flat_profile_has_no_peaks(name, level):
    mechanism = Mechanism(name, 1.0)
    assert [mechanism.peak(level) for _ in range(3000)] == [True] + [False] * 2999


def test_by_default_rising_surprise_cuts_off_no_lone_syllable():
    chunks = hear("speech", syllables([1.5, 1.8, 2.5, 2.0, 2.1, 4.5, 5.8, 2.0]), "chunk")
    assert [(m.first_seq, m.last_seq) for m in chunks] == [(0, 1), (2, 4), (5, 7)]


def labels_of(memory, chunks):
    labels = []
    for chunk in chunks:
        for symbol in chunk:
            memory.extend(symbol)
        labels.append(memory.close())
    return labels


def test_a_progression_keeps_its_label_in_any_key_and_colour():
    texts = ["Dm7 G7", "F#m7 B7", "Bm7b5 E7alt", "Am7 Am7 D7sus4 D7", "Dm7 Db7", "Dm7 G7 C", "D7 G7", "N", "Dm7 G7"]
    chunks = [[chord_index(*parse_chord(name)) for name in text.split()] for text in texts]
    assert labels_of(ChunkMemory("chords", 99), chunks) == [0, 0, 0, 0, 1, 2, 3, 4, 0]


def test_a_full_memory_forgets_the_stalest_and_uses_no_label_twice():
    a, b, c = [60, 62], [60, 59], [60, 60]
    assert labels_of(ChunkMemory("melody", 2), [a, b, a, c, a, b, c]) == [0, 1, 0, 2, 0, 3, 4]


def test_cadences_in_four_keys_are_one_chunk_heard_four_times():
    signals = changes("Dm7 G7 Cmaj7 Fm7 Bb7 Ebmaj7 G#m7 C#7 F#maj7 Bm7 E7 Amaj7")
    assert [(m.first_seq, m.label) for m in hear("chords", signals, "chunk")] == [(0, 0), (3, 0), (6, 0), (9, 0)]
    assert [m.tonal_centre for m in hear("chords", signals, "labels")] == [0] * 3 + [3] * 3 + [6] * 3 + [9] * 3


def test_a_loop_is_cut_alike_for_as_long_as_it_lasts():
    chunks = hear("chords", changes("C G Am F " * 500), "chunk")
    assert [(m.first_seq, m.label) for m in chunks] == [(first, 0) for first in range(0, 2000, 4)]


def test_a_motif_is_known_when_it_returns_transposed():
    motif, other, beats = np.array([60, 62, 64, 65, 67, 64, 60]), [69, 67, 65, 64, 62, 59, 60], [1] * 6 + [4]
    pitches = np.concatenate([motif, other, motif + 5, motif - 2]).tolist()
    chunks = hear("melody", tune(pitches, beats * 4), "chunk")
    assert [(m.first_seq, m.label) for m in chunks] == [(0, 0), (7, 1), (14, 0), (21, 0)]
