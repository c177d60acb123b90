"""IDyOT and the Tonal Chunker, against the worked examples of Hedges (2017)."""

import json
import subprocess
import sys

import numpy as np
import pytest

from forehear.config.preset import load_preset
from forehear.engine.idyom.chunk_layer import SequenceLayer, TonalLayer, combine, normalised
from forehear.errors import InputError
from forehear.music.spelling import parse_chord
from forehear.offline import idyot
from forehear.offline.evaluate import evaluate
from forehear.piece import Piece
from forehear.symbols import chord_index

LETTERS, EVEN = "ABCDE", np.ones(5)
VOWEL = np.array([[letter in "AE" for letter in LETTERS]] * 6, int)
HEARD = ["BED", "DEAD", "BED", "DEAD", "BED", "DEAD", "BEAD", "BEC", "DEAD"]
AFTER_E = np.array([5, 0, 1, 3, 0]) / 9  # Table 10-B
X, Y = 0, 1


def unsmoothed(counts, kinds, lower):
    return counts + 1e-200


def spelt(word):
    return [LETTERS.index(letter) for letter in word]


def letters(**options):
    layer = SequenceLayer(VOWEL, False, 2, chunk_bias=1, event_bias=1, **options)
    assert [layer.learn(spelt(word)) for word in HEARD] == [X, Y, X, Y, X, Y, Y, X, Y]
    return layer


def test_tables_10a_to_10c():
    layer = letters(estimate=unsmoothed)
    assert layer.counts.tolist() == [4, 5, 0]
    rows, row_of_label = layer.event_given_label(spelt("BE"), EVEN)
    given = rows[row_of_label[[X, Y]]]
    np.testing.assert_allclose(given, [[0, 1 / 3, 1 / 3, 1 / 3, 0], [1 / 2, 0, 0, 0, 1 / 2]], atol=1e-9)
    np.testing.assert_allclose(combine(AFTER_E, given, 1), [[0, 0, 0.356, 0.644, 0], [1, 0, 0, 0, 0]], atol=5e-4)


def test_tables_10d_and_10e_from_their_printed_inputs():
    layer = letters(estimate=unsmoothed)
    by_previous, by_context = np.array([2 / 3, 1 / 3, 0]), np.array([3 / 4, 1 / 4, 0])
    np.testing.assert_allclose(combine(by_previous, by_context, 1), [0.713, 0.287, 0], atol=5e-4)
    layer.label_given_previous, layer.label_given_context = lambda: by_previous, lambda chunk: by_context
    predicted = layer.predict(spelt("BE"), AFTER_E, EVEN, ongoing=False)
    np.testing.assert_allclose(predicted, [0.287, 0, 0.254, 0.459, 0], atol=5e-4)


def test_the_inputs_of_table_10d_as_equations_10_21_and_10_22_define_them():
    """The table prints 2/3 and 3/4, but X follows Y three times in four, and all nine chunks begin as BE does."""
    layer = letters(estimate=unsmoothed)
    np.testing.assert_allclose(layer.label_given_previous(), [3 / 4, 1 / 4, 0], atol=1e-9)
    np.testing.assert_allclose(layer.label_given_context(spelt("BE")), [4 / 9, 5 / 9, 0], atol=1e-9)


def test_smoothing_follows_equations_10_2_10_3_and_10_6():
    layer = letters()
    lowest = np.array([4, 5, 0]) / 11 + 2 / 11 / 2
    np.testing.assert_allclose(layer.label_given_previous(), normalised(np.array([3, 1, 0]) / 6 + 2 / 6 * lowest))
    np.testing.assert_allclose(layer.label_given_context(spelt("BEA")), normalised(np.array([0, 5, 0]) / 6 + 1 / 12))
    rows, row_of_label = layer.event_given_label(spelt("BE"), EVEN)
    consonant, vowel = 4 / 5 + 1 / 5, 1 / 5
    expected = normalised(np.array([vowel / 2, *[consonant / 3] * 3, vowel / 2]))
    np.testing.assert_allclose(rows[row_of_label[X]], expected)


def test_a_chunk_known_to_go_on_rules_out_those_that_end():
    layer = letters(estimate=unsmoothed)
    assert layer.predict(spelt("BEA"), EVEN / 5, EVEN, ongoing=True) == pytest.approx([0, 1 / 3, 1 / 3, 1 / 3, 0])
    assert layer.predict(spelt("BED"), AFTER_E, EVEN, ongoing=True)[0] > 0.5  # neither X nor Y, so the surface


def test_a_full_alphabet_gives_no_label_until_an_epoch_frees_those_heard_once():
    layer = SequenceLayer(VOWEL, False, 2, 1, 1)
    assert [layer.learn(spelt(word)) for word in ("BED", "A", "BEC", "BEAD")] == [0, 1, 0, None]
    layer.end_epoch()
    assert [layer.learn(spelt(word)) for word in ("BEAD", "A", "BED")] == [1, None, 0]
    assert layer.counts.tolist() == [3, 1, 0]


def test_the_examples_of_11_3_5():
    table = {(2, 7): 5, (2, 7, 0): 4, (2, 1, 0): 1, (7, 0): 3, (7,): 4, (7, 7): 2, (7, 7, 7): 1}  # Table 11-B
    degrees = (np.arange(12) - np.arange(12)[:, None]) % 12
    layer = TonalLayer(degrees, lambda chunk: 0, 1, 1, unsmoothed)
    for chunk, count in table.items():
        for _ in range(count):
            layer.learn(chunk)
    assert layer.label_given_context([4, 9])[[2, 9]] == pytest.approx([3 / 4, 1 / 4])
    rows, row_of_label = layer.event_given_label([3], np.ones(12))
    assert rows[row_of_label[1], 8] == pytest.approx(3 / 4)


def piece(text, name="tune"):
    symbols = np.array([chord_index(*parse_chord(chord)) for chord in text.split()])
    return Piece(name, "chords", symbols, np.arange(len(symbols), dtype=float), np.arange(1.0, len(symbols) + 1))


@pytest.fixture(scope="module")
def cadences():
    """ii-V-I in random keys: only where one begins is there anything to guess."""
    roots, rng = ["C", "Db", "D", "Eb", "E", "F", "Gb", "G", "Ab", "A", "Bb", "B"] * 2, np.random.default_rng(0)
    tunes = rng.integers(12, size=(40, 8))
    return [piece(" ".join(f"{roots[k + 2]}m7 {roots[k + 7]}7 {roots[k]}" for k in tune)) for tune in tunes]


def preset(name, **changes):
    loaded = load_preset(name, "chords")
    return loaded.model_copy(update={"idyot": loaded.idyot.model_copy(update=changes)})


@pytest.mark.parametrize("measure", ["surprise", "entropy", "surface_surprise", "surface_entropy"])
def test_every_measure_finds_the_cadences(cadences, measure):
    parses = idyot.parse(cadences[:-3], cadences[-3:], preset("idyot", measure=measure, threshold=0.7))
    starts = np.concatenate([one.chunk_start for one in parses])
    assert idyot.kappa(starts, np.arange(len(starts)) % 3 == 0) > 0.8
    assert np.unique_counts(np.concatenate([one.label for one in parses])).counts.max() > 0.7 * len(starts)


@pytest.mark.parametrize(("centre", "place"), [("LastRootTonal", 2), ("LastRoot", 2), ("FirstRoot", 0)])
def test_the_tonal_chunker_names_centres(cadences, centre, place):
    chosen = preset("tonal_chunker", centre=centre, mechanism="delta")
    (found,) = idyot.parse(cadences[:-1], cadences[-1:], chosen)
    assert found.label.tolist() == np.repeat(cadences[-1].symbols[place::3] // 12, 3).tolist()


def test_a_last_dominant_points_a_fifth_down_and_no_chord_has_no_centre():
    chosen = preset("tonal_chunker", mechanism="absolute", threshold=-1)
    assert idyot.parse([], [piece("G7 N Am Bbsus4")], chosen)[0].label.tolist() == [0, -1, 9, 3]


def test_cutting_at_every_event_leaves_the_surface(cadences):
    """As found in 10.6.4.2. With one epoch, that surface is what `evaluate` gives with no layer at all."""
    chosen = preset("idyot", mechanism="absolute", threshold=-1, epochs=1)
    layered, plain = (evaluate(cadences, one, 2) for one in (chosen, chosen.model_copy(update={"idyot": None})))
    np.testing.assert_allclose(layered.surprises, plain.surprises, atol=1e-3)


def test_training_stops_once_chunks_settle(cadences):
    def bits(**changes):
        chosen = preset("idyot", mechanism="absolute", threshold=-1, **changes)
        return idyot.fold_surprises(cadences[:5], cadences[5:6], chosen)[0].tolist()

    assert bits(epochs=5) == bits(epochs=2) != bits(epochs=5, settled=1)


def test_a_preset_without_a_layer_is_refused():
    with pytest.raises(InputError, match="idyot"):
        idyot.parse([], [piece("C")], load_preset("hedges", "chords"))


def test_the_command_prints_chunks_and_centres(tmp_path):
    chart = tmp_path / "tune.txt"
    chart.write_text("| Dm7 G7 | C | Gm7 C7 | F |\n" * 4)
    command = [sys.executable, "-m", "forehear", "chunks", chart, "--preset", "tonal_chunker"]
    table, line = (subprocess.check_output(command + more, text=True) for more in ([], ["--json"]))
    record = json.loads(line)
    rows = [row.split() for row in table.splitlines()[1:]]
    assert [name for row in rows for name in row[1:]] == record["symbol"]
    assert len(rows) == sum(record["chunk_start"])
    assert (rows[-1][0], record["tonal_centre"][-1]) == ("F", 5)
