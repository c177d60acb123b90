"""Processor time that each output takes for one chord, beside a baseline in the same run.

python -m scripts.bench.outputs
"""

import itertools
import time
from collections.abc import Callable
from typing import Any

from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg

from forehear.config.outputs import MidiOutSettings
from forehear.io.net.osc_out import packets
from forehear.live.monitor.feed import Feed
from forehear.live.outputs.midi_routes import Routes
from forehear.messages import Event

COUNT = 2000


def chord(seq: int) -> dict[str, Any]:
    share = seq * 0.618 % 1
    bits = dict.fromkeys(("surprise", "entropy", "stm_surprise", "ltm_surprise", "next_entropy"), 12 * share)
    ahead = [(symbol, share / 5) for symbol in ("G:7", "C:maj", "A:min7", "Db:7", "F:maj")]
    played = {"root": 2, "type": "min7", "pitches": (50, 60, 65, 69), "bass": 50, "confidence": share, "held": False}
    when = {"seq": seq, "t": float(seq), "t_known": float(seq), "chunk_start": False}
    return Event(stream="piano", symbol="D:min7", level=share, next=ahead, **bits, **played, **when).to_dict()


def microseconds(work: Callable[[Any], object], items: list[Any]) -> float:
    start = time.process_time()
    for item in items:
        work(item)
    return (time.process_time() - start) / len(items) * 1e6


def main() -> None:
    records = [chord(seq) for seq in range(COUNT)]
    values = [[(one.address, one.params) for one in map(OscMessage, packets(record))] for record in records]
    baseline = microseconds(lambda messages: [build_msg(*message).dgram for message in messages], values)
    routes, clock = Routes(MidiOutSettings()), itertools.count()
    print(f"{'python-osc building the same packets':40}{baseline:7.0f} us")
    for name, work in (
        (f"OSC, {len(values[0])} packets", packets),
        ("MIDI, the usual routes", lambda record: routes.feed(record, next(clock))),
        ("monitor, checking and encoding", Feed().add),
    ):
        taken = microseconds(work, records)
        print(f"{name:40}{taken:7.0f} us  {taken / baseline:5.2f} x")


if __name__ == "__main__":
    main()
