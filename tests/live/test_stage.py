"""Controls, symbols, memory and takes, through `listen --symbols`."""

import json
import resource
import shutil
import socket

import msgpack
import numpy as np
import pytest
from pythonosc.udp_client import SimpleUDPClient

from forehear.io.store.memory_file import load_memory
from tests.conftest import RELEASED
from tests.support.rig import HOST, analyzed, assert_refused, bare, ended, free_port, wait_for

pytest_plugins = ["tests.support.rig"]

RIFF = ["C", "F#7", "Bbm", "E", "Abdim"]


@pytest.fixture
def listen(mosquitto, forehear):
    def start(*flags, stream="s", env=None):
        return forehear("listen", "--symbols", "--stream", stream, "--mqtt", mosquitto.url, *flags, env=env)

    return start


def score(heard, symbols):
    """The events that these symbols give."""
    count = len(heard.of("event"))
    for symbol in symbols:
        heard.publish("forehear/s/symbol", symbol)
    wait_for(lambda: len(heard.of("event")) == count + len(symbols))
    return heard.of("event")[count:]


def marks(heard):
    return [(mark["what"], mark.get("text")) for mark in heard.of("mark") if mark["what"] != "silence"]


def test_imagine_is_answered_with_a_continuation(heard, listen):
    listen().ready()
    score(heard, RIFF)
    heard.publish("forehear/s/control", "imagine 6")
    wait_for(lambda: heard.of("continuation"))
    (answer,) = heard.of("continuation")
    assert len(answer["symbols"]) == len(answer["times"]) == 6
    assert answer["t"] < answer["times"][0] and answer["times"] == sorted(answer["times"])


def test_controls_and_symbols_by_mqtt_and_osc(heard, listen, forehear, tmp_path):
    (tmp_path / "own.txt").write_text("| " + " | ".join(RIFF * 8) + " |\n")
    assert forehear("train", "own.txt", "-o", "own.style").wait() == 0
    port = free_port(socket.SOCK_DGRAM)
    heard.publish("forehear/s/control", "marker stale", retain=True)
    run = listen("--osc-in", port, "--record", "takes", env={"FOREHEAR_STYLES": '["chords", "own.style"]'}).ready()
    osc = SimpleUDPClient(HOST, port)
    spellings = ["Dm7", b'{"symbol": "D-7"}', msgpack.packb({"symbol": "D:min7"})]
    assert [event["symbol"] for event in score(heard, spellings)] == ["D:min7"] * 3
    osc.send_message("/forehear/s/symbol", "G7")
    wait_for(lambda: heard.of("event")[-1]["symbol"] == "G:7")
    osc.send_message("/forehear/control", ["learn", 0.0])
    wait_for(lambda: heard.status()["learning"] is False)
    usual = score(heard, RIFF)
    for payload in ("piece", b'{"action": "marker", "value": "B \\u266d"}', "metre 6/8", "style own.style"):
        heard.publish("forehear/s/control", payload)
    wait_for(lambda: heard.status()["style"].endswith("own.style"))
    assert sum(event["surprise"] for event in score(heard, RIFF)) < sum(event["surprise"] for event in usual) / 2
    assert marks(heard) == [("piece", None), ("marker", "B ♭")]

    bad = [
        "style own.txt",
        "gap",
        "learn maybe",
        "metre 4/5",
        b"\xff",
        "marker " + "x" * 9000,
        b'{"action": ["piece"]}',
    ]
    for payload in bad:
        heard.publish("forehear/s/control", payload)
    heard.publish("forehear/s/symbol", "Hm")
    osc.send_message("/elsewhere", 1)
    with socket.socket(type=socket.SOCK_DGRAM) as raw:
        raw.sendto(b"/forehear/s/control\0\0,s", (HOST, port))
    wait_for(lambda: heard.status()["ignored"] == len(bad) + 3)
    heard.publish("forehear/s/symbol", "rest")
    wait_for(lambda: heard.of("mark")[-1]["what"] == "silence")
    assert run.stop() == 0 and ended(heard)["events"] == 14 and len(marks(heard)) == 2

    (tmp_path / "show.toml").write_text('styles = ["chords", "own.style"]')
    assert bare(analyzed(forehear, "takes", "--config", "show.toml")) == bare(heard.records)
    (tmp_path / "own.style").unlink()  # the take has its own copy
    assert bare(analyzed(forehear, "takes")) == bare(heard.records)


def test_memory_lasts_and_a_take_starts_from_it(mosquitto, heard, listen, forehear, tmp_path):
    file = tmp_path / "band.memory"
    first = listen("--memory", file, env={"FOREHEAR_LIVE__SAVE_EVERY": 0.01}).ready()
    new = score(heard, RIFF * 4)[:5]
    assert_refused(listen("--memory", file, stream="other"), "band.memory", "another")
    wait_for(lambda: file.exists() and len(load_memory(file).events) == 20)
    saved = load_memory(file).events
    for symbol in RIFF * 20:  # so that it is saving all the time
        heard.publish("forehear/s/symbol", symbol)
    first.process.kill()
    wait_for(lambda: heard.status()["state"] == "offline")
    assert np.array_equal(load_memory(file).events[:20], saved)

    heard.records.clear()
    before = len(load_memory(file).events)
    second = listen("--memory", file, "--record", "takes").ready()
    known = score(heard, RIFF)
    assert sum(event["ltm_surprise"] for event in known) < sum(event["ltm_surprise"] for event in new) - 3
    assert second.stop() == 0 and len(load_memory(file).events) == before + 5
    ended(heard)

    live, kept = bare(heard.records), file.read_bytes()
    heard.records.clear()
    replay = forehear("replay", "takes", "--memory", file, "--speed", 20, "--mqtt", mosquitto.url)
    assert replay.wait() == 0 and "band.memory: not used" in replay.err
    ended(heard)
    assert bare(heard.records) == live and file.read_bytes() == kept
    assert_refused(listen("--memory", file, "--mode", "melody"), "band.memory", "chords")


def test_a_full_disk_is_reported_and_nothing_is_lost_once_there_is_room(heard, listen, forehear, tmp_path):
    """A limit on the size of files makes writes fail as a full disk does, and needs no privilege."""
    file = tmp_path / "band.memory"
    flags = ("--record", "takes", "--memory", file, "--quiet")
    run = listen(*flags, env={"FOREHEAR_LIVE__SAVE_EVERY": 0.1}).ready()
    score(heard, RIFF)
    wait_for(lambda: file.exists() and len(load_memory(file).events) == 5)
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (3000, resource.RLIM_INFINITY))
    score(heard, RIFF * 20)
    wait_for(lambda: heard.status()["problems"].keys() == {"record", "memory"})
    assert len(load_memory(file).events) >= 5
    score(heard, RIFF)
    resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_for(lambda: not heard.status()["problems"])
    assert run.stop() == 0 and ended(heard)["events"] == len(load_memory(file).events) == 110
    written = map(json.loads, next(tmp_path.glob("takes/*/messages.jsonl")).read_text().splitlines())
    assert bare(written) == bare(heard.records) == bare(analyzed(forehear, "takes"))


def test_a_flood_of_controls_is_counted(heard, listen):
    port = free_port(socket.SOCK_DGRAM)
    listen("--osc-in", port).ready()
    osc = SimpleUDPClient(HOST, port)

    def flood():
        for _ in range(50):
            osc.send_message("/forehear/s/control", "piece")
        return heard.status().get("ignored")

    wait_for(flood)
    assert score(heard, ["C"])[0]["symbol"] == "C:maj"


def test_a_flood_of_symbols_all_reaches_the_memory(heard, listen, tmp_path):
    run = listen("--memory", "band.memory", "--quiet", env={"FOREHEAR_PREDICTOR__BUDGET": 256}).ready()
    for _ in range(8):
        score(heard, RIFF * 20)
    assert run.stop() == 0 and len(load_memory(tmp_path / "band.memory").events) == 800


@pytest.mark.parametrize("fault", ["deleted", "missing"])
def test_a_take_that_is_lost_fails_the_command_but_not_the_stream(heard, listen, tmp_path, fault):
    run = listen("--record", "takes", "--quiet").ready()
    if fault == "deleted":
        shutil.rmtree(tmp_path / "takes")
    else:
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (3000, resource.RLIM_INFINITY))
    score(heard, RIFF * 4)
    wait_for(lambda: "record" in heard.status()["problems"])
    score(heard, RIFF)
    run.stop()
    assert_refused(run, "takes", fault)


def test_replay_goes_on_past_broken_takes_and_names_them(mosquitto, heard, forehear, tmp_path):
    for name in "abcde":
        shutil.copytree(RELEASED / "takes" / ("midi" if name == "c" else "symbols"), tmp_path / "takes" / name)
    (tmp_path / "takes/a/take.json").write_text("{")
    with (tmp_path / "takes/b/input.jsonl").open("a") as lines:
        lines.write('{"t":9,"heard":"note","t_known":9,"pitch":999}\n')
    (tmp_path / "takes/c/copy1-mixer.style").write_text("")
    (tmp_path / "takes/d/input.jsonl").unlink()
    run = forehear("replay", "takes", "--speed", 50, "--mqtt", mosquitto.url)
    assert run.wait() == 2 and "Traceback" not in run.err
    assert ended(heard, "e")["events"] == ended(heard, "b")["events"] == 3
    for part in ("a/take.json", "b/input.jsonl", "c/copy1-mixer.style", "d/input.jsonl"):
        assert run.err.count(part) == 1, run.err
