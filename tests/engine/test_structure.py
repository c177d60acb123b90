"""The stage that makes event, labels and chunk messages."""

import json
import sys
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forehear.chains.structure import stages
from forehear.config.settings import Settings
from forehear.engine.scored import Prediction
from forehear.engine.structure.echo import KEPT
from forehear.messages import HeardNote, Mark
from forehear.signals import Chord, Note, Prosody, Release, Syllable
from forehear.stage import Chain
from forehear.symbols import NAMES, chord_parts
from tests.support.scored import changes, hear, scored, syllables, tune
from tests.support.stages import check_signals


def mark(t, what):
    return Mark(stream="s", t=t, t_known=t, what=what)


def prosody(t, end, known, boundary=False):
    return Prosody(t, known, end, True, 0.8, boundary, 0.25, "H*", None, {"d": 120.0}, 1.5, {"f0": 3.0})


def event_of(mode, t, symbol, velocity=None):
    symbol %= len(NAMES[mode])
    if mode == "chords":
        return Chord(t, t, *chord_parts(symbol), velocity=velocity)
    return Note(t, t, symbol, velocity=velocity) if mode == "melody" else Syllable(t, t, symbol)


def performance(mode, steps):
    signals, t, seq = [], 0.0, 0
    for wait, symbol, velocity, then in steps:
        t += wait
        if then in ("silence", "piece", "gap", "marker"):
            signals.append(mark(t, then))
        elif then == "release":
            signals.append(Release(t, t))
        else:
            signals.append(scored(seq, event_of(mode, t, symbol, velocity), symbol % 11))
            seq += 1
    return signals, seq


KINDS = ["event"] * 6 + ["release"] * 3 + ["silence", "piece", "gap", "marker"]
STEPS = st.tuples(
    st.sampled_from([0.0, 1e-9, 0.1, 0.25, 0.5, 3.0, 1e6]),
    st.integers(0, 144),
    st.sampled_from([None, 0, 1, 64, 127]),
    st.sampled_from(KINDS),
)


@pytest.mark.parametrize("mode", list(NAMES))
@given(st.lists(STEPS, min_size=1, max_size=80))
def test_any_input_gives_one_labels_an_event_and_chunks_that_tile_the_events(mode, steps):
    signals, count = performance(mode, steps)
    messages = hear(mode, signals, chunks={"longest": 7})
    events, labels, chunks = ([m for m in messages if m.kind == kind] for kind in ("event", "labels", "chunk"))
    assert [m.seq for m in events] == [m.seq for m in labels] == list(range(count))
    assert [seq for chunk in chunks for seq in range(chunk.first_seq, chunk.last_seq + 1)] == list(range(count))
    assert [m.seq for m in events if m.chunk_start] == [chunk.first_seq for chunk in chunks]
    for chunk in chunks:
        members = events[chunk.first_seq : chunk.last_seq + 1]
        assert len(members) <= 7
        assert chunk.mean_surprise == pytest.approx(np.mean([m.surprise for m in members]))
        assert members[0].t == chunk.t <= chunk.end <= chunk.t_known
    for label in labels:
        assert events[label.seq].t == label.t <= label.end <= label.t_known
        assert 0 <= label.accent_strength <= 1 and 0 <= label.boundary_strength <= 1
        assert label.tonal_centre in (range(12) if mode == "chords" else [None])
    if mode != "speech":
        assert all(label.t_known <= after.t_known for label, after in zip(labels, events[1:], strict=False))
    json.dumps([m.to_dict() for m in messages], allow_nan=False)


@pytest.mark.parametrize("mode", list(NAMES))
def test_the_shared_checks(mode):
    rng = np.random.default_rng(1)
    steps = [(float(rng.choice([0.2, 0.4, 2.5])), int(rng.integers(145)), 64, rng.choice(KINDS)) for _ in range(200)]
    signals, _ = performance(mode, steps)
    check_signals(lambda: stages(Settings(), mode, "s"), signals, signals[-1].t_known + 3)


def test_an_event_leaves_first_with_all_that_is_known_of_it():
    (stage,) = stages(Settings(), "chords", "s")
    stage.feed(scored(0, Chord(0.0, 0.0, 7, "7")))
    chord = Chord(1.0, 1.05, 0, "maj", pitches=(48, 64), bass=48, confidence=0.9, colour_surprise=1.5, held=False)
    item = scored(1, chord)
    item.prediction.timing_surprise, item.prediction.distribution = 0.7, [1.0]
    event = stage.feed(item)[0]
    for name in "t", "t_known", "root", "type", "pitches", "bass", "confidence", "colour_surprise", "held":
        assert getattr(event, name) == getattr(chord, name)
    for field in fields(Prediction):
        assert getattr(event, field.name) == getattr(item.prediction, field.name)


def test_a_rest_labels_the_last_note_even_if_no_silence_is_marked():
    signals = tune([60, 62, 64], [1, 1, 1])
    *_, labels, chunk = hear("melody", signals, end=20.0, predictor={"silence_after": 1.5})
    assert (labels.seq, labels.boundary, labels.end, labels.t_known) == (2, True, 1.45, 2.95)
    assert (chunk.last_seq, chunk.end, chunk.t_known) == (2, 1.45, 2.95)


def test_markers_and_other_messages_pass_and_change_nothing():
    signals = tune([60, 62, 64, 65], [1, 1, 1, 1])
    others = [mark(0.5, "marker"), HeardNote(stream="s", t=0.5, t_known=0.5, pitch=40, velocity=9)]
    messages = hear("melody", signals[:3] + others + signals[3:])
    assert [m for m in messages if m in others] == others
    assert [m for m in messages if m not in others] == hear("melody", signals)


@pytest.mark.parametrize("mode", ["melody", "chords"])
def test_a_new_piece_is_heard_afresh(mode):
    def strengths(before):
        steps = [(0.25 * (1 + n % 3), 50 + n * n % 17, 60 + n * 7 % 30, "event") for n in range(30)]
        signals, _ = performance(mode, [*before, (1.0, 0, 0, "piece"), *steps])
        return [(m.accent_strength, m.boundary_strength) for m in hear(mode, signals, "labels")[-30:]]

    np.testing.assert_allclose(strengths([(0.125, n, 20, "event") for n in range(90)]), strengths([]), atol=1e-6)


def test_warming_changes_nothing():
    signals = changes("Dm7 G7 C A7 Dm7 G7 C")
    (stage,), messages = stages(Settings(), "chords", "s"), []
    for signal in signals:
        stage.warm()
        messages += stage.feed(signal)
    assert [*messages, *stage.close(14.0)] == hear("chords", signals)


def test_syllables_take_their_labels_in_order_and_a_phrase_end_closes_the_chunk():
    first, second, third = syllables([2.0, 2.0, 2.0])
    signals = [first, second, prosody(0.0, 0.2, 0.3), prosody(0.25, 0.4, 0.45, boundary=True), third]
    messages = hear("speech", [*signals, prosody(0.5, 0.7, 0.9)])
    assert " ".join(m.kind for m in messages) == "event event labels labels phrase chunk event labels chunk phrase"
    labels = messages[2]
    assert (labels.seq, labels.t, labels.end, labels.t_known) == (0, 0.0, 0.2, 0.3)
    assert (labels.accent_type, labels.painte, labels.duration_z) == ("H*", {"d": 120.0}, 1.5)
    assert [(m.last_seq, m.end) for m in messages if m.kind == "chunk"] == [(1, 0.4), (2, 0.7)]


def held_objects(thing, seen):
    """How many objects can be reached through containers and the attributes of forehear's classes."""
    if id(thing) in seen or isinstance(thing, int | float | str | np.ndarray):
        return 1
    seen.add(id(thing))
    if type(thing).__module__.startswith("forehear"):
        parts = vars(thing).values() if hasattr(thing, "__dict__") else ()
    else:
        parts = thing if hasattr(thing, "__len__") else ()
    return 1 + sum(held_objects(part, seen) for part in parts) + sys.getsizeof(thing) // 1024


@pytest.mark.parametrize("mode", list(NAMES))
def test_memory_is_bounded(mode):
    made = stages(Settings.model_validate({"chunks": {"memory": 20, "longest": 4}}), mode, "s")
    chain, rng, sizes = Chain(made), np.random.default_rng(0), []
    for seq in range(4 * KEPT):  # what is known of returns fills up over the first `KEPT`
        chain.feed(scored(seq, event_of(mode, seq / 4, int(rng.integers(145))), rng.uniform(0, 9)))
        if seq in (2 * KEPT - 1, 4 * KEPT - 1):
            sizes.append(held_objects(made, set()))
    assert sizes[1] < sizes[0] + 60
