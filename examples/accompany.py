"""A bass player that joins in once forehear is sure of the beat, and lands on the chord changes that it foretells.

    forehear listen
    python examples/accompany.py

The bass is played on a virtual MIDI port, `forehear-bass`, for any synthesiser to take up. forehear does not listen to
ports whose names begin so.
"""

import argparse
import asyncio
import json
import signal
from contextlib import suppress

import aiomqtt
import msgpack
import rtmidi

ROOTS = ["C", "Db", "D", "Eb", "E", "F", "Gb", "G", "Ab", "A", "Bb", "B"]
LOWEST = 28  # a bass guitar's E
JOIN, LEAVE = 0.8, 0.4  # confidence in the beat
COUNT_IN = 3  # sure beats running


def root_of(symbol: str | None) -> int | None:
    root = (symbol or "N").partition(":")[0]
    return LOWEST + (ROOTS.index(root) - LOWEST) % 12 if root in ROOTS else None


class Bass:
    """Plays the root on every beat, for one stream of chords at a time."""

    def __init__(self, synth: rtmidi.MidiOut) -> None:
        self.synth, self.loop = synth, asyncio.get_running_loop()
        self.stream: str | None = None
        self.sure = 0
        self.sounding: int | None = None
        self.planned: list[asyncio.TimerHandle] = []
        self.lift: asyncio.TimerHandle | None = None
        self.speeds: dict[str, float] = {}  # of replays

    def hear(self, message: dict) -> None:
        kind, stream = message["kind"], message["stream"]
        if kind == "status":
            self.speeds[stream] = message.get("speed", 1)
        elif kind == "beat" and "next_symbol" in message and message["confidence"] >= JOIN:
            self.stream = self.stream or stream
        if stream != self.stream:
            return
        if kind == "beat":
            self.plan(message)
        elif kind == "event" and self.sounding and (root := root_of(message["symbol"])) not in (None, self.sounding):
            self.sound(root, 70)  # the forecast was wrong: slide to what was played
        elif message.get("what") in ("silence", "gap") or message.get("state", "listening") != "listening":
            self.leave()

    def plan(self, beat: dict) -> None:
        playing = self.sure >= COUNT_IN
        if beat["confidence"] < (LEAVE if playing else JOIN):
            self.leave()
            return
        self.sure += 1
        if self.sure == COUNT_IN:
            print(f"joining {self.stream} at {beat['bpm']:.0f} bpm", flush=True)
        if self.sure >= COUNT_IN and (root := root_of(beat.get("next_symbol"))):
            # The message left at `t_known`, so no clock need be shared with forehear.
            speed = self.speeds.get(beat["stream"], 1)
            wait, length = (beat["next_t"] - beat["t_known"]) / speed, 0.8 * 60 / beat["bpm"] / speed
            velocity = 100 if beat.get("beat", 0) == beat.get("beats") else 80
            self.planned = [*self.planned[-1:], self.loop.call_later(wait, self.pluck, root, velocity, length)]

    def pluck(self, pitch: int, velocity: int, length: float) -> None:
        self.sound(pitch, velocity)
        if self.lift:
            self.lift.cancel()
        self.lift = self.loop.call_later(length, self.sound, None)

    def sound(self, pitch: int | None, velocity: int = 0) -> None:
        if self.sounding:
            self.synth.send_message([0x80, self.sounding, 0])
        if pitch:
            self.synth.send_message([0x90, pitch, velocity])
        self.sounding = pitch

    def leave(self) -> None:
        if self.sure >= COUNT_IN:
            print("resting", flush=True)
        for note in self.planned:
            note.cancel()
        self.sound(None)
        self.stream, self.sure = None, 0


async def accompany(synth: rtmidi.MidiOut, host: str, port: int) -> None:
    """The built-in broker comes and goes with forehear, so this waits for one."""
    bass = Bass(synth)
    while True:
        try:
            async with aiomqtt.Client(host, port) as client:
                await client.subscribe([(f"forehear/+/{kind}", 0) for kind in ("beat", "event", "mark", "status")])
                print("listening", flush=True)
                async for packet in client.messages:
                    if packet.payload:  # JSON or msgpack, as [mqtt] format says
                        bass.hear((json.loads if packet.payload.startswith(b"{") else msgpack.unpackb)(packet.payload))
        except aiomqtt.MqttError:
            print(f"waiting for a broker at {host}:{port}", flush=True)
        finally:
            bass.leave()
        await asyncio.sleep(2)


if __name__ == "__main__":
    systems = {rtmidi.get_api_name(api): api for api in rtmidi.get_compiled_api()}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--host", default="127.0.0.1", help="the broker's host")
    parser.add_argument("--port", type=int, default=1883, help="the broker's port")
    parser.add_argument("--api", choices=systems, default=next(iter(systems)), help="the MIDI system")
    parser.add_argument("--synth", help="play on the output port with this in its name, not on a virtual port")
    args = parser.parse_args()

    try:
        synth = rtmidi.MidiOut(systems[args.api], name="forehear-bass")
    except rtmidi.SystemError:
        parser.error(f"{args.api} is not running; start it, or choose another MIDI system with --api")
    if args.synth is None:
        synth.open_virtual_port("forehear-bass")
    elif found := [n for n, name in enumerate(synth.get_ports()) if args.synth.lower() in name.lower()]:
        synth.open_port(found[0])
    else:
        parser.error(f"--synth must be part of one of {synth.get_ports()}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as Ctrl-C, so that no note is left sounding
    # aiomqtt needs a selector loop, which is not the default on Windows.
    with synth, suppress(KeyboardInterrupt), asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(accompany(synth, args.host, args.port))
