import numpy as np
import pytest

from forehear.engine.structure.echo import KEPT, Echo
from tests.support.scored import changes, hear

VERSE = np.random.default_rng(0).choice(np.arange(50, 80), 24, replace=False).tolist()
BRIDGE = list(range(90, 110))


def returns(pitches):
    echo = Echo("melody", 5.5)
    return [echo.step(n, n / 2, pitch) for n, pitch in enumerate(pitches)]


def test_nothing_echoes_the_first_time():
    assert returns(VERSE) == [None] * len(VERSE)


@pytest.mark.parametrize("shift", [0, 5, -13])
def test_a_return_points_at_its_first_time_in_any_key(shift):
    heard = returns([*VERSE, *BRIDGE, *(pitch + shift for pitch in VERSE)])[-12:]
    assert heard == [(n, n / 2, shift, True) for n in range(12, 24)]


@pytest.mark.parametrize("middle", [[20], [], [VERSE[14], 20]], ids=["changed", "left out", "added"])
def test_a_return_survives_one_slip(middle):
    heard = returns([*VERSE, *BRIDGE, *VERSE[:14], *middle, *VERSE[15:]])
    assert [(each.seq, each.exact) for each in heard[-8:]] == [(n, True) for n in range(16, 24)]


def test_a_piece_longer_than_the_memory_still_finds_its_recent_returns():
    noise = np.random.default_rng(1).integers(128, size=KEPT - 30).tolist()
    assert returns([*noise, *VERSE, *BRIDGE, *VERSE])[-1].seq == len(noise) + len(VERSE) - 1


def test_a_chunk_keeps_its_label_through_one_misheard_chord():
    verse = "Dm7 G7 C Am7 Gm7 C7 F Bb7 Bm7b5 E7 Am D7 Ebm7 Ab7 Db Gb "
    labels = [chunk.label for chunk in hear("chords", changes(verse * 2 + verse.replace("E7", "Bb")), "chunk")]
    clean = [chunk.label for chunk in hear("chords", changes(verse * 3), "chunk")]
    assert len(set(clean)) > 2
    assert labels == clean
