"""Made-up messages, as the live service hands them to its outputs."""

import msgpack

from forehear.messages import Chunk, Colour, Event, Guess, HeardBeat, Labels, Mark
from forehear.symbols import NAMES, chord_parts

NEXT = [("G:7", 0.5), ("C:maj", 0.25), ("Bb:min7", 0.125), ("N", 0.0625), ("Db:halfdim", 0.03125)]


def _record(shape, usual, given):
    fields = {"stream": "piano", **usual, **given}
    run = fields.pop("run", "one")
    return {**shape(**{"t_known": fields["t"], **fields}).to_dict(), "run": run}


def event(seq=0, symbol="D:min7", **given):
    usual = {"seq": seq, "t": float(seq), "symbol": symbol, "surprise": 3.5, "entropy": 4.25, "level": 0.25}
    usual |= {"stm_surprise": 5.0, "ltm_surprise": 3.0, "chunk_start": False, "next": NEXT, "next_entropy": 3.0}
    if symbol in NAMES["chords"]:
        usual["root"], usual["type"] = chord_parts(NAMES["chords"].index(symbol))
    elif symbol in NAMES["melody"]:
        usual["pitch"] = NAMES["melody"].index(symbol)
    return _record(Event, usual, given)


def guess(t=0.5, symbol="A:min7", name="Am7", **given):
    usual = {"t": t, "symbol": symbol, "name": name, "confidence": 0.5, "surprise": 6.0, "level": 0.75}
    return _record(Guess, usual, given)


def colour(seq=0, name="Dm9", **given):
    usual = {"seq": seq, "t": seq + 0.5, "name": name, "pitches": (50, 60, 64, 65), "bass": 50}
    return _record(Colour, {**usual, "colour_surprise": 6.0, "tension": 0.25}, given)


def beat(t=1.0, bpm=120.0, **given):
    return _record(HeardBeat, {"t": t, "t_known": t, "bpm": bpm, "confidence": 1.0, "next_t": t + 60 / bpm}, given)


def labels(seq=0, **given):
    usual = {"seq": seq, "t": float(seq), "end": seq + 1.0, "t_known": seq + 1.0, "accent": False, "boundary": False}
    return _record(Labels, {**usual, "accent_strength": 0.125, "boundary_strength": 0.375}, given)


def chunk(first, last, **given):
    usual = {"first_seq": first, "last_seq": last, "t": float(first), "end": last + 1.0, "t_known": last + 1.0}
    return _record(Chunk, {**usual, "mean_surprise": 4.5, "label": 1}, given)


def mark(what, t=0.0, **given):
    return _record(Mark, {"what": what, "t": t}, given)


def status(state="listening", **given):
    usual = {"v": 1, "kind": "status", "stream": "piano", "run": "one", "state": state, "mode": "chords"}
    usual |= {"style": "chords", "learning": True, "input_level": 0.5, "latency_ms": 1.5, "dropped": {"input": 0}}
    return {**usual, "problems": {}, "epoch": 1.8e9, "t": 0.0, "speed": 1.0, **given}


def publish(client, *records):
    """Send records to the broker through a `rig.Heard`."""
    for record in records:
        topic = f"forehear/{record['stream']}/{record['kind']}"
        client.publish(topic, msgpack.packb(record), retain=record["kind"] == "status")
