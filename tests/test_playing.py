"""What a player is told of their playing: guesses, names, keys, ranks and tension."""

import numpy as np
import pytest

from forehear import Listener, Predictor
from forehear.config.settings import Settings
from forehear.signals import Midi
from tests.support.playing import chord, in_order, note

C, AM, F, G, FOREIGN = (48, 60, 64, 67), (45, 60, 64, 69), (41, 60, 65, 69), (43, 59, 62, 67), (42, 58, 61, 66)
LOOP = [C, AM, F, G]


def told(*parts, kinds=("event",), mode="chords", **settings):
    listener = Listener(Settings(**settings), mode=mode)
    messages = [message for signal in in_order(*parts) for message in listener.feed(signal)] + listener.close()
    return [message for message in messages if message.kind in kinds]


def blocks(chords, shift=0, start=0):
    onsets = range(start, start + 2 * len(chords), 2)
    return [
        m for t, keys in zip(onsets, chords, strict=True) for m in chord([key + shift for key in keys], t, t + 1.95)
    ]


def test_a_foreign_chord_in_a_loop_stands_out_and_the_loop_does_not():
    *loop, shock = told(blocks([*LOOP * 6, FOREIGN]))
    assert shock.level > 0.85
    assert shock.rank > 0.95
    assert max(event.rank for event in loop[12:]) < 0.5
    assert shock.expected[0][0] == "C:maj"


def test_tension_does_not_fade_in_a_loop_as_surprise_does():
    events = told(blocks([C, (43, 59, 62, 65, 68)] * 8))
    assert events[-1].surprise < events[1].surprise / 3
    assert events[-1].tension == events[3].tension > events[-2].tension + 0.4


def test_a_broken_chord_is_guessed_before_it_is_decided():
    broken = [m for n, pitch in enumerate((43, 50, 59, 65)) for m in note(pitch, 2 + 0.15 * n, 4)]
    messages = told(blocks([C]), broken, kinds=("guess", "event"))
    guess = next(message for message in messages if message.kind == "guess" and message.t >= 2)
    assert guess.symbol.startswith("G:")
    assert guess.t_known <= guess.t + 0.06 < messages[-1].t_known
    assert (messages[-1].kind, messages[-1].name) == ("event", "G7")


def test_a_change_of_name_alone_is_a_colour():
    messages = told(blocks([C, (48, 64, 67, 71), (52, 60, 67, 72)]), kinds=("event", "colour"))
    assert [(m.kind, m.seq, m.name) for m in messages] == [
        ("event", 0, "C"),
        ("colour", 0, "Cmaj7"),
        ("colour", 0, "C/E"),
    ]


@pytest.mark.parametrize(
    ("keys", "name", "numeral"),
    [
        ((47, 55, 62, 65), "G7/B", "V7"),
        ((44, 59, 62, 64), "E7/G#", "V7/vi"),
        ((40, 57, 60, 69), "Am/E", "vi"),
        ((45, 60, 64, 65), "Fmaj7/A", "IVmaj7"),
        ((43, 53, 57, 59), "G9", "V7"),
        ((43, 53, 56, 59), "G7b9", "V7"),
        ((43, 53, 57, 59, 64), "G13", "V7"),
        ((38, 53, 60, 67), "Dm11", "ii7"),
    ],
)
def test_inversions_and_voicings_with_no_fifth_have_their_usual_names(keys, name, numeral):
    event = told(blocks([*LOOP, C, keys]))[-1]
    assert (event.name, event.numeral) == (name, numeral)


def test_a_seventh_added_to_a_held_chord_is_heard():
    assert [event.name for event in told(blocks([C]), chord(G, 2, 6), note(65, 4, 6))] == ["C", "G", "G7"]


def test_a_looped_fifth_is_one_calm_chord():
    events = told([m for n in range(64) for m in chord((38, 45, 50), n / 2, n / 2 + 0.45)])
    assert {event.name for event in events} == {"D5"}
    assert all(event.level < 0.5 for event in events[1:])


@pytest.mark.parametrize(
    ("shift", "key", "names"),
    [(0, "C:maj", "C Am F G"), (1, "Db:maj", "Db Bbm Gb Ab"), (-1, "B:maj", "B G#m E F#")],
)
def test_chords_are_spelt_and_numbered_in_the_key(shift, key, names):
    events = told(blocks(LOOP * 3, shift))[-4:]
    assert [(e.key, e.name, e.numeral) for e in events] == [
        (key, name, numeral) for name, numeral in zip(names.split(), ("I", "vi", "IV", "V"), strict=True)
    ]


def test_the_key_holds_through_a_passing_two_five_and_follows_a_modulation():
    passing = [C, (43, 58, 62, 65), (48, 58, 64, 67), F, G]
    events = told(blocks([*LOOP * 3, *passing, *LOOP, *([key + 4 for key in keys] for keys in LOOP * 3)]))
    assert {event.key for event in events[4:21]} == {"C:maj"}
    assert events[-1].key == "E:maj"


def test_notes_are_spelt_in_the_key():
    tune = [67, 71, 74, 72, 71, 69, 67, 66, 67, 69, 62, 66, 67] * 2
    events = told(*(note(pitch, n / 2, n / 2 + 0.45) for n, pitch in enumerate(tune)), mode="melody")
    assert [(event.key, event.name) for event in events[-2:]] == [("G:maj", "F#4"), ("G:maj", "G4")]


def test_the_short_term_memory_recalls_a_verse_from_far_back():
    rng, predictor = np.random.default_rng(0), Predictor.load("melody")
    verse, between = rng.integers(55, 80, 60).tolist(), rng.integers(55, 80, 600).tolist()
    bits = [predictor.step(pitch).stm_surprise for pitch in (*verse, *between, *verse)]
    assert np.mean(bits[-40:]) < 1 < 3 < np.mean(bits[20:60])


def test_one_event_in_twenty_ranks_high_whatever_the_player():
    rng, predictor = np.random.default_rng(0), Predictor.load("melody")
    ranks = np.array([predictor.step(pitch).rank for pitch in rng.integers(40, 90, 1500).tolist()])
    assert np.mean(ranks[300:] >= 0.95) == pytest.approx(0.05, abs=0.02)


def test_a_new_voicing_under_the_same_name_is_no_colour():
    messages = told(blocks([C, (43, 53, 59, 62), (43, 53, 59), (43, 53, 59, 62)]), kinds=("event", "colour"))
    assert [message.name for message in messages] == ["C", "G7"]


def test_a_diminished_chord_that_leads_to_the_subdominant_is_numbered_so():
    assert told(blocks([*LOOP, C, (40, 55, 58, 64)]))[-1].numeral == "viio/IV"


def test_the_key_is_forgotten_when_a_new_piece_begins_and_no_sooner():
    first = blocks(LOOP * 5)
    soon = told(first, blocks(LOOP, shift=4, start=44), predictor={"piece_after": 3})
    assert [event.key for event in soon[-4:]] == ["E:maj"] * 4
    late = told(first, blocks([F, G, C], start=49), predictor={"piece_after": 30})
    assert [event.key for event in late[-3:]] == ["C:maj"] * 3


def test_a_colour_never_precedes_the_repeat_that_it_belongs_to():
    clock = [Midi(0.0, b"\xfa"), *(Midi(tick / 48, b"\xf8") for tick in range(48 * 4))]
    parts = clock, chord(C, 0, 3.9), note(71, 1.7, 3.9)
    *_, repeat, colour = told(*parts, kinds=("event", "colour"), metre={"signature": "4/4"})
    assert (repeat.held, colour.name, colour.seq) == (True, "Cmaj7", repeat.seq)
    assert colour.t >= repeat.t
