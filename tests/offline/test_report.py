"""The report in Chromium, and results as data frames and plots."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from forehear import InputError
from forehear.cli.commands.report import report as report_command
from forehear.config.settings import Settings
from forehear.io.records import message_of
from forehear.io.results import tables
from forehear.messages import Colour, HeardBeat, Mark, Word
from forehear.offline.analysis.frames import to_frame
from forehear.offline.analysis.result import Result, hear
from forehear.offline.analyze import Hearing, Job, analyze
from forehear.offline.report.sound import as_mp3
from forehear.offline.report.writing import report
from forehear.piece import Source
from forehear.signals import Audio
from forehear.symbols import NAMES, chord_parts
from tests.support.pages import (
    NOTE_SOUNDS,
    NOTE_TEXTS,
    PHONE,
    SIDEWAYS,
    SIGNS,
    TABLET,
    TEXT,
    await_sound,
    flaws,
    overprinted,
    reading,
    settle,
    texts,
)
from tests.support.results import made
from tests.support.rig import wait_for

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

RELEASED = Path(__file__).parents[1] / "released/acad0a7/takes"
LOOP = "C:maj A:min D:min7 G:7"
MARKUP = "</script><!-- <b>&amp; $title"
YELLOW = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return data.some((red, n) => n % 4 === 0 && red === 255 && data[n + 1] === 226 && data[n + 2] === 80);
}"""


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some results. It must raise no error and fetch nothing but itself."""
    page, out = browser.new_page(viewport={"width": 1400, "height": 900}), tmp_path / "page.html"
    page.set_default_timeout(60_000)
    page.add_init_script(NOTE_TEXTS + NOTE_SOUNDS)
    errors, fetched = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: request.url.startswith("blob:") or fetched.append(request.url))

    def show(*results):
        if results:
            report(*results, out=out)
        page.goto("about:blank")
        page.goto(out.as_uri())
        return page

    yield show
    page.close()
    assert (errors, {url.partition("#")[0] for url in fetched}) == ([], {out.as_uri()})


def shocked(name="made"):
    return made(*[LOOP] * 40, "C:maj A:min Gb:maj G:7", *[LOOP] * 9, surprises={0: 30, 162: 15}, name=name)


def test_a_moment_says_what_was_expected_and_brings_the_timeline_there(show):
    page = show(shocked())
    moment = page.locator(".moments tbody tr").first
    expect(moment.locator("td")).to_have_text(["2:42.0", "Am", "G♭", "15.0", "G7 50% F 25%"])
    page.locator(".recurring tbody tr").click()
    page.locator(".recurring tbody tr").click()
    expect(page.locator(".recurring td")).to_have_text(["0", "49", "C Am Dm7 G7", ""])
    expect(page.locator(".reading")).to_contain_text("0:04.0 C 2.0 bits")
    page.locator(".overview").click()
    page.wait_for_function(f"() => !({YELLOW})(document.querySelector('.timeline'))")
    moment.click()
    page.wait_for_function(f"() => ({YELLOW})(document.querySelector('.timeline'))")
    page.locator(".timeline").press("ArrowRight")
    expect(page.locator(".reading")).to_contain_text("2:43.0 G7")
    expect(page.locator(".digest tbody")).to_contain_text("Am G♭ G7")


def test_names_keys_colours_and_what_was_expected_are_shown(show):
    take = made("C:maj G:special Gb:maj C:maj", step=4, surprises={1: 9})
    said = {"key": "Db:maj", "name": "F/G", "numeral": "III", "expected": [("Gb:maj", 0.75)], "rank": 0.97, "echo": 0}
    messages = [replace(m, **said) if (m.kind, m.t) == ("event", 4) else m for m in take.messages]
    tones = {"pitches": (43,), "bass": 43, "colour_surprise": 1, "tension": 0}
    messages.append(HeardBeat(stream="s", t=4, t_known=4, bpm=90.2, confidence=1, next_t=4.7))
    page = show(replace(take, messages=[*messages, Colour(stream="s", t=5, t_known=5, seq=1, name="Fm/G", **tones)]))
    moment = page.locator(".moments tbody tr").first
    expect(moment.locator("td")).to_have_text(["0:04.0", "C", "F/G", "9.0", "G♭ 75%"])
    expect(page.locator(".figures")).to_contain_text("main keyD♭")
    page.get_by_role("button", name="All signs").click()
    expect(page.locator("#signs dt:visible")).to_contain_text(["surprise", "chunk", "digest", "rank"])
    page.get_by_role("button", name="Close").click()
    moment.click()
    expect(page.locator(".reading")).to_contain_text(
        "III in D♭ · then Fm/G · 90 bpm · rank 0.97 · as at 0:00.0 · expected G♭"
    )


def test_two_takes_stand_side_by_side_and_can_move_together(show):
    page = show(shocked("monday"), shocked("friday"))
    expect(page.locator("h2")).to_have_text(["monday", "friday"])
    left, right = (article.bounding_box() for article in page.locator("article").all())
    assert (left["y"], left["x"] + left["width"] <= right["x"]) == (right["y"], True)
    page.check("#together input")
    page.locator(".overview").first.click()
    other = f"({YELLOW})(document.querySelectorAll('.timeline')[1])"
    page.wait_for_function(f"() => !{other}")
    page.locator(".moments tbody tr").first.click()
    page.wait_for_function(f"() => {other}")


def test_names_words_and_markers_stay_text(show):
    take = made(LOOP, LOOP, surprises={2: 9}, name=MARKUP)
    flags = {"accent": False, "accent_strength": 0, "boundary": False, "boundary_strength": 0}
    word = Word(stream="s", t=2, t_known=3, end=4, text=MARKUP, first_seq=2, last_seq=3, **flags)
    marker = Mark(stream="s", t=1, t_known=1, what="marker", text=MARKUP)
    page = show(replace(take, messages=[*take.messages, word, marker]), Result("silence", [], 3))
    expect(page.locator("h2").first).to_have_text(MARKUP)
    expect(page.locator(".moments tbody tr").first).to_contain_text(MARKUP)
    expect(page.locator(".about").last).to_have_text("nothing was heard")
    assert page.title().startswith(MARKUP)


def test_a_word_may_start_before_its_first_syllable(show):
    take = made("C:maj G:7", rests={0: 3})
    late = [replace(message, t=message.t + 0.2) for message in take.messages]
    flags = {"accent": False, "accent_strength": 0, "boundary": False, "boundary_strength": 0, "stream": "s"}
    word = Word(t=0, t_known=2, end=1.5, text="early", first_seq=0, last_seq=0, **flags)
    expect(show(replace(take, messages=[*late, word])).locator(".digest tbody td")).to_have_text(
        ["0:00.0", "1.5", "early"]
    )


def test_the_command_reports_a_chart_and_keeps_its_input(show, tmp_path):
    (chart := tmp_path / "tune.txt").write_text("| C | Am | Dm7 | G7 |\n" * 4)
    command = [sys.executable, "-m", "forehear", "report", chart, "-o"]
    subprocess.run([*command, tmp_path / "page.html"], check=True)
    expect(show().locator(".figures")).to_contain_text("chords16")
    usual = (tmp_path / "page.html").read_bytes()
    subprocess.run([*command, tmp_path / "page.html", "--preset", "hedges"], check=True)
    assert (tmp_path / "page.html").read_bytes() != usual
    (link := tmp_path / "link.html").symlink_to(chart)
    refused = subprocess.run([*command, link], capture_output=True, text=True)
    assert (refused.returncode, chart.read_text()[:5]) == (2, "| C |")


def test_a_frame_holds_what_the_csv_does(tmp_path):
    pandas = pytest.importorskip("pandas")
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("| C | Am | Dm7 | G7 |\n" * 3)
    result = hear(tmp_path / "a.txt")
    frame = result.to_frame()
    written = pandas.read_csv(io.StringIO(tables.CSV_HEADER + "".join(tables.as_csv(result.messages))))
    for column in ("t", "end", "surprise", "accent", "tonal_centre"):
        assert frame[column].tolist() == pytest.approx(written[column].tolist())
    assert "painte" not in frame
    assert to_frame(analyze(tmp_path)).groupby("stream").size().to_dict() == {"a": 12, "b": 12}
    assert len(result.to_frame("chunk")) == frame.chunk_start.sum()
    assert to_frame([]).surprise.empty
    with pytest.raises(InputError, match="kind"):
        result.to_frame("chunks")


def test_a_plot_shows_the_surprise_between_two_times():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    ax = shocked(r"$\nothing$").plot(160.5, 163.5, figure.subplots())
    figure.savefig(io.BytesIO())
    assert [line[1].tolist() for line in ax.collections[0].get_segments()] == [[160, 2], [161, 2], [162, 15], [163, 2]]
    assert [text.get_text() for text in ax.texts] == ["C", "Am", "Gb", "G7"]


SONG = "C:maj E:7 A:min C:7 F:maj F:min E:min7 A:7", "D:min7 G:7 Bb:7 A:7 Ab:maj G:sus G:7 C:maj"


def rehearsals():
    """The same song, the second time after five other chords."""
    return made(*SONG, name="monday"), made("D:maj B:min D:maj G:maj B:min", *SONG, *[LOOP] * 9, name="friday")


def apart(page, name="E7"):
    """How many pixels further right a chord is in the second timeline than in the first."""
    settle(page)
    first, second = (
        next(box["left"] for box in texts(canvas, name) if box["text"] == name)
        for canvas in page.locator(".timeline").all()
    )
    return round(second - first)


def test_two_takes_are_lined_up_at_one_scale_and_stay_so(show):
    page = show(*rehearsals())
    assert (apart(page), apart(page, "Fm")) == (0, 0)
    for key in ("-", "-", "-", "+", "+", "+", "Home"):
        page.keyboard.press(key)
    assert (apart(page), apart(page, "Fm")) == (0, 0)
    page.uncheck("#together input")
    page.locator(".timeline").last.dispatch_event("wheel", {"deltaX": -40})
    page.check("#together input")
    page.locator(".timeline").first.dispatch_event("wheel", {"deltaX": -4000})
    assert apart(page) == 40
    page.click("#line-up")
    assert apart(page) == 0


def test_takes_in_other_keys_and_tempos_are_lined_up_too(show):
    def played(chart, step):
        take = made(chart, step=step)
        roots = [chord_parts(NAMES["chords"].index(symbol))[0] for symbol in chart.split()]
        return replace(
            take, messages=[replace(m, root=roots[m.seq]) if m.kind == "event" else m for m in take.messages]
        )

    page = show(played("C:7 F:7 Bb:7 A:7 D:7 Ab:7 G:7", 1), played("E:7 F:7 G:7 D:7 G:7 C:7 B:7 E:7 Bb:7 A:7", 2))
    page.wait_for_url("**from=-0.300_6.700*")
    page.keyboard.press("End")
    page.keyboard.press("l")
    settle(page)
    ours, theirs = (texts(canvas, "7") for canvas in page.locator(".timeline").all())
    last = [max(box["left"] for box in boxes if box["text"] == name) for boxes, name in ((ours, "G7"), (theirs, "A7"))]
    assert last[0] == pytest.approx(last[1], abs=3)


def test_a_chunk_has_one_number_in_both_takes_and_a_tablet_shows_both(show):
    page = show(made(*SONG * 9, name="monday"), made(LOOP, *SONG[::-1] * 9, name="friday"))
    for lists in page.locator(".recurring").all():
        expect(lists.locator("tr", has_text="E7").locator("button")).to_have_text("0")
    page.set_viewport_size(TABLET)
    page.locator(".digest tbody tr").last.click()
    for timeline in page.locator(".timeline").all():
        expect(timeline).to_be_in_viewport(ratio=0.99)
    upper, lower = (picture.bounding_box() for picture in page.locator(".picture").all())
    assert upper["y"] + upper["height"] <= lower["y"] + 1


def spoken(words, step, accents=()):
    take = made(" ".join(["rise:long"] * len(words)), step=step, surprises={3: 7})
    messages = [replace(message, root=None) if message.kind == "event" else message for message in take.messages]
    for n, text in enumerate(words):
        flags = {"accent": n in accents, "accent_strength": 0, "boundary": False, "boundary_strength": 0}
        span = {"t": n * step, "t_known": n * step, "end": (n + 1) * step, "first_seq": n, "last_seq": n}
        messages.append(Word(stream="s", text=text, **span, **flags))
    return replace(take, messages=messages)


def test_a_word_that_does_not_fit_leaves_a_sign_and_an_accented_one_is_kept(show):
    words = [f"extraordinarily{n}" for n in range(12)]
    page = show(spoken(words, 0.1, accents={5}))
    page.set_viewport_size(PHONE)
    settle(page)
    settle(page)
    written = texts(page.locator(".timeline"), "extraordinarily5")
    shown = sum(box["text"] in words or box["text"].endswith("…") for box in written)
    assert 0 < shown < 12 and sum(box["text"] == "·" for box in written) == 12 - shown
    assert overprinted(written) == []


def test_only_surprises_are_listed_and_an_old_take_s_odds_only_where_they_scored(show):
    page = show(made("C:maj G:7 C:maj G:7 C:maj F:min", step=4, surprises={1: 1, 3: 9, 4: 0.4, 5: 8}))
    expect(page.locator(".moments tbody td:nth-child(3)")).to_have_text(["G7", "Fm"])
    expect(page.locator(".moments tbody td:last-child")).to_have_text(["", "G7 50% F 25%"])


@pytest.mark.parametrize("size", [PHONE, SIDEWAYS])
def test_a_row_stays_under_the_pointer_and_is_never_behind_the_timeline(show, size):
    page = show(made(*SONG * 16, surprises=dict.fromkeys(range(5, 250, 20), 9)))
    page.set_viewport_size(size)
    button = page.locator(".recurring button").first
    button.focus()
    box = button.bounding_box()
    for turn in (1, 2, 3):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        expect(page.locator(".reading")).to_contain_text(f"chunk 0, {turn} of 16")
        assert button.bounding_box() == box
    page.locator(".digest button").last.focus()
    on_top = """() => {
      const { x, y } = document.activeElement.getBoundingClientRect();
      return document.elementFromPoint(x + 3, y + 3) === document.activeElement;
    }"""
    for _ in range(page.locator("td button").count() - 1):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(on_top)


def test_keys_travel_and_a_reload_keeps_the_place(show):
    page = show(made(*[LOOP] * 100, step=0.7, surprises={101: 9}))
    reading = page.locator(".reading")
    page.locator(".moments tbody tr").first.click()
    for key, time in (("ArrowRight", "1:11.4"), ("End", "4:39.3"), ("Home", "0:00.0"), ("5", "2:19.3")):
        page.keyboard.press(key)
        expect(reading).to_contain_text(time)
    page.keyboard.press("Shift+ArrowRight")
    expect(reading).to_contain_text("2:4")
    page.keyboard.press("+")
    page.wait_for_url("**zoom=0.5*")
    before = reading.text_content(), [box["text"] for box in texts(page.locator(".timeline"))]
    page.reload()
    assert (reading.text_content(), [box["text"] for box in texts(page.locator(".timeline"))]) == before


def test_all_can_be_read_and_hit_on_a_small_screen(show):
    page = show(spoken(["internationalisation"] * 40, 0.3), shocked("a-long-name-" * 5))
    for size in (PHONE, SIDEWAYS, TABLET):
        page.set_viewport_size(size)
        settle(page)
        assert flaws(page) == []


def test_a_take_shows_what_was_sent_unless_it_is_heard_afresh(show, tmp_path):
    take = RELEASED / "symbols"
    sent = [
        record for record in map(json.loads, (take / "messages.jsonl").read_text().splitlines()) if "next" in record
    ]
    mean = f"mean surprise{sum(record['surprise'] for record in sent) / len(sent):.2f} bits"
    page = show(hear(take))
    expect(page.locator(".about")).to_have_text("chords · as heard when it was played")
    expect(page.locator(".figures")).to_contain_text(mean)
    report_command([take], tmp_path / "page.html", afresh=True)
    expect(show().locator(".about")).to_contain_text("heard afresh")
    expect(page.locator(".figures")).not_to_contain_text(mean)


def test_a_moment_plays_from_just_before_it(show):
    take = made(*[LOOP] * 20, step=3, surprises={40: 9})
    page = show(
        replace(take, messages=[replace(m, pitches=(m.seq,)) if m.kind == "event" else m for m in take.messages])
    )
    page.locator(".moments tbody tr").first.click()
    page.get_by_role("button", name="Play").click()
    assert await_sound(page)[0] == 39
    wait_for(lambda: 40 in page.evaluate("pitches"))
    page.keyboard.press("End")
    wait_for(lambda: 79 in page.evaluate("pitches"))
    page.keyboard.press("p")
    expect(page.locator(".play")).to_have_text("Play")


def test_a_recording_is_in_the_page_only_if_asked_for(show, tmp_path):
    result = hear(RELEASED / "audio")
    expect(show(result).locator(".play")).to_be_hidden()
    report(result, out=tmp_path / "page.html", sound=True)
    page = show()
    page.get_by_role("button", name="Play").click()
    wait_for(lambda: page.evaluate("audio.currentTime") > 0)
    assert page.evaluate("audio.duration") == pytest.approx(result.end, abs=0.2)


@pytest.mark.parametrize(
    ("rate", "speech", "kept"),
    [
        (44100, False, 44100),
        (32000, False, 32000),
        (24000, False, 24000),
        (96000, False, 16000),
        (48000, True, 16000),
        (8000, True, 8000),
    ],
)
def test_a_page_s_recording_keeps_its_times_over_lost_input(rate, speech, kept):
    tone = (0.5 * np.sin(np.arange(rate) * 2000 / rate)).astype(np.float32)
    source = Source("take", "audio", [Audio(0, tone * 0, rate), Audio(4, tone, rate)], 5)
    samples, found = soundfile.read(io.BytesIO(as_mp3(source, speech=speech)))
    assert found == kept
    assert np.flatnonzero(abs(samples) > 0.2)[[0, -1]] / found == pytest.approx([4, 5], abs=0.01)


def test_speech_has_a_transcript_the_lines_to_read_again_and_its_strongest_accents(show, tmp_path):
    script = tmp_path / "script.txt"
    script.write_text("I said blue.\nA <b>skipped line.\nNot red or green.\n")
    hearing = Hearing(Settings().changed({"speech": {"script": script}}))
    page = show(Result("read", [*map(message_of, reading())], 7, Job(tmp_path / "read.wav", "read"), hearing))
    expect(page.locator(".transcript p")).to_have_text(TEXT)
    expect(page.locator(".retakes small")).to_have_text("1 good, 2 to read again")
    expect(page.locator(".retakes tr")).to_contain_text(["line 2 again (not read): A <b>skipped line.", "line 3 again"])
    expect(page.locator(".accents tbody td")).to_contain_text(["0:02.0", "99%", "blue"])
    expect(page.locator(".moments")).to_have_count(0)
    page.locator(".retakes tr").last.click()
    expect(page.locator(".reading")).to_contain_text("0:04.0 ↗ long “<b>Not” accent strength 70%")
    page.locator(".transcript .accented").click()
    expect(page.locator(".reading")).to_contain_text("“said”")
    page.set_viewport_size(PHONE)
    settle(page)
    assert flaws(page) == []
    page.get_by_text("All signs").click()
    expect(page.locator("#signs dt")).to_contain_text(["accent strength", "main accent", "· • ●", "↘ ↗", "✓", "✗"])


def test_speech_with_no_words_is_signs(show):
    page = show(Result("said", [*map(message_of, reading(words=False))], 7))
    expect(page.locator(".transcript p")).to_have_text(SIGNS)
    expect(page.locator(".retakes")).to_have_count(0)


def test_a_take_with_words_shares_its_chunks_with_one_that_has_none(show):
    worded = spoken(list("abcdef"), 0.5)
    page = show(worded, replace(worded, name="bare", messages=[m for m in worded.messages if m.kind != "word"]))
    expect(page.locator("#together input")).to_be_checked()
    assert "0" in [box["text"] for box in texts(page.locator(".timeline").last, "0:01")]


def test_the_chosen_event_stays_in_view_when_the_screen_narrows(show):
    page = show(made(LOOP, LOOP, LOOP, LOOP, "C:maj F:min C:maj", surprises={17: 9}))
    page.locator(".moments tbody tr").click()
    settle(page)
    page.set_viewport_size(PHONE)
    wait_for(lambda: any(box["text"] == "Fm" and box["left"] < 360 for box in texts(page.locator(".timeline"))))
