"""The bar that is heard in the playing informs a melody's accents."""

from dataclasses import replace

import numpy as np

from forehear.engine.scored import Scored
from forehear.signals import Beat
from tests.support.playing import events
from tests.support.pulses import grid, piano
from tests.support.scored import hear, tune


def test_evidence_for_a_bar_line_is_weighed_by_confidence():
    last = Beat(1.0, 1.0, 120, 0.5, 1.5, beat=4, beats=4)
    assert [last.downbeat(t) for t in (1.0, 1.25, 1.52, 3.5)] == [-0.25, -0.25, 0.25, 0]
    assert replace(last, beat=None).downbeat(1.5) == 0


def test_a_tune_over_an_accompaniment_is_told_its_bar_lines():
    notes = [each for each in events(piano(grid(0.55, 48)), mode="melody") if each.t > 14]
    on_line = np.array([round((each.t - 1) / 0.55, 3) % 4 == 0 for each in notes])
    assert on_line.any()
    assert np.array_equal([each.downbeat > 0 for each in notes], on_line)


def test_a_bar_line_strengthens_an_accent_and_its_absence_weakens_one():
    def strengths(evidence):
        signals = [
            replace(each, event=replace(each.event, downbeat=evidence)) if isinstance(each, Scored) else each
            for each in tune([60, 62, 64, 65, 67, 65, 64, 62] * 3, [1] * 24)
        ]
        return np.mean([labels.accent_strength for labels in hear("melody", signals, "labels")])

    assert strengths(-1.0) < strengths(0.0) < strengths(1.0) - 0.1
