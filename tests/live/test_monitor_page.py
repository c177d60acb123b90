"""The monitor page in Chromium, fed through mosquitto."""

import re
import threading
from contextlib import contextmanager
from itertools import count

import pytest

from forehear.live.child import Child
from tests.support.pages import (
    LAPTOP,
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
from tests.support.records import beat, chunk, colour, event, guess, labels, mark, publish, status
from tests.support.rig import HOST, PATIENCE, free_port, wait_for

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=PATIENCE * 1000)

pytest_plugins = ["tests.support.rig"]

SHARED = "127.0.0.2"
TENSION, ECHO, BEAT = [176, 112, 92], [201, 209, 224], [86, 97, 121]
YELLOW, BLUE, MINT, WHITE = [255, 226, 80], [74, 144, 232], [95, 240, 208], [244, 246, 251]

# The box around the pixels of exactly one colour in part of a canvas, as shares of its size, or null.
FIND = """(canvas, [colour, top = 0, bottom = 1]) => {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  let box = null;
  for (let y = Math.floor(top * height); y < bottom * height; y++) for (let x = 0; x < width; x++) {
    const at = 4 * (y * width + x);
    if (data[at] !== colour[0] || data[at + 1] !== colour[1] || data[at + 2] !== colour[2]) continue;
    box ??= { left: 1, right: 0, top: y / height };
    [box.left, box.right] = [Math.min(box.left, x / width), Math.max(box.right, x / width)];
    box.bottom = y / height;
  }
  return box;
}"""


@pytest.fixture
def start(mosquitto, forehear):
    """Starts the monitor, on the same port each time."""

    def start(*args, env=None):
        return forehear("monitor", "--mqtt", mosquitto.url, "--port", start.port, *args, env=env).says("monitor at")

    start.port = free_port()
    return start


@pytest.fixture
def tab(browser):
    """A blank page, which must raise no error and ask nothing of another machine."""
    page = browser.new_page(viewport=LAPTOP)
    page.add_init_script(NOTE_TEXTS + NOTE_SOUNDS)
    page.set_default_timeout(PATIENCE * 1000)
    errors, addresses = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert [url for url in addresses if not url.startswith("http://127.0.0.")] == []


@pytest.fixture
def page(start, tab):
    tab.monitor = start()
    tab.goto(f"http://{HOST}:{start.port}/")
    expect(tab.locator("#connection")).to_have_text("connected")
    return tab


@contextmanager
def beating(heard, *statuses):
    """Streams stay live only while their statuses keep coming."""
    done = threading.Event()

    def repeat():
        while not done.wait(0.5):
            publish(heard, *statuses)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_chords_are_shown_and_drawn_and_can_be_looked_back_at(page, heard):
    expect(page.locator("#empty")).to_be_visible()
    calm = [event(n, "C:maj", surprise=2.0, key="Eb:maj") for n in range(40)]
    calm[30] = event(30, "Gb:min7", surprise=11.5, expected=[("F:maj", 0.5)], echo=2.0)
    publish(heard, *calm, labels(39, tonal_centre=3), chunk(0, 29), mark("marker", 2.0), status("stopped", t=40.0))
    expect(page.locator(".key")).to_have_text("E♭")
    expect(page.locator(".now p")).to_have_text(["C", "2.0", "4.3", "E♭"])
    expect(page.locator(".next li")).to_have_text(["G750%", "C25%", "B♭m713%", "N.C.6%", "D♭m7♭53%"])

    canvas = page.locator("canvas")
    high, low, line = (canvas.evaluate(FIND, [ink, 0.19, 0.9]) for ink in (YELLOW, BLUE, MINT))
    bit = (high["bottom"] - high["top"]) / 11.5
    assert (low["bottom"] - low["top"]) / bit == pytest.approx(2, abs=0.2)
    assert (high["bottom"] - line["top"]) / bit == pytest.approx(4.25, abs=0.2)

    assert canvas.evaluate(FIND, [WHITE, 0, 0.7]) is None
    publish(heard, labels(30, accent=True))
    accent = wait_for(lambda: canvas.evaluate(FIND, [WHITE, 0, 0.7]))
    assert accent["left"] <= high["left"] < accent["right"] and accent["bottom"] < high["top"]
    publish(heard, labels(35, boundary=True))
    wait_for(lambda: canvas.evaluate(FIND, [WHITE, 0, 0.7])["right"] > high["right"] + 0.1)

    box = canvas.bounding_box()
    canvas.click(position={"x": box["width"] * high["left"] + 5, "y": box["height"] * 0.6})
    expect(page.locator(".when, .remark, .symbol")).to_have_text(["at 0:30.0", "as at 0:02.0", "F♯m7"])
    expect(page.locator(".next")).to_have_text("was expectedF50%")
    publish(heard, event(40, "A:7"))
    page.mouse.move(box["x"] + 100, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 100 + box["width"] * 0.2, box["y"] + 100, steps=3)
    page.mouse.up()
    expect(page.locator(".heard")).to_have_text("at 0:34.0C")
    assert canvas.evaluate(FIND, [YELLOW, 0.19, 0.9])["left"] == pytest.approx(high["left"] + 0.2, abs=0.01)
    page.keyboard.press("Space")
    expect(page.locator(".heard")).to_have_text("nowA7")


def test_a_colour_renames_the_chord_and_a_guess_stands_in_until_it_is_replaced(page, heard):
    symbol = page.locator(".symbol")
    publish(heard, event(0, "Gb:min", name="F#m", numeral="bvi", key="F#:min", expected=[("Db:7", 0.25)]))
    expect(page.locator(".remark, .symbol, .key")).to_have_text(["♭vi · expected C♯7 25%", "F♯m", "F♯m"])
    for record, name in (
        (colour(0, "F#m9"), "F♯m9"),
        (guess(0.6, "B:7", "B7"), "B7?"),
        (guess(0.7, "Gb:min", "F#m"), "F♯m9"),
        (guess(0.8, "A:maj", "<i>A"), "<i>A?"),
        (event(1, "G:special", name="F/G"), "F/G"),
    ):
        publish(heard, record)
        expect(symbol).to_have_text(name)


def test_streams_of_every_mode_fit_a_laptop_and_a_phone_and_text_stays_text(page, heard):
    odd = '<img src=x onerror="alert(1)"> & co'
    trouble = {"problems": {"input": "<b>unplugged"}, "dropped": {"osc": 2, "mqtt": 1}}
    statuses = [
        status(stream=odd, **trouble),
        status(stream="flute", mode="melody"),
        status(stream="voice", mode="speech"),
    ]
    publish(
        heard,
        event(0, "Gb:min#5", stream=odd, key="G#:min", numeral="viio7/iii"),
        event(0, "Bb4", stream="flute"),
        event(0, "rise:long", stream="voice"),
    )
    with beating(heard, *statuses):
        expect(page.locator(".name")).to_have_text([odd, "flute", "voice"])
        expect(page.locator(".symbol")).to_have_text(["F♯m♯5", "B♭4", "↗ long"])
        expect(page.locator(".trouble").first).to_have_text("<b>unplugged · 3 dropped")
        expect(page.locator(".latency").first).to_have_text("1.5 ms")
        expect(page.locator(".meter").first).to_have_attribute("aria-valuenow", "0.5")
        for alone in (False, True):
            for width, height in ((360, 700), (820, 1100), (800, 370), (1280, 720)):
                page.set_viewport_size({"width": width, "height": height})
                spilled = "parts => parts.filter(part => part.scrollWidth > part.clientWidth + 1).map(p => p.className)"
                assert page.locator("body, .inside, .symbol, .figures p").evaluate_all(spilled) == [], (width, alone)
                assert page.locator("canvas").first.bounding_box()["height"] > 40
            page.locator(".name").first.click()
            expect(page.locator(".card")).to_have_count(3 if alone else 1)
    expect(page.locator(".trouble").last).to_have_text("no word from this stream")


def test_it_recovers_from_the_loss_of_the_broker_and_of_its_server(page, start, mosquitto, heard):
    connection, symbol = page.locator("#connection"), page.locator(".symbol")
    publish(heard, event(0, "C:maj"))
    expect(symbol).to_have_text("C")
    page.reload()
    expect(symbol).to_have_text("C")

    mosquitto.stop()
    expect(connection).to_contain_text("no broker")
    wait_for(lambda: not heard.subscribed.is_set())
    mosquitto.start()
    expect(connection).to_have_text("connected")

    page.monitor.stop()
    expect(connection).to_contain_text("monitor lost")
    start()
    expect(connection).to_have_text("connected")
    assert heard.subscribed.wait(PATIENCE)
    publish(heard, event(1, "F:maj", t=10.0))
    expect(symbol).to_have_text("F")
    page.keyboard.press("ArrowLeft")
    expect(symbol).to_have_text("C")

    page.keyboard.press("Escape")
    publish(heard, event(0, "E:7", run="two"))
    expect(symbol).to_have_text("E7")


def test_a_shared_link_shows_the_streams_until_the_next_start(start, tab, heard):
    env = {"FOREHEAR_MONITOR__SHARE_ADDRESS": SHARED}
    monitor = start("--share", env=env).says("read-only view")
    tab.goto(f"http://{HOST}:{start.port}/")
    tab.get_by_role("button", name="Share").click()
    link = tab.locator("#sharing li").inner_text()
    assert re.fullmatch(rf"http://{SHARED}:{start.port}/[\w-]{{22}}/", link) and link in monitor.err
    wait_for(lambda: tab.locator("#sharing img").evaluate("image => image.complete && image.naturalWidth"))

    tab.goto(link)
    expect(tab.locator("#connection")).to_have_text("connected")
    publish(heard, event())
    expect(tab.locator(".symbol")).to_have_text("Dm7")
    expect(tab.locator("#share")).to_be_hidden()

    monitor.stop()
    start("--share", env=env)
    expect(tab.locator("#connection")).to_contain_text("link expired")


def test_a_pause_holds_through_the_next_run(page, heard):
    publish(heard, *(event(n, "C:maj") for n in range(9)), event(9, "Gb:maj"), status("stopped", t=10.0))
    expect(page.locator(".about")).to_contain_text("ended")
    page.keyboard.press("Space")
    publish(heard, event(0, "E:7", run="two"))
    expect(page.locator(".about")).to_contain_text("a new run has begun")
    expect(page.locator(".symbol")).to_have_text("G♭")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".symbol")).to_have_text("C")
    page.keyboard.press("Space")
    expect(page.locator(".symbol")).to_have_text("E7")


def test_missed_events_are_marked_and_no_chord_is_held_over_them(page, heard):
    canvas, symbol = page.locator("canvas"), page.locator(".symbol")
    publish(heard, event(0, "A:min7", surprise=11.5))
    expect(symbol).to_have_text("Am7")
    publish(heard, status(t=12.0, events=19))
    texts(canvas, "18 missed")
    expect(symbol).to_have_text("")
    publish(heard, event(21, "F:maj", t=13.0), status("stopped", t=14.0, events=22))
    texts(canvas, "20 missed")
    bar = canvas.evaluate(FIND, [YELLOW, 0.19, 0.9])
    assert bar["right"] - bar["left"] < 0.05
    expect(symbol).to_have_text("F")
    page.keyboard.press("ArrowLeft")
    expect(symbol).to_have_text("")


def test_captions_keep_apart_and_an_event_has_its_own(page, heard):
    captions = {0: "A chorus begins: only the style tells what may come", 4: "Once more, with a chord that is odd"}
    marks = [mark("marker", t - 0.01, text=text) for t, text in {**captions, 8: "The way home"}.items()]
    chords = [event(n, "Gb:maj" if n == 7 else "C:maj") for n in range(9)]
    publish(heard, *chords, *marks, mark("silence", 3.0), mark("piece", 3.0), status("stopped", t=9.0))
    expect(page.locator(".about")).to_contain_text("ended")
    expect(page.locator(".caption")).to_have_text("The way home")
    written = texts(canvas := page.locator("canvas"), "Once")
    assert overprinted(written) == []
    shock = next(box for box in written if box["text"] == "G♭")
    assert all(box["left"] > shock["left"] for box in written if box["text"].startswith("The"))
    canvas.click(position={"x": shock["left"] + 2, "y": shock["top"] + 2})
    expect(page.locator(".caption")).to_have_text(captions[4])


def test_a_tap_on_a_name_opens_that_chord(page, heard):
    symbols = ["D:min7", "Db:halfdim", "Bb:min7", "Eb:7", "Ab:maj", "G:7"]
    chords = [event(n, symbols[n % 6], t=n * 0.55) for n in range(14)]
    publish(heard, *chords, event(14, t=10.0), colour(14, "Dm9", t=12.0), status("stopped", t=14.0))
    canvas = page.locator("canvas")
    names = [box for box in texts(canvas, "Dm9") if box["text"][0] in "ABCDEFG"]
    assert len(names) > 8
    for box in names:
        canvas.click(position={"x": box["right"] - 2, "y": box["bottom"] - 4})
        expect(page.locator(".symbol")).to_have_text(box["text"])


def test_a_bookmark_waits_for_its_own_stream_and_keys_work_after_the_menu(page, heard):
    page.goto(page.url + "#stream=flute")
    with beating(heard, status()):
        expect(page.locator("#choice option")).to_have_text(["All streams", "flute", "piano"])
        expect(page.locator("#empty")).to_contain_text("Waiting for “flute”")
        expect(page.locator(".card")).to_have_count(0)
        page.click("#choice")
        page.keyboard.press("Escape")
        page.select_option("#choice", "piano")
        expect(page.locator(".name")).to_have_text("piano")
        for key, button in (("ArrowLeft", "Resume"), ("Space", "Pause")):
            page.keyboard.press(key)
            expect(page.locator("#pause")).to_have_text(button)


def test_no_stream_is_blamed_for_the_broker(page, mosquitto, heard):
    publish(heard, event(), status())
    expect(page.locator(".latency")).to_have_text("1.5 ms")
    mosquitto.stop()
    expect(page.locator("#connection")).to_contain_text("no broker")
    expect(page.locator(".card")).to_have_attribute("data-live", "false")
    assert page.locator(".trouble").text_content() == ""


def test_a_monitor_that_came_with_a_command_does_not_ask_for_one(mosquitto, tab):
    port = free_port()
    child = Child("monitor", settings={"mqtt": {"url": mosquitto.url}, "monitor": {"port": port}}, browse=False)
    try:
        wait_for(lambda: child.has_spoken)
        tab.goto(f"http://{HOST}:{port}/")
        expect(tab.locator("#empty")).to_contain_text("forehear is starting")
    finally:
        child.stop()


def test_all_can_be_read_and_hit_on_a_small_screen(page, heard):
    names = [f"arturia-keystep-pro-in-the-small-studio-{end}" for end in ("left", "right")]
    trouble = {"input": "Arturia KeyStep Pro is unplugged; waiting for it to come back, and listening to the others"}
    publish(heard, *(event(stream=name, key="C:maj") for name in names))
    with beating(heard, *(status(stream=name, problems=trouble) for name in names)):
        for rows in (2, 1):
            expect(page.locator(".trouble")).to_have_text([trouble["input"]] * rows)
            for size in (PHONE, SIDEWAYS, TABLET, LAPTOP):
                page.set_viewport_size(size)
                settle(page)
                assert flaws(page) == [], (size, rows)
                for figure in page.locator(".figures div:visible, .next").all():
                    expect(figure.locator("h2")).to_be_visible()
                expect(page.locator("footer")).to_be_visible()
                assert page.locator("canvas").first.bounding_box()["height"] > 60, (size, rows)
            page.locator(".name").first.click()


def test_doubt_tension_returns_and_beats_are_drawn_and_explained(page, heard):
    canvas = page.locator("canvas")
    chords = [event(0, tension=0.0), event(1, tension=1.0, echo=0.0), event(2, "A:7", confidence=0.3, tension=0.0)]
    beats = [beat(n / 2) | {"beat": (n + 1) % 3 + 1, "beats": 3} for n in range(5)]
    publish(heard, *chords, *beats, status("stopped", t=3.0))
    page.reload()
    expect(page.locator(".about")).to_have_text("chords · 120 bpm, 3 to a bar · ended")
    expect(page.locator(".symbol")).to_have_text("A7?")
    texts(canvas, "A7?")
    tense, again = (canvas.evaluate(FIND, [ink, 0.6]) for ink in (TENSION, ECHO))
    assert 0.02 < tense["right"] - tense["left"] < 0.05
    assert (again["left"], again["right"]) == pytest.approx((tense["left"], tense["right"]), abs=0.005)
    ticks, bar = canvas.evaluate(FIND, [BEAT]), canvas.evaluate(FIND, [BEAT, 0.4, 0.45])
    assert (bar["left"], bar["right"]) == pytest.approx((tense["left"],) * 2, abs=0.005)
    assert ticks["left"] < bar["left"] - 0.02
    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="All signs").click()
    expect(page.locator("#signs dt")).to_contain_text(["doubtful", "tension", "return", "beat", "guess", "missed"])
    assert flaws(page) == []


def test_it_sounds_only_after_a_click_and_never_into_a_microphone(page, heard):
    statuses = status(medium="midi"), status(stream="room", medium="audio")
    publish(heard, *statuses, event(0, "C:maj", pitches=(48, 64, 67)))
    expect(page.locator(".symbol").first).to_have_text("C")
    page.click("#sound")
    seqs = count(1)

    def sounded():  # what comes late is not played, so on a busy machine it may take more than one
        seq = next(seqs)
        publish(heard, event(seq, stream="room", pitches=(50, 53)), event(seq, "G:7"))
        page.wait_for_timeout(200)
        return page.evaluate("pitches.length")

    wait_for(sounded)
    assert set(await_sound(page)) == {43, 55, 59, 62, 65}


def test_speech_is_large_text_with_its_accents_tunes_and_verdicts(page, heard):
    publish(heard, *reading(), status("stopped", mode="speech", t=7.0))
    expect(page.locator(".transcript p")).to_have_text(TEXT)
    expect(page.locator(".transcript .main")).to_have_text(["blue", "<b>Not"])
    expect(page.locator(".transcript .accented")).to_have_text(["said"])
    expect(page.locator(".legend [data-sign]:visible")).to_have_text(["accent strength", "main accent", "accented"])
    assert page.locator(".transcript .main").last.bounding_box()["height"] > LAPTOP["height"] / 15
    canvas = page.locator("canvas")
    assert canvas.evaluate(FIND, [YELLOW])["left"] > 0.25  # the strongest accent, and not the greatest surprise
    assert canvas.evaluate(FIND, [MINT]) is None
    page.locator(".transcript .main").last.click()
    expect(page.locator(".detail")).to_contain_text("at 0:04.0 ↗ long · accent strength 70%")
    for size in (PHONE, SIDEWAYS):
        page.set_viewport_size(size)
        expect(page.locator(".transcript .again")).to_be_in_viewport(ratio=0.99)
        assert flaws(page) == []


def test_speech_with_no_words_is_signs_and_what_was_missed_is_not_joined_up(page, heard):
    records = reading(words=False)
    publish(heard, *records[:6], status("stopped", mode="speech", t=7.0))
    expect(page.locator(".transcript p")).to_have_text(["· • •"])
    publish(heard, *(record for record in records[6:] if record.get("seq") != 5))
    expect(page.locator(".transcript p")).to_have_text([SIGNS[0], "● [1 missed] · ↗…"])
