"""Sixteen JACK MIDI ports and a PulseAudio microphone in one `listen`, with the monitor open in Chromium."""

import argparse
import json
import shutil
import statistics
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from scripts.bench.rig import playing, processor_seconds, resident
from tests.support.rig import Forehear, Heard, Keyboard, Pulse, ended, free_port, jack_server

STREAMS = 16
RATE = 48_000


def babble(path: Path, seconds: float) -> Path:
    """Four vowels a second, on a wandering pitch."""
    t = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(130 + 30 * np.sin(1.7 * t) + 15 * np.sin(9 * t)) / RATE
    soundfile.write(path, sum(np.sin(n * phase) / n for n in range(1, 16)) * np.sin(4 * np.pi * t) ** 2 / 5, RATE)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    notes = sorted((one.t, n, one.data) for n in range(STREAMS) for one in playing(seconds, n, start=0.5 + n / 37))
    tables = [f'{{name = "p{n}", device = "player{n}:"}}' for n in range(STREAMS)]
    tables.append('{name = "voice", input = "audio", device = "vmic"}')
    port, web = free_port(), free_port()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(jack_server())
        pulse = stack.enter_context(Pulse(folder))
        keyboards = [Keyboard(f"player{n}") for n in range(STREAMS)]
        for keyboard in keyboards:
            stack.callback(keyboard.unplug)
        (folder / "band.toml").write_text(f"streams = [{', '.join(tables)}]")
        speaker = threading.Thread(target=pulse.play, args=(babble(folder / "voice.wav", seconds),))
        usual = {"FOREHEAR_LIVE__MONITOR": "true", "FOREHEAR_LIVE__STALE_AFTER": 1}
        ports = {"FOREHEAR_MQTT__LOCAL_PORT": port, "FOREHEAR_MONITOR__PORT": web}
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        run = Forehear(folder, ["listen", "--config", "band.toml"], pulse.env | usual | ports)
        stack.callback(run.stop)
        run.says("monitor at")
        heard = stack.enter_context(Heard(port))
        page.goto(f"http://127.0.0.1:{web}/")

        speaker.start()
        began, used = time.monotonic(), processor_seconds(run.process.pid)
        for t, n, data in notes:
            time.sleep(max(began + t - time.monotonic(), 0))
            keyboards[n].send(*data)
        speaker.join()
        share = (processor_seconds(run.process.pid) - used) / (time.monotonic() - began)
        megabytes = resident(run.process.pid)
        run.stop()
        statuses = [ended(heard, name) for name in (*(f"p{n}" for n in range(STREAMS)), "voice")]
    dropped = {part: sum(status["dropped"][part] for status in statuses) for part in statuses[0]["dropped"]}
    sent, latency = sum(s["events"] for s in statuses), statistics.median(s["latency_ms"] for s in statuses[:-1])
    print(f"{sent} events, {statuses[-1]['events']} of them syllables; {len(heard.of('event'))} arrived")
    print(f"dropped: {json.dumps(dropped)}; gaps: {sum(mark['what'] == 'gap' for mark in heard.of('mark'))}")
    print(f"`listen` took {share:.0%} of one core and {megabytes:.0f} MB; median latency {latency:.1f} ms")


if __name__ == "__main__":
    main()
