import json
from dataclasses import replace

import numpy as np
import pytest

from forehear import InputError
from forehear.config.preset import Preset, load_preset
from forehear.engine.viewpoints import keys
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.engine.viewpoints.context import Rows, Vocabulary
from forehear.engine.viewpoints.primitives import PRIMITIVES, fields_of
from forehear.engine.viewpoints.tables import parse, tabulate
from forehear.music.spelling import parse_chord
from forehear.offline.corpus import Corpus, read_pieces
from forehear.offline.evaluate import evaluate
from forehear.offline.training.folds import Fold
from forehear.piece import Piece
from forehear.symbols import chord_index, chord_parts
from tests.support.made_up import charts, tunes
from tests.support.plain_ppm import PlainPPM

# Hedges 2017, Table 4-D, but for Eb under RootIntFiP and MeeusIntFiP, where it slips from eq. 4.3 (B to Eb is 4).
GIANT_STEPS = {
    "Root": [11, 2, 7, 10, 3, 9, 2],
    "ChordType": ["maj", 7, "maj", 7, "maj", "min7", 7],
    "PosInBar": [0, 4, 0, 4, 0, 0, 4],
    "BarLength": [8] * 7,
    "RootInt": [None, 3, 5, 3, 5, 6, 5],
    "RootIntFiP": [0, 3, 8, 11, 4, 10, 3],
    "RootInt⊖FiB": [None, None, 8, None, 8, 6, None],
    "MeeusInt": [None, -1, 1, -1, 1, -2, 1],
    "MeeusIntFiP": [0, -1, 1, -1, -1, -1, -1],
    "ChromaDist": [None, 3, 1, 3, 1, 6, 1],
    "ChromaDistFiP": [0, 3, 4, 5, 4, 2, 3],
    "MajType": ["maj"] * 5 + ["min", "maj"],
    "7Type": ["no7", 7, "no7", 7, "no7", 7, 7],
    "FunctionType": ["tonic", "dom", "tonic", "dom", "tonic", "pre", "dom"],
    "FiB": [True, False, True, False, True, True, False],
    "ICI": [None, 4, 4, 4, 4, 8, 4],
}


def values_of(name, piece):
    corpus = Corpus.from_pieces([piece])
    alphabets = Alphabets.of(corpus.kind, corpus.events, every_symbol=True)
    vocabulary = Vocabulary.of(
        corpus.kind, alphabets, keys.fit_profile(corpus.kind, corpus.events[:0]), stated_key=False
    )
    rows, (part,) = Rows.of(vocabulary, corpus.events).named, parse(corpus.kind, name)
    fields = [rows[field] + 1 for field in reversed(fields_of(part.primitive.value))]
    return [value or None for value in tabulate(corpus.kind, part.primitive, alphabets)[tuple(fields)].tolist()]


def pattern(values):
    return [None if value is None else values.index(value) for value in values]


@pytest.mark.parametrize("name", GIANT_STEPS)
def test_giant_steps_has_the_published_values(name):
    symbols = np.array([chord_index(*parse_chord(chord)) for chord in ["B", "D7", "G", "Bb7", "Eb", "Am7", "D7"]])
    beats = np.array([0.0, 2, 4, 6, 8, 12, 14])
    piece = Piece("steps", "chords", symbols, beats, beats + 2, beats % 4, 0 * beats + 4)
    assert pattern(values_of(name, piece)) == pattern(GIANT_STEPS[name])


@pytest.mark.parametrize("piece", [charts(1)[0], tunes(1)[0]], ids=["chords", "melody"])
def test_only_absolute_viewpoints_change_with_the_key(piece):
    moved = piece.symbols + 6
    if piece.mode == "chords":
        moved = np.where(piece.symbols == 144, 144, (piece.symbols + 72) % 144)
    for name, primitive in PRIMITIVES[piece.mode].items():
        same = values_of(name, piece) == values_of(name, replace(piece, symbols=moved))
        assert same == (not primitive.absolute and name != "Opening"), name


def test_a_misspelt_viewpoint_is_named():
    with pytest.raises(InputError, match=r"RootInnt.*did you mean RootInt"):
        parse("chords", "RootInnt x ChordType")


def test_pitch_predictions_equal_lisp_idyom_note_by_note(data):
    corpus = Corpus.from_pieces(read_pieces([data / "check/melodies/chorales.jsonl"]))
    fold = Fold(corpus, Alphabets.of("melody", corpus.events, every_symbol=False), 0, 10)
    runs = json.loads((data / "reference/chorales_fold0.json").read_text())["runs"]
    for run in runs:
        viewpoints = [" x ".join(parts) for parts in run["viewpoints"]]
        if any("thr" in name for name in viewpoints) and not run["gaps_removed"]:
            continue
        preset = Preset(mode="melody", viewpoints=viewpoints, ppm={"memories": run["models"]})
        errors = np.abs(np.concatenate(fold.surprises(preset)) - np.concatenate(run["ic"]))
        # IDyOM's static memory records where test pieces end, which moves one note.
        assert (errors > 2e-3).sum() <= (run["models"] in ("ltm", "both")), (viewpoints, run["models"])
    assert list(load_preset("pearce", "melody").viewpoints) == viewpoints


def plain_system(pieces, bias, geometric, weighted):
    """MajType and ChordType predicting the type from a short-term memory, in the words of the thesis."""
    major = {"7": 0, "maj": 0, "min7": 1, "min": 1, "NC": 2}
    types = sorted(major)
    for piece in pieces:
        models, heard, bits = [PlainPPM("C"), PlainPPM("C")], [], []
        for _, kind in map(chord_parts, piece.symbols.tolist()):
            seen = len(set(heard))
            prior = {t: heard.count(t) + seen / (len(types) + 1 - seen) if weighted and heard else 1 for t in types}
            groups = models[0].predict(range(3))
            shared = [groups[major[t]] * prior[t] / sum(prior[u] for u in types if major[u] == major[t]) for t in types]
            views = np.array([shared, models[1].predict(types)])
            weights = (-(views * np.log2(views)).sum(axis=1) / np.log2(len(types))) ** -bias
            weights /= weights.sum()
            p = np.prod(views ** weights[:, None], axis=0) if geometric else weights @ views
            bits.append(-np.log2(p[types.index(kind)] / p.sum()))
            models[0].learn(major[kind])
            models[1].learn(kind)
            heard.append(kind)
        yield bits


@pytest.mark.parametrize("combination", ["geometric", "arithmetic"])
@pytest.mark.parametrize("weighted", [False, True])
def test_combination_and_inverse_follow_the_thesis(combination, weighted):
    pieces = charts(4)
    ppm = {"predict": ["type"], "memories": "stm", "stm": {"escape": "C"}, "viewpoint_bias": 3}
    ppm |= {"combination": combination, "weighted_inverse": weighted}
    result = evaluate(pieces, Preset(mode="chords", viewpoints=["MajType", "ChordType"], ppm=ppm), 2)
    expected = list(plain_system(pieces, 3, combination == "geometric", weighted))
    assert np.allclose(result.surprises, expected, atol=1e-4)


def test_separate_attributes_add_their_bits():
    def bits(*predict):
        preset = Preset(mode="melody", viewpoints=["cpitch x dur"], ppm={"predict": predict})
        return evaluate(tunes(6), preset, 3).bits_per_event

    assert bits("pitch", "duration") == pytest.approx(bits("pitch") + bits("duration"))
    assert bits("pitch x duration") != pytest.approx(bits("pitch", "duration"), abs=0.01)


def test_viewpoints_that_need_the_bar_drop_out_without_one():
    bare = [replace(piece, positions=None, bar_lengths=None) for piece in charts(6)]
    hedges = load_preset("hedges", "chords")
    rest = hedges.model_copy(update={"viewpoints": [name for name in hedges.viewpoints if "PosInBar" not in name]})
    assert np.allclose(evaluate(bare, hedges, 3).surprises, evaluate(charts(6), rest, 3).surprises)
