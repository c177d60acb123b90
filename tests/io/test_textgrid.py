import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

from forehear.errors import InputError
from forehear.io.formats.textgrid import Span, Tier, read_textgrid, render, write_textgrid
from forehear.messages import Labels, Mark

AWKWARD = 'say "ü" item [2]:\n xmin = 3 ! ɛ'


def praat(program, folder, script):
    (folder / "do.praat").write_text(script, encoding="utf-8")
    command = [program("praat"), "--no-pref-files", "--utf8", "--run", str(folder / "do.praat")]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def test_agrees_with_praatio_on_ordinary_files(data):
    for path in sorted(data.glob("*/speech/*/*.TextGrid"))[::6]:
        theirs = textgrid.openTextgrid(str(path), includeEmptyIntervals=False, reportingMode="silence").tiers
        assert [(tier.name, [(s.start, s.text) for s in tier.spans]) for tier in read_textgrid(path)] == [
            (tier.name, [(entry[0], entry.label) for entry in tier.entries]) for tier in theirs
        ]


@pytest.mark.parametrize("form", ["text file", "short text file", "chronological text file"])
def test_reads_what_praat_saves(program, tmp_path, form):
    script = f"""Create TextGrid: -1, 2, "words tones", "tones"
Insert boundary: 1, 0.00001
Set interval text: 1, 1, "a ""ɛ"" [1] 2"
Insert point: 2, 1.5, "H*L"
Save as {form}: "a.TextGrid"
"""
    praat(program, tmp_path, script)
    assert read_textgrid(tmp_path / "a.TextGrid") == [
        Tier("words", [Span(-1, 1e-5, 'a "ɛ" [1] 2')]),
        Tier("tones", [Span(1.5, 1.5, "H*L")], points=True),
    ]


def test_praat_opens_what_is_rendered_and_loses_nothing(program, tmp_path):
    marks = [("marker", AWKWARD), ("marker", "at the same time"), ("gap", None), ("silence", None)]
    strengths = {"accent_strength": 1.0, "boundary_strength": 1.0, "accent_type": "L*H", "boundary_type": "H%"}
    messages = [
        Labels(stream="s", t=0.2, t_known=1, seq=0, end=0.5, accent=True, boundary=True, **strengths),
        *(Mark(stream="s", t=1.0, t_known=1.0, what=what, text=text) for what, text in marks),
    ]
    (tmp_path / "a.TextGrid").write_text(render(messages, 1.0), encoding="utf-8")
    praat(program, tmp_path, 'Read from file: "a.TextGrid"\nSave as text file: "b.TextGrid"\n')
    assert {tier.name: tier.spans for tier in read_textgrid(tmp_path / "b.TextGrid") if tier.spans} == {
        "accents": [(0.2, 0.5, "L*H")],
        "boundaries": [(0.5, 0.5, "H%")],
        "gaps": [(1, 1, "gap")],
        "markers": [(1, 1, AWKWARD), (1.001, 1.001, "at the same time")],
    }


def test_praat_opens_an_empty_rendering(program, tmp_path):
    (tmp_path / "a.TextGrid").write_text(render([], 0.0))
    assert (
        praat(program, tmp_path, 'Read from file: "a.TextGrid"\nn = Get number of tiers\nwriteInfo: n\n').strip() == "7"
    )


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")).map(str.strip).filter(bool), max_size=4))
def test_any_text_survives(tmp_path_factory, texts):
    tiers = [Tier("t", [Span(n, n + 0.5, text) for n, text in enumerate(texts)])]
    path = tmp_path_factory.getbasetemp() / "any.TextGrid"
    path.write_bytes(write_textgrid(tiers, 9).encode())
    assert read_textgrid(path) == tiers


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_encodings_and_line_ends_make_no_difference(tmp_path, encoding):
    tiers = [Tier("Wörter", [Span(0.5, 1, "Tür")])]
    (tmp_path / "a").write_bytes(write_textgrid(tiers, 2).replace("\n", "\r\n").encode(encoding))
    assert read_textgrid(tmp_path / "a") == tiers


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda raw: raw[:-60], "ends too soon"),
        (lambda raw: raw.replace(b"0.5", b"0,5"), "line 17: '0,5' is not a number"),
        (lambda raw: raw.replace(b"intervals: size = 3", b"intervals: size = 2"), "more follows"),
        (lambda raw: raw.replace(b"xmin = 0.5", b"xmin = 1.5"), "ends before it starts"),
        (lambda raw: raw.decode().encode("latin-1"), "not UTF-8"),
        (lambda raw: b"", "not a TextGrid"),
        (lambda raw: b"ooBinaryFile\x08TextGrid", "binary"),
    ],
)
def test_faults_are_named(tmp_path, spoil, cause):
    (tmp_path / "a").write_bytes(spoil(write_textgrid([Tier("words", [Span(0.5, 1, "Tür")])], 2).encode()))
    with pytest.raises(InputError, match=cause):
        read_textgrid(tmp_path / "a")


@pytest.mark.parametrize(
    ("entry", "cause"), [('3 0 1 "a"', "line 3: .* tier 3, and there are 1"), ("1 0 1", "too soon")]
)
def test_faults_of_a_chronological_textgrid_are_named(tmp_path, entry, cause):
    (tmp_path / "a").write_text(f'"Praat chronological TextGrid text file"\n0 2 1 "IntervalTier" "words" 0 2\n{entry}')
    with pytest.raises(InputError, match=cause):
        read_textgrid(tmp_path / "a")


def test_praatio_opens_what_is_rendered(tmp_path):
    (tmp_path / "a.TextGrid").write_text(render([Mark(stream="s", t=1.0, t_known=1.0, what="marker", text="B")], 2.0))
    assert textgrid.openTextgrid(str(tmp_path / "a.TextGrid"), False).getTier("markers").entries[0].label == "B"
