"""forehear on Windows Python. `scripts/rigs/wine` sets up Wine and runs these."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile

from forehear.io.formats.textgrid import read_textgrid
from forehear.io.store.memory_file import load_memory
from forehear.live.outputs.lines import HEADING
from tests.support.rig import PATIENCE, ROOT, Heard, Pulse, ended, free_port, wait_for

pytest_plugins = ["tests.support.rig"]

# Wine 8 cannot make a file of Linux the standard output of Python, so each stream goes through a pipe.
PIPED = '{ wine "$@" 2>&1 >&3 | cat >&2; exit ${PIPESTATUS[0]}; } 3>&1 | cat; exit ${PIPESTATUS[0]}'
PYTHON = ("bash", "-c", PIPED, "wine", os.environ["WINDOWS_PYTHON"])
IN_CONSOLE = (*PYTHON, Path(__file__).with_name("windows_console.py"), ".")
CONSOLE_EVENTS = {"Ctrl-C": 0, "Ctrl-Break": 1, "closing the window": 2}
RATE = 48_000


@pytest.fixture
def windows(forehear):
    return partial(forehear, python=PYTHON)


@pytest.fixture
def stereo():
    with tempfile.TemporaryDirectory() as folder, Pulse(folder, channels=2) as server:
        yield server


def printed(*arguments, env=os.environ):
    done = subprocess.run(
        [*PYTHON, *arguments], env=env, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def event_lines(run):
    """Without their labels, which go on the same line or the next as timing has it."""
    return [line[: HEADING.index("labels")].rstrip() for line in run.out.splitlines() if "%" in line]


def test_the_demo_says_what_it_says_on_linux(windows, forehear):
    port = free_port()
    run = windows("demo", "--speed", 8, env={"FOREHEAR_MQTT__LOCAL_PORT": port, "FOREHEAR_LIVE__MONITOR": "true"})
    run.ready()
    with Heard(port) as heard:
        assert run.wait() == 0, run.err
        assert ended(heard)["events"] == len(event_lines(run)) > 30
    assert "monitor at http://127.0.0.1" in run.err and "Traceback" not in run.err
    assert "Gb       bV     ██████████" in run.out
    linux = forehear("demo", "--speed", 20)
    assert linux.wait() == 0 and event_lines(run) == event_lines(linux)


def test_the_classic_console_shows_no_escapes(forehear, tmp_path):
    # Asked by numba to obey escapes, Wine's console agrees and does not. So rich is made to look at it before that.
    start = (
        "import rich.console, sys; rich.console.Console(); del sys.argv[1:3]; from forehear.cli.app import *; main()"
    )
    run = forehear("demo", "--speed", 20, python=(*IN_CONSOLE, "-c", start))
    assert run.wait() == 0, run.err
    screen = (tmp_path / "screen").read_text("utf-8")
    assert "██████████" in screen and "C major" in screen and "\x1b" not in screen and "[0m" not in screen


def test_names_beyond_the_code_page_reach_a_file_whole(windows, tmp_path):
    (tmp_path / "Dvořák.txt").write_text("C F G C Am F G C\n")
    run = windows("analyze", "Dvořák.txt")
    assert run.wait() == 0 and run.out.startswith("Dvořák"), run.err
    run = windows("analyze", "Janáček.txt")
    assert run.wait() == 2 and "Janáček.txt" in run.err


def test_output_can_be_thrown_away(windows, tmp_path):
    (tmp_path / "song.txt").write_text("C F G C\n")
    run = windows("analyze", "song.txt", "-o", "NUL")
    assert run.wait() == 0 and not run.out, run.err
    assert not list(tmp_path.glob("*NUL*"))


def test_the_demo_ends_when_nothing_reads_it(windows):
    run = windows("demo", "--loop", "--speed", 8, stdout=subprocess.PIPE)
    assert b"heard" in run.process.stdout.readline()
    run.process.stdout.close()
    assert run.wait() == 0, run.err


TIMERS = """
import asyncio, time
from forehear.live import loop

async def main():
    busy = asyncio.create_task(wake_often())
    for _ in range(30):
        began = time.perf_counter()
        await asyncio.sleep(0.03)
        print(time.perf_counter() - began)

async def wake_often():
    while True:
        await asyncio.sleep(0.001)

loop.run(main(), precise=True)
"""


def test_no_timer_fires_early():
    assert min(map(float, printed("-c", TIMERS).split())) >= 0.0299


def test_a_machine_with_many_cores_gets_its_workers():
    code = "from forehear.offline.executor import Executor; pool = Executor(128)._pool(abs, False, 128, False)"
    assert printed("-c", f"{code}; print(pool.result(pool.submit(-7))); pool.close()").strip() == "7"


def test_a_microphone_is_listed_once_and_gives_its_own_rate_in_short_bursts(stereo, windows):
    stereo.pactl(
        "load-module", "module-remap-source", "master=rig.monitor", "source_properties=device.description=Scarlett"
    )
    found = json.loads(printed("-m", "scripts.rigs.windows_microphone", "scarlett", env=stereo.env))
    assert sum("Scarlett" in name for name in found["names"]) == 1
    assert found["rate"] == RATE and found["burst"] < 0.015
    doctor = windows("doctor", env=stereo.env)
    assert doctor.wait() == 0 and "on Windows" in doctor.out, doctor.err
    assert "nothing but silence" in doctor.out and "Privacy" in doctor.out and "loopMIDI" in doctor.out


@pytest.mark.parametrize("ending", CONSOLE_EVENTS)
def test_every_ending_keeps_the_memory_and_the_take(ending, stereo, forehear, tmp_path):
    tune = np.sin(2 * np.pi * np.cumsum(np.repeat([262, 330, 392, 523], RATE // 2)) / RATE) / 4
    soundfile.write(tmp_path / "tune.wav", np.column_stack([tune, 0 * tune]), RATE, "PCM_16")
    port = free_port()
    flags = ("--audio", "--mode", "melody", "--record", "takes", "--memory", "tune.memory")
    run = forehear("listen", *flags, env={**stereo.env, "FOREHEAR_MQTT__LOCAL_PORT": port}, python=IN_CONSOLE).ready()
    with Heard(port) as heard:
        stereo.play(tmp_path / "tune.wav")
        wait_for(lambda: len(heard.of("event")) >= 4, 60)
        (tmp_path / "draft").write_text(str(CONSOLE_EVENTS[ending]))
        (tmp_path / "draft").rename(tmp_path / "event")
        assert run.wait() == 0 or ending == "closing the window", run.err  # there, Windows chooses the status
        count = ended(heard)["events"]
    (take,) = (tmp_path / "takes").iterdir()
    assert len({tier.name: tier.spans for tier in read_textgrid(take / "audio.TextGrid")}["events"]) == count
    assert len(load_memory(tmp_path / "tune.memory").events) == count
    assert abs(soundfile.read(take / "audio.wav")[0]).max() == pytest.approx(0.25, rel=0.01)
