"""The monitor's server: whom it answers, and what it passes on."""

import asyncio
import json
import math
import re
import socket
from http.client import HTTPConnection

import aiohttp
import pytest
import segno

from forehear.config.settings import Settings, load_settings
from forehear.errors import InputError
from forehear.live.monitor import feed as feed_module
from forehear.live.monitor import serve, server
from forehear.live.monitor.feed import Feed
from forehear.live.monitor.sharing import only_local
from tests.support.records import event, labels, status
from tests.support.rig import HOST, Forehear, Mosquitto, free_port

SHARED = "127.0.0.2"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


@pytest.fixture(scope="module")
def monitor(program, tmp_path_factory):
    """A shared monitor, with its `port` and `secret`."""
    program("mosquitto")
    folder, port = tmp_path_factory.mktemp("monitor"), free_port()
    with Mosquitto(folder) as broker:
        args = ["monitor", "--mqtt", broker.url, "--port", port, "--share"]
        child = Forehear(folder, args, {"FOREHEAR_MONITOR__SHARE_ADDRESS": SHARED})
        try:
            child.says("read-only view")
            child.port, child.secret = port, re.search(rf"http://{SHARED}:{port}/([\w-]{{22}})/", child.err)[1]
            yield child
        finally:
            child.stop()
    assert "Traceback" not in child.err


def ask(address, port, path, headers=None, method="GET"):
    connection = HTTPConnection(address, port, timeout=60)
    try:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.mark.parametrize("path", ["/", "/feed"])
@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({}, True),
        ({"Host": "localhost:9999", "Origin": "http://localhost:9999"}, True),
        ({"Host": "other.invalid"}, False),
        ({"Host": "127.0.0.1.other.invalid", "Origin": "http://127.0.0.1.other.invalid"}, False),
        ({"Host": "localhost:1@other.invalid"}, False),
        ({"Origin": "http://other.invalid"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_other_hosts_and_origins_are_refused(monitor, path, headers, allowed):
    upgrade, accepted = (UPGRADE, 101) if path == "/feed" else ({}, 200)
    assert ask(HOST, monitor.port, path, headers | upgrade)[0] == (accepted if allowed else 403)


def test_the_shared_view_needs_its_secret(monitor):
    def code(path, headers=None, method="GET"):
        return ask(SHARED, monitor.port, path, headers, method)[0]

    inside = f"/{monitor.secret}"
    assert (code(inside), code(f"{inside}/"), code(f"{inside}/feed", UPGRADE)) == (302, 200, 101)
    for path in ("/", "/feed", "/app.js", "/share.svg", f"{inside[:-1]}/", f"{inside}x/feed"):
        assert code(path, UPGRADE) == 403
    assert code("/", {"Host": f"{HOST}:{monitor.port}"}) == 403
    assert code(f"{inside}/", method="POST") == 405


def test_only_the_page_s_own_files_are_served(monitor):
    assert ask(HOST, monitor.port, "/timeline.js")[0] == 200
    assert {ask(HOST, monitor.port, path)[0] for path in ("/../site.py", "/..%2Fsite.py", "/site.py")} == {404}


def test_the_code_in_the_terminal_is_the_link(monitor):
    halves = {"█": (0, 0), " ": (1, 1), "▀": (0, 1), "▄": (1, 0)}  # ink is light on a dark terminal
    lines = [line for line in monitor.err.splitlines() if line.startswith("█")]
    shown = [[halves[cell][half] for cell in line] for line in lines for half in (0, 1)]
    code = segno.make_qr(f"http://{SHARED}:{monitor.port}/{monitor.secret}/")
    wanted = [list(row) for row in code.matrix_iter(border=2)]
    assert shown == wanted[:-1]  # the last row of the border has a line of half blocks to itself


def test_a_viewer_cannot_send(monitor):
    async def talk():
        url = f"http://{SHARED}:{monitor.port}/{monitor.secret}/feed"
        async with aiohttp.ClientSession() as session, session.ws_connect(url) as line:
            assert (await line.receive_json())["links"] == []
            await line.send_str("piece")
            async for _ in line:
                pass
            return line.closed

    assert asyncio.run(asyncio.wait_for(talk(), 60))


def test_nothing_is_shared_unless_asked_and_a_busy_usual_port_is_passed_over(monitor, monkeypatch):
    async def start():
        ready = asyncio.Future()
        settings = Settings(mqtt={"local_port": free_port()}, monitor={"share_address": SHARED})
        task = asyncio.create_task(serve(settings, ready.set_result))
        port = int((await ready).rstrip("/").rpartition(":")[2])
        with socket.socket() as probe:
            assert probe.connect_ex((SHARED, port)) != 0
        task.cancel()
        return port

    monkeypatch.setattr(server, "USUAL_PORT", monitor.port)
    assert monitor.port < asyncio.run(start()) < monitor.port + server.SPARE_PORTS


def test_a_busy_port_that_was_asked_for_is_refused(monitor):
    with pytest.raises(InputError, match=f"{HOST}:{monitor.port}: that port is in use"):
        asyncio.run(serve(Settings(mqtt={"local_port": free_port()}, monitor={"port": monitor.port})))


def test_only_local_networks_are_shared_with():
    addresses = ["127.0.0.1", "172.17.0.1", "203.0.113.7", "192.168.1.5", "100.64.0.1"]
    assert only_local(addresses) == ["192.168.1.5", "172.17.0.1"]


@pytest.mark.parametrize("table", [{"secret": "1234"}, {"secret": "a/b" * 8}, {"share_address": "0.0.0.0"}])
def test_unsafe_sharing_is_refused(table):
    with pytest.raises(InputError, match=f"monitor.{next(iter(table))}"):
        load_settings(flags={"monitor": table})


def past(feed):
    with feed.viewer() as (_, streams):
        return [json.loads(text) for stream in streams for text in stream]


@pytest.mark.parametrize(
    "wrong",
    [
        {"surprise": math.nan},
        {"t": math.inf},
        {"symbol": b"\xff"},
        {"symbol": "C" * 5000},
        {"next": [1, 2]},
        {"seq": None},
        {"kind": "labels"},
        {"kind": "status", "state": "listening", "speed": 0},
    ],
)
def test_a_record_of_the_wrong_shape_is_left_out(wrong):
    feed = Feed()
    feed.add(event(0, distribution=[0.123456789] * 145))
    feed.add(event(1) | wrong)
    assert [(message["kind"], message["seq"]) for message in past(feed)] == [("event", 0)]


def test_a_new_run_starts_afresh_but_an_old_run_s_last_will_does_not():
    feed = Feed()
    for record in (event(5), event(0, run="two"), status("offline")):
        feed.add(record)
    assert [(message["run"], message["seq"]) for message in past(feed)] == [("two", 0)]


def test_memory_is_bounded_whatever_comes(monkeypatch):
    monkeypatch.setattr(feed_module, "MAX_HISTORY", 10)
    monkeypatch.setattr(feed_module, "MAX_BACKLOG", 50)
    feed = Feed()
    with feed.viewer() as (stalled, _):
        for n in range(100):
            feed.add(labels(n))
        for n in range(100):
            feed.add(status("stopped", stream=f"old{n}"))
        assert stalled.behind and len(stalled.waiting) == 50
    kept = past(feed)
    assert len({message["stream"] for message in kept}) == feed_module.MAX_STREAMS
    assert [message["seq"] for message in kept if message["stream"] == "piano"] == list(range(90, 100))
