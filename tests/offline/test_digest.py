"""Which passages a digest chooses."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forehear.errors import InputError
from forehear.io.formats.marks import parse_mark, read_marks
from forehear.io.formats.textgrid import Span, Tier, write_textgrid
from forehear.messages import Mark, Word
from forehear.offline.digest import coverage
from forehear.offline.digest.learning import learn_digest, widest_margin
from forehear.offline.digest.passages import digest
from forehear.offline.digest.problem import lay_out
from forehear.offline.digest.text import text_of
from forehear.offline.digest.values import Weights
from tests.support.results import made


def heard(found):
    return [" ".join(segment.heard) for segment in found.segments]


def random_take(random, chunks, symbols="abcd"):
    texts = [" ".join(random.choice(list(symbols), random.integers(1, 5))) for _ in range(chunks)]
    count = sum(len(text.split()) for text in texts)
    rests = dict(enumerate(random.choice([0, 0, 0, 0, 0, 0.4, 3], count)))
    return made(*texts, step=0.7, rests=rests, strengths=dict(enumerate(random.random(count) ** 6)))


def plain_score(text, edges, keep, values, cuts, seconds, shortest):
    """The worth of keeping these units, token by token, or None if that is no digest."""
    passages = []
    for unit in itertools.compress(range(len(keep)), keep):
        if passages and passages[-1][1] == unit and text.t[edges[unit]] - text.end[edges[unit] - 1] < 2:
            passages[-1][1] += 1
        else:
            passages.append([unit, unit + 1])
    lengths = [text.end[edges[after] - 1] - text.t[edges[first]] for first, after in passages]
    if not passages or sum(lengths) > seconds or min(lengths) < shortest:
        return None
    pairs = {pair for a, b in passages for pair in itertools.pairwise(text.tokens[edges[a] : edges[b]])}
    return sum(values[text.bigrams.index(pair)] for pair in pairs) + sum(cuts[a] + cuts[b] for a, b in passages)


@pytest.mark.parametrize("seed", range(40))
def test_the_integer_program_finds_what_brute_force_does(seed):
    random = np.random.default_rng(seed)
    text = text_of(random_take(random, 7), 100)
    edges = text.units(compress=seed % 2 == 1, longest=100)
    if len(edges) > 13:
        edges = text.units(compress=False, longest=100)
    # Learned values may have either sign.
    values = random.integers(-3 if seed % 4 > 1 else 1, 9, len(text.bigrams)).astype(float)
    cuts = random.integers(-2, 2 if seed % 4 > 1 else 1, len(edges)).astype(float)
    terms = values, cuts, random.integers(3, 10) + 0.05, random.choice([1.01, 2.05])
    choices = itertools.product([False, True], repeat=len(edges) - 1)
    scores = [score for keep in choices if (score := plain_score(text, edges, keep, *terms)) is not None]
    chosen, proven = coverage.best(lay_out(text, edges, text.bigram, *terms))
    assert proven
    assert plain_score(text, edges, chosen, *terms) == max(scores, default=None)


@given(
    st.integers(0, 10**6),
    st.floats(1, 25),
    st.sampled_from(["mmr", "coverage", "compress"]),
    st.sampled_from(["frequency", "surprise"]),
)
def test_segments_are_in_order_apart_and_within_the_budget(seed, seconds, method, value):
    random = np.random.default_rng(seed)
    found = digest(random_take(random, random.integers(1, 14)), seconds, method=method, value=value)
    assert found.seconds <= seconds + 1e-6
    assert all(segment.end - segment.t >= 1 for segment in found.segments)
    assert all(a.end <= b.t for a, b in itertools.pairwise(found.segments))
    assert 0 <= found.coverage <= 1 + 1e-9


def test_every_method_keeps_each_theme_once():
    take = made(*["a b c"] * 6, *["x y z"] * 4, "p q r", rests=dict.fromkeys(range(2, 40, 3), 3))
    for method in ("mmr", "coverage", "compress"):
        assert heard(digest(take, 6, method=method)) == ["a b c", "x y z"]


def test_compression_cuts_inside_a_chunk_only_at_a_boundary():
    # Two whole chunks fill the budget, but so do the four openings, which hold all that recurs.
    endings = iter("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")
    openings = ["a b c", "d e f", "g h i", "j k l"]
    chunks = [" ".join([opening, *itertools.islice(endings, 3)]) for opening in openings * 3]
    rests, boundaries = dict.fromkeys(range(5, 72, 6), 3), dict.fromkeys(range(2, 72, 6), 0.9)
    assert sorted(heard(digest(made(*chunks, rests=rests, strengths=boundaries), 12))) == openings
    for strengths, method in (({}, "compress"), (boundaries, "coverage")):
        whole = heard(digest(made(*chunks, rests=rests, strengths=strengths), 12, method=method))
        assert len(whole) == len(set(whole) & set(chunks)) == 2


def test_surprise_keeps_the_shock_and_not_its_expected_return():
    take = made(*["a b c d"] * 5, "a b X d", *["a b c d"] * 5, "a b X d", surprises={22: 14, 46: 3})
    [shock] = digest(take, 8, value="surprise").segments
    assert shock.t <= 21
    assert 23 <= shock.end <= 30


def test_a_loop_is_not_padded_and_a_short_take_is_kept_whole():
    assert digest(made(*["a b c d"] * 50), 60).seconds == 8
    assert [segment[:2] for segment in digest(made("a b", "a b"), 60).segments] == [(0, 4)]


def test_passages_are_as_long_as_asked():
    take = random_take(np.random.default_rng(4), 40)
    assert min(end - t for t, end, _ in digest(take, 20).segments) < 8
    assert min(end - t for t, end, _ in digest(take, 20, shortest=8).segments) >= 8


def test_a_chord_held_for_longer_than_the_digest_is_cut_short():
    assert [segment[:2] for segment in digest(made("a", step=100), 5).segments] == [(0, 5)]


def test_no_passage_reaches_over_a_new_piece():
    take = made("a b", "c d")
    take.messages.append(Mark(stream="made", t=2, t_known=2, what="piece"))
    assert heard(digest(take, 60)) == ["a b", "c d"]


def test_pruning_a_long_take_stays_near_the_proven_best():
    take = random_take(np.random.default_rng(1), 150, "abcdefg")
    pruned, whole = digest(take, 15), digest(take, 15, exact=True)
    assert (pruned.optimal, whole.optimal) == (False, True)
    assert pruned.coverage >= 0.93 * whole.coverage


def test_words_are_the_concepts_where_there_are_some():
    said = ["one two three four", "Red, green blue gold", "five six seven eight", "red green blue gold."]
    take = made(*["s s s s s s s s"] * 4, step=0.5, rests=dict.fromkeys((7, 15, 23), 3))
    flags = {"accent": False, "accent_strength": 0, "boundary": False, "boundary_strength": 0, "stream": "made"}
    words = [
        Word(
            t=(t := take.rows[2 * n].event.t),
            end=t + 1,
            t_known=t,
            text=text,
            first_seq=2 * n,
            last_seq=2 * n + 1,
            **flags,
        )
        for n, text in enumerate(" ".join(said).split())
    ]
    assert heard(digest(replace(take, messages=take.messages + words), 4)) == ["red green blue gold"]


def licks(seed):
    """A take of common filler, with three rare figures from another set of symbols, and where those are."""
    random = np.random.default_rng(seed)
    chunks = [" ".join(random.choice(list("abc"), 4)) for _ in range(40)]
    places = sorted(random.choice(np.arange(1, 40, 3), 3, replace=False))
    for place in places:
        chunks[place] = " ".join(random.permutation(list("stuvwxyz"))[:4])
    return made(*chunks, rests=dict.fromkeys(range(3, 160, 4), 2)), [(6.0 * n, 6.0 * n + 4) for n in places]


def test_what_marks_teach_carries_over_to_another_take(tmp_path):
    learn_digest([licks(1), licks(2)]).save(tmp_path / "taste")
    take, wanted = licks(3)
    assert [segment[:2] for segment in digest(take, 12, value=Weights.load(tmp_path / "taste")).segments] == wanted
    assert not {segment[:2] for segment in digest(take, 12).segments} & set(wanted)
    with pytest.raises(InputError, match="learned on melody"):
        digest(take, 12, value=Weights("melody", {}))
    with pytest.raises(InputError, match="holds no whole passage"):
        learn_digest([(take, [(900, 910)])])


def test_the_margin_is_the_textbook_one():
    # The shortest w with w1 >= 0.4 and 2 w2 >= 0.6. A constraint that it already meets changes nothing.
    planes, losses = np.array([[0, 0], [1.0, 0], [0, 2], [1, 1]]), np.array([0, 0.4, 0.6, 0.5])
    assert widest_margin(planes, losses) == pytest.approx([0.4, 0.3], abs=1e-4)


def test_marks_as_people_write_them(tmp_path):
    assert [parse_mark(text) for text in ("1:20-1:45.5", "80 – 105,5", "0:01:20 105.5 solo")] == [(80, 105.5)] * 3
    audacity = tmp_path / "labels.txt"
    audacity.write_bytes(b"\xef\xbb\xbf1.500000\t4.000000\tgood\r\n\\\t100.0\t900.0\r\n7.0\t7.0\tpoint\r\n\r\n")
    praat = tmp_path / "a.TextGrid"
    praat.write_text(write_textgrid([Tier("words", [Span(0, 1, "no")]), Tier("Marks", [Span(1.5, 4, "x")])], 9))
    assert read_marks(audacity) == read_marks(praat) == [(1.5, 4)]
    for bad in ("5-2", "solo", "nan-inf"):
        with pytest.raises(InputError, match="mark"):
            parse_mark(bad)
    with pytest.raises(InputError, match=r"missing\.txt: No such file"):
        read_marks(tmp_path / "missing.txt")
