"""The Pure Data and Python examples, run as a user would."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from forehear.io.net.osc_out import Receiver, packets
from tests.live.test_midi_out import Synth
from tests.support.playing import in_order
from tests.support.pulses import HARMONIES, grid, piano
from tests.support.records import beat, event, labels, mark, publish
from tests.support.rig import HOST, ROOT, free_port, stop, wait_for

pytest_plugins = ["tests.support.rig"]

# Prints whatever the patch's loudness box shows.
METER = """#N canvas 0 0 200 200 12;
#X obj 0 0 receive tone-loudness;
#X obj 0 30 print loudness;
#X connect 0 0 1 0;
"""


@contextmanager
def started(command, folder):
    """Gives a function that returns all that the program has printed."""
    log = folder / "printed.txt"
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, stdin=subprocess.DEVNULL)
    try:
        yield log.read_text
    finally:
        stop(process)


def test_the_pure_data_tone_follows_surprise_and_fades_in_a_silence(program, tmp_path):
    port = free_port(socket.SOCK_DGRAM)
    patch = (ROOT / "examples/tone.pd").read_text()
    assert "listen 9000 127.0.0.1" in patch
    (tmp_path / "tone.pd").write_text(patch.replace("listen 9000", f"listen {port}"))
    (tmp_path / "meter.pd").write_text(METER)
    flags = ["-nogui", "-nosound", "-nomidi", "-noprefs", "-nrt", "-stderr"]
    with started([program("pd"), *flags, tmp_path / "tone.pd", tmp_path / "meter.pd"], tmp_path) as printed:

        def loudness():
            return [float(value) for value in re.findall(r"loudness: (\S+)\n", printed())]

        assert wait_for(loudness)[-1] == 0
        pd = Receiver(HOST, port)
        # Pd's 100 dB is an RMS of 1; the tone is a sine of amplitude 0.2 times the level.
        for level, decibels in ((1.0, 83.0), (0.1, 63.0)):
            pd.send(packets(event(symbol="Db:7", stream="my keys", surprise=9.5, level=level)))
            wait_for(lambda decibels=decibels: abs(loudness()[-1] - decibels) < 0.2)
        pd.send([*packets(labels(0)), *packets(labels(1, boundary=True)), *packets(mark("silence"))])
        wait_for(lambda: loudness()[-1] == 0)
        pd.close()
        others = [line for line in printed().splitlines() if not line.startswith("loudness")]
    assert others == ["heard: list Db:7 9.5", "heard: list Db:7 9.5", "heard: phrase end"]


def test_python_answers_a_surprising_chord_with_the_likeliest_next(jack, mosquitto, heard, tmp_path):
    script = [sys.executable, ROOT / "examples/answer.py", "--port", mosquitto.port, "--api", "jack"]
    with Synth() as synth, started([*script, "--synth", "synth"], tmp_path) as printed:
        wait_for(lambda: "listening" in printed())
        ahead = [("Db:7", 0.4), ("N", 0.3), ("Gb:min7", 0.2)]
        shock = event(2, "Db:7", level=0.99, surprise=11.0, next=ahead)
        publish(heard, event(0, level=0.8), event(1, "C4", level=1.0), shock)
        wait_for(lambda: len(synth.messages) >= 8)
        assert printed().splitlines() == ["listening", "Db:7 took 11.0 bits; answering Gb:min7"]
    played = [(kind, pitch) for kind, _, pitch, _ in synth.messages]
    assert played == [(kind, pitch) for kind in ("note_on", "note_off") for pitch in (66, 69, 73, 76)]


def test_the_bass_joins_a_steady_player_and_lands_on_the_changes(jack, keyboard, mosquitto, heard, forehear, tmp_path):
    keys, times = keyboard(), grid(0.55, 36)
    forehear("listen", "--device", "keys", "--mqtt", mosquitto.url).ready()
    script = [sys.executable, ROOT / "examples/accompany.py", "--port", mosquitto.port, "--api", "jack"]
    with Synth() as synth, started([*script, "--synth", "synth"], tmp_path) as printed:
        wait_for(lambda: "listening" in printed())
        began = time.perf_counter()
        for signal in in_order(piano(times)):
            time.sleep(max(began + signal.t - time.perf_counter(), 0))
            keys.send(*signal.data)
        wait_for(lambda: printed().splitlines()[-1] == "resting")
        assert re.fullmatch(r"joining keys at 1[01]\d bpm", printed().splitlines()[1])
    notes = [(t - began, m[2]) for t, m in zip(synth.times, synth.messages, strict=True) if m[0] == "note_on"]
    assert len(synth.messages) == 2 * len(notes)
    # The first note near each late bar line: a bass that only followed would still be on the old root.
    firsts = [next(pitch for t, pitch in notes if t > times[n] - 0.2) % 12 for n in range(24, 36, 4)]
    assert firsts == [HARMONIES[n // 4 % 4][0] % 12 for n in range(24, 36, 4)]


def test_the_bass_ends_its_note_when_it_is_terminated(jack, mosquitto, heard, tmp_path):
    script = [sys.executable, ROOT / "examples/accompany.py", "--port", mosquitto.port, "--api", "jack"]
    with Synth() as synth:
        with started([*script, "--synth", "synth"], tmp_path) as printed:
            wait_for(lambda: "listening" in printed())
            publish(heard, *[beat(bpm=0.01, next_t=1.1, next_symbol="C:maj")] * 3)
            wait_for(lambda: synth.messages)
        wait_for(lambda: synth.messages[-1][0] == "note_off", 30)


def test_python_waits_for_the_broker_and_reads_json(jack, mosquitto, heard, tmp_path):
    script = [sys.executable, ROOT / "examples/answer.py", "--port", mosquitto.port, "--api", "jack"]
    with started(script, tmp_path) as printed:
        wait_for(lambda: "listening" in printed())
        mosquitto.stop()
        wait_for(lambda: not heard.subscribed.is_set() and len(printed().splitlines()) > 1)
        assert printed().splitlines()[1].startswith("waiting for a broker")
        mosquitto.start()
        wait_for(lambda: printed().count("listening") == 2 and heard.subscribed.is_set())
        heard.publish("forehear/piano/event", json.dumps(event(level=0.99)))
        wait_for(lambda: "answering G:7" in printed())
