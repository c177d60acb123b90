"""Notes from this process, through real JACK MIDI ports, to `listen` and on to mosquitto."""

import signal
import subprocess
import sys
import time

import pytest

from tests.support.rig import AM, ROOT, C, F, G, analyzed, bare, ended, gaps, play, wait_for

pytest_plugins = ["tests.support.rig"]


@pytest.fixture
def listen(jack, mosquitto, forehear):
    def start(*flags, env=None):
        run = forehear("listen", "--mqtt", mosquitto.url, *flags, env=env).ready()
        time.sleep(0.2)  # JACK connects ports a few periods after it is asked
        return run

    return start


def test_chords_reach_mosquitto_and_their_take_gives_the_same(keyboard, heard, listen, forehear, mosquitto, tmp_path):
    keys = keyboard("Stage Piano")
    keyboard("other")
    config = tmp_path / "pedal.toml"
    config.write_text('[control]\npedals = [{cc = 67, action = "learn"}, {note = 21, action = "marker", value = "A"}]')
    run = listen("--midi", "--device", "piano", "--record", tmp_path / "takes", "--config", config)
    assert [play(keys, heard, chord) for chord in (C, G, AM, F)] == ["C:maj", "G:maj", "A:min", "F:maj"]
    for value in (70, 127, 0):
        keys.send(0xB0, 67, value)
    keys.press([21])
    wait_for(lambda: heard.status()["learning"] is False and heard.of("mark"))
    keys.press(F, channel=9)
    assert play(keys, heard, C) == "C:maj"
    assert run.stop() == 0
    assert ended(heard, "Stage-Piano")["events"] == 5 and heard.status()["learning"] is False
    live = bare(heard.records)
    assert bare(analyzed(forehear, tmp_path / "takes")) == live
    heard.records.clear()
    assert forehear("replay", tmp_path / "takes", "--speed", 20, "--mqtt", mosquitto.url).wait() == 0
    ended(heard)
    assert bare(heard.records) == live


def test_one_port_is_heard_in_two_modes_each_with_its_own_system_memory_and_take(keyboard, heard, listen, tmp_path):
    keys = keyboard("piano")
    flags = "--device", "piano", "--mode", "chords", "--mode", "melody", "--preset", "hedges"
    run = listen(*flags, "--memory", tmp_path / "my.memory", "--record", tmp_path / "takes")
    assert [play(keys, heard, chord, "piano-chords") for chord in (C, G)] == ["C:maj", "G:maj"]
    assert run.stop() == 0, run.err
    assert [ended(heard, f"piano-{mode}")["style"] for mode in ("chords", "melody")] == ["hedges", "melody"]
    assert heard.of("event", "piano-melody")[0]["name"] == "G4"
    assert sorted(path.name for path in tmp_path.glob("*.memory")) == ["my-chords.memory", "my-melody.memory"]
    assert len(list((tmp_path / "takes").iterdir())) == 2


def test_a_missing_or_ambiguous_port_is_one_line(keyboard, forehear):
    keyboard("left keys")
    keyboard("right keys")
    for part, words in (("organ", "no MIDI input has 'organ'"), ("keys", "more than one")):
        run = forehear("listen", "--midi", "--device", part)
        assert run.wait() == 2
        assert run.err.count("\n") == 1 and words in run.err and "left keys:out" in run.err
    doctor = forehear("doctor")
    assert doctor.wait() == 0 and "right keys:out (jack)" in doctor.out


def test_with_no_device_a_virtual_port_and_any_keyboard_are_heard(keyboard, heard, listen):
    run = listen()
    sequencer = keyboard("forehear-daw")  # a name that `listen` will not connect to by itself
    subprocess.run(["jack_connect", "forehear-daw:out", "forehear:in"], check=True)
    time.sleep(0.2)
    assert play(sequencer, heard, C, "midi") == "C:maj"
    keys = keyboard("late")
    run.says("now listening to late:out")
    time.sleep(0.2)
    assert play(keys, heard, G, "midi") == "G:maj"


def test_a_port_and_its_server_may_vanish_and_return(jack, heard, listen):
    # In a process of its own, because a JACK client does not outlive its server.
    script = (
        "import sys; from tests.support.rig import *; k = Keyboard()\nfor line in sys.stdin: k.press(json.loads(line))"
    )

    def plug():
        return subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, text=True, bufsize=1)

    def strike(chord, name):
        wait_for(lambda: heard.status().get("state") == "listening")
        time.sleep(0.2)
        print(list(chord), file=keys.stdin)
        wait_for(lambda: heard.of("event") and heard.of("event")[-1]["symbol"] == name)

    keys = plug()
    try:
        wait_for(lambda: "keys:out" in subprocess.run(["jack_lsp"], capture_output=True, text=True).stdout)
        run = listen("--device", "keys")
        strike(C, "C:maj")
        for chord, name, with_server in ((G, "G:maj", False), (AM, "A:min", True)):
            if with_server:
                jack.stop()
            keys.kill()
            keys.communicate()
            wait_for(lambda: heard.status()["state"] == "waiting")
            assert "keys:out is gone" in heard.status()["problems"]["input"]
            if with_server:
                jack.start()
            keys = plug()
            strike(chord, name)  # the chord before was never released, so only the gap can have ended it
        assert len(gaps(heard)) >= 2 and run.stop() == 0
    finally:
        keys.kill()
        keys.communicate()


def test_a_suspended_process_marks_a_gap_and_sends_no_burst(keyboard, heard, listen):
    keys = keyboard()
    run = listen("--device", "keys", env={"FOREHEAR_LIVE__STALE_AFTER": 1})
    keys.press(C)
    wait_for(lambda: heard.of("event"))
    run.process.send_signal(signal.SIGSTOP)
    for chord in (F, AM, F, AM):
        keys.press(chord)
        time.sleep(0.5)
        keys.release(chord)
    run.process.send_signal(signal.SIGCONT)
    wait_for(lambda: gaps(heard))
    time.sleep(0.5)
    assert play(keys, heard, G) == "G:maj"
    assert [event["symbol"] for event in heard.of("event")] == ["C:maj", "G:maj"]


def test_an_ensemble_splits_ports_and_channels(keyboard, heard, listen, tmp_path):
    keys, horn = keyboard("keys"), keyboard("horn")
    config = tmp_path / "band.toml"
    config.write_text("""streams = [
        {name = "left", device = "keys", channels = [1]},
        {name = "right", device = "keys", channels = [2]},
        {name = "horn", device = "horn", mode = "melody"},
        {name = "chart", input = "symbols"},
    ]""")
    run = listen("--config", config, "--memory", tmp_path / "band.memory")
    play(keys, heard, C, "left")
    play(keys, heard, G, "right", channel=1)
    play(horn, heard, [72], "horn")
    heard.publish("forehear/chart/symbol", "Dm7")
    wait_for(lambda: heard.of("event", "chart"))
    assert run.stop() == 0
    heard_by = [(event["stream"], event["symbol"]) for event in heard.of("event")]
    assert heard_by == [("left", "C:maj"), ("right", "G:maj"), ("horn", "C5"), ("chart", "D:min7")]
    assert len(list(tmp_path.glob("band-*.memory"))) == 4


def test_an_mpe_zone_is_heard_on_channel_10(keyboard, heard, listen):
    keys = keyboard("keys")
    listen("--midi", "--device", "keys", "--mode", "melody", "--stream", "mpe")
    for number, value in (101, 0), (100, 6), (6, 15):
        keys.port.send_message([0xB0, number, value])
    play(keys, heard, [72], "mpe", channel=9)
    assert [event["symbol"] for event in heard.of("event")] == ["C5"]


def test_clock_comes_from_its_own_port_only(keyboard, heard, listen, tmp_path):
    keys, clock = keyboard("keys"), keyboard("drums")
    run = listen("--device", "keys", "--clock-device", "drums", "--metre", "1/4", "--record", tmp_path / "takes")
    clock.send(0xFA)
    clock.press(G)
    keys.press(C)
    for _ in range(24 * 3):
        clock.send(0xF8)
        keys.send(0xF8)
        time.sleep(0.02)
    wait_for(lambda: any(event.get("held") for event in heard.of("event")))
    assert run.stop() == 0
    assert {event["symbol"] for event in heard.of("event")} == {"C:maj"}
    assert next(tmp_path.glob("takes/*/input.jsonl")).read_text().count("[248]") == 24 * 3


def test_a_port_that_closes_and_opens_between_two_polls_is_heard_by_all_its_streams(keyboard, heard, listen, tmp_path):
    keys = keyboard()
    config = tmp_path / "two.toml"
    config.write_text('streams = [{name = "named", device = "keys"}, {name = "any"}]')
    run = listen("--config", config)
    keys.press(C)
    wait_for(lambda: len(heard.of("event")) == 2)
    keys.reopen()
    wait_for(lambda: len(gaps(heard)) == 2)
    run.says("now listening to keys:out")
    time.sleep(0.2)
    keys.press(G)
    wait_for(lambda: len(heard.of("event")) == 4)
    assert [[event["symbol"] for event in heard.of("event", name)] for name in ("named", "any")] == [
        ["C:maj", "G:maj"]
    ] * 2


def test_buttons_for_a_daw_and_ports_that_leave_unplayed_do_not_disturb_the_music(keyboard, heard, listen):
    keys, named, unnamed = (keyboard(f"Midi-Bridge Piano {port}") for port in ("MIDI 1", "DAW", "MIDI 2"))
    idle = keyboard("idle")
    run = listen("--mode", "melody")
    named.press([62])
    unnamed.send(0x90, 94, 127)
    keys.press([60])
    wait_for(lambda: heard.of("event"))
    idle.unplug()
    keyboard("late")
    run.says("now listening to late:out")
    keys.release([60])
    assert play(unnamed, heard, [67]) == "G4"
    assert [event["symbol"] for event in heard.of("event")] == ["C4", "G4"] and not gaps(heard)


# Keeps the GIL while a message arrives, so that a callback is always waiting for it as the port is freed.
FREEING = """
import sys, time
from forehear.io.devices.midi_ports import apis, client, free

sys.setswitchinterval(1)
for n in range(25):
    port = client("in", apis("jack")["jack"], "leaving")
    port.set_callback(lambda event, _: None)
    port.open_port(port.get_ports().index("keys:out"))
    time.sleep(0.02)
    until = time.perf_counter() + 0.012
    while time.perf_counter() < until:
        pass
    free(port)
    pairs = [(n, m) for m in range(5000)]
"""


def test_an_input_can_be_freed_while_messages_pour_in(keyboard):
    keys = keyboard()
    with subprocess.Popen([sys.executable, "-c", FREEING], cwd=ROOT) as freeing:
        try:
            wait_for(lambda: keys.send(0xB0, 1, 1) or freeing.poll() is not None)
        finally:
            freeing.kill()
    assert freeing.returncode == 0
