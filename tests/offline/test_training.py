import json
import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from forehear import InputError, Predictor
from forehear.config.preset import Preset, load_preset
from forehear.engine.viewpoints.alphabets import Alphabets
from forehear.io.store import stored
from forehear.io.store.styles import load_style, save_style
from forehear.offline.corpus import Corpus, read_pieces
from forehear.offline.evaluate import evaluate
from forehear.offline.training.folds import Fold
from forehear.offline.training.selection import pool_of, select
from forehear.offline.training.style import train
from forehear.symbols import NAMES, chord_parts
from tests.conftest import RELEASED
from tests.support.command import forehear, invoke
from tests.support.made_up import charts, tunes


def heard(style, piece):
    predictor = Predictor(style, 256)
    symbols = [NAMES[piece.mode][symbol] for symbol in piece.symbols]
    return np.array([predictor.step(s, t).surprise for s, t in zip(symbols, piece.onsets, strict=True)])


@pytest.fixture
def corpus_file(tmp_path):
    lines = []
    for piece in charts(12):
        roots, types = zip(*map(chord_parts, piece.symbols.tolist()), strict=True)
        lines.append(json.dumps({"id": piece.id, "root": roots, "type": types}))
    (tmp_path / "charts.jsonl").write_text("\n".join(lines))
    return tmp_path / "charts.jsonl"


@pytest.mark.parametrize(
    ("make", "preset", "most"),
    [(charts, "default", 1.6), (charts, "hedges", 2.2), (tunes, "default", 2.4), (tunes, "pearce", 3.2)],
)
def test_ten_pieces_make_a_style_that_survives_its_file(make, preset, most, tmp_path):
    pieces = make(14)
    style = train(Corpus.from_pieces(pieces[:10]), load_preset(preset, pieces[0].mode))
    save_style(tmp_path / "mine.style", style)
    bits = np.array([heard(style, piece) for piece in pieces[10:]])
    assert bits.mean() < most
    assert np.allclose([heard(load_style(tmp_path / "mine.style"), piece) for piece in pieces[10:]], bits, atol=0.02)


@pytest.mark.parametrize("preset", ["default", "hedges"])
def test_one_chord_is_enough_to_train_on(preset):
    piece = charts(1)[0]
    one = replace(piece, **{name: getattr(piece, name)[:1] for name in ("symbols", "onsets", "ends")}, positions=None)
    assert np.isfinite(heard(train(Corpus.from_pieces([one]), load_preset(preset, "chords")), piece)).all()


def test_pruning_keeps_no_context_that_one_piece_alone_holds():
    preset = Preset(mode="chords", viewpoints=["RootStep x ChordType"], mixer={"orders": [6], "cues": []})
    usual = charts(8)
    odd = replace(usual[0], symbols=np.random.default_rng(0).integers(0, 144, 24))

    def contexts(pieces, fewest):
        return set(train(Corpus.from_pieces(pieces), preset, fewest=fewest).learned.table.entries["context"].tolist())

    assert len(contexts([*usual, odd], 1) - contexts(usual, 1)) > 100
    assert contexts([*usual, odd], 2) <= contexts(usual, 1)


@pytest.mark.parametrize(("make", "preset"), [(charts, "default"), (charts, "hedges"), (tunes, "default")])
def test_an_event_does_not_inform_its_own_prediction_in_evaluation(make, preset):
    """If it did, the probabilities of all the possible last events would add up to more than 1."""
    pieces = make(4)
    corpus = Corpus.from_pieces(pieces)
    alphabets, total = Alphabets.of(corpus.kind, corpus.events, every_symbol=False), 0
    for symbol in alphabets.symbols:
        corpus.events[corpus.starts[1] - 1, 1] = symbol
        total += 2 ** -Fold(corpus, alphabets, 0, 4).surprises(load_preset(preset, corpus.kind))[0][-1]
    assert total == pytest.approx(1, abs=1e-4)


def test_the_default_beats_the_published_system_on_real_charts(data):
    pieces = read_pieces([data / "train/chords/jazz_irb.jsonl"])[:150]
    default, hedges = (
        evaluate(pieces, load_preset(name, "chords"), 2).bits_per_event for name in ("default", "hedges")
    )
    assert default < 0.9 * hedges


def test_the_pools_are_those_of_the_thesis():
    hedges = load_preset("hedges", "chords")
    assert len(pool_of(hedges)) == 64
    assert (
        len(
            pool_of(
                Preset(mode="chords", viewpoints=["Root"], ppm={"predict": ["root", "type"], "given": ["position"]})
            )
        )
        == 156
    )


@pytest.mark.parametrize("predict", [["root x type"], ["root", "type"]])
def test_selection_reports_what_evaluation_finds(predict):
    pieces, base = (
        charts(12),
        Preset(mode="chords", viewpoints=["Root"], ppm={"predict": predict, "given": ["position"]}),
    )
    found = select(Corpus.from_pieces(pieces), base, primitives=["Root", "RootInt", "ChordType"], folds=3, starts=2)
    assert any("RootInt" in name for name in found.preset.viewpoints)
    assert found.bits_per_event == pytest.approx(evaluate(pieces, found.preset, 3).bits_per_event, abs=2e-3)


def test_select_train_and_evaluate_work_together(corpus_file, tmp_path):
    preset, style = tmp_path / "mine.toml", tmp_path / "mine.style"
    assert forehear("select", corpus_file, "--viewpoints", "RootInt,ChordType", "-o", preset).returncode == 0
    figures = json.loads(forehear("evaluate", corpus_file, "--preset", preset, "--folds", 3, "--json").stdout)
    assert len(figures["pieces"]) == 12 and 0 < figures["bits_per_event"] == pytest.approx(figures["mean_of_pieces"])
    assert forehear("train", corpus_file, "--preset", preset, "-o", style).returncode == 0
    assert Predictor.load(style).style.preset.viewpoints == ("RootInt x ChordType",)


def test_train_will_not_write_over_the_music(corpus_file):
    before, done = corpus_file.read_bytes(), forehear("train", corpus_file, "-o", corpus_file)
    assert done.returncode == 2 and "cannot go under" in done.stderr and corpus_file.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: b"", "not a forehear style"),
        (lambda content: content[:-100], "cut short"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: content.replace(b'"version":"1"', b'"version":"9"'), "newer"),
    ],
)
def test_a_broken_style_is_refused_by_name(spoil, cause, tmp_path):
    (tmp_path / "broken.style").write_bytes(spoil((RELEASED / "mixer-1.style").read_bytes()))
    with pytest.raises(InputError, match=f"broken.style.*{cause}"):
        Predictor.load(tmp_path / "broken.style")


def test_a_style_whose_arrays_do_not_fit_its_preset_is_refused(tmp_path):
    arrays, facts = stored.load(RELEASED / "mixer-1.style", "style")
    stored.save(tmp_path / "odd.style", "style", arrays | {"rows": arrays["rows"][:-1]}, facts)
    with pytest.raises(InputError, match="malformed: rows"):
        Predictor.load(tmp_path / "odd.style")


@pytest.mark.parametrize("name", ["mixer-1", "weighted-1"])
def test_styles_of_each_format_still_predict_as_they_did(name):
    """These files stand for what users have stored. They were trained on `made_up`, and are never made again."""
    style = load_style(RELEASED / f"{name}.style")
    piece = (charts if style.preset.mode == "chords" else tunes)(1, seed=5)[0]
    assert heard(style, piece) == pytest.approx(json.loads((RELEASED / f"{name}.json").read_text()), abs=2e-3)


def test_the_scale_of_level_is_the_surprise_at_unheard_pieces():
    random = np.random.default_rng(0)
    pieces = [replace(piece, symbols=12 * random.integers(0, 12, len(piece))) for piece in charts(30)]
    style = train(Corpus.from_pieces(pieces[:10]), load_preset("default", "chords"))
    assert style.usual_surprise == pytest.approx(np.mean([heard(style, piece) for piece in pieces[10:]]), rel=0.15)


@pytest.mark.parametrize(
    ("viewpoint", "predict", "cause"),
    [
        ("Root x ChordType x PosInBar", [], "never defined"),
        ("PosInBar", ["position"], "does not give it"),
    ],
)
def test_music_that_lacks_what_a_preset_needs_is_refused(viewpoint, predict, cause):
    bare = [replace(piece, positions=None) for piece in charts(4)]
    with pytest.raises(InputError, match=cause):
        evaluate(bare, Preset(mode="chords", viewpoints=[viewpoint], ppm={"predict": predict}), 2)


def test_a_viewpoint_that_is_told_the_beat_cannot_predict_the_position():
    with pytest.raises(InputError, match="can predict position"):
        evaluate(charts(4), Preset(mode="chords", viewpoints=["PosInBar x Beat"], ppm={"predict": ["position"]}), 2)


@pytest.mark.parametrize(
    "tables", ["[mixer]\norders = [1, 2]\ncues = []", "[mixer]\norders = [1]\ncues = []\n[ppm.decay]"]
)
def test_a_preset_that_contradicts_itself_is_refused(tables, tmp_path):
    (tmp_path / "odd.toml").write_text(f'viewpoints = ["Root"]\n{tables}')
    with pytest.raises(InputError, match=r"odd.toml.*mixer"):
        load_preset(str(tmp_path / "odd.toml"), "chords")


@pytest.mark.parametrize(
    ("pieces", "flags", "readable", "said"),
    [
        (12, [], False, "4 or more of its pieces"),
        (3, [], False, "2 or more of its pieces"),
        (12, ["--prune", 1], True, "can be read back"),
        (12, ["--preset", "hedges"], True, "every piece whole"),
    ],
)
def test_train_hides_the_music_or_says_that_it_does_not(corpus_file, tmp_path, caplog, pieces, flags, readable, said):
    """One piece is random, so a style that can go on with it from its first chords has kept it."""
    secret = np.random.default_rng(0).permutation(144)[:40].tolist()
    roots, types = zip(*map(chord_parts, secret), strict=True)
    lines = [*corpus_file.read_text().splitlines()[: pieces - 1], json.dumps({"id": "x", "root": roots, "type": types})]
    corpus_file.write_text("\n".join(lines))
    with caplog.at_level(logging.INFO, "forehear"):
        invoke("train", corpus_file, "-o", tmp_path / "a.style", *flags)
    predictor, names = Predictor.load(tmp_path / "a.style"), [NAMES["chords"][symbol] for symbol in secret]
    guessed = np.mean([predictor.step(now).next[0][0] == then for now, then in pairwise(names)][3:])
    assert said in caplog.text and (guessed > 0.8 if readable else guessed < 0.2)


def test_a_style_of_one_piece_keeps_its_counts_and_says_so(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "forehear"):
        invoke("train", RELEASED / "input/odd.txt", "-o", tmp_path / "a.style")
    assert "can be read back" in caplog.text and load_style(tmp_path / "a.style").learned.table.used[0] > 0
