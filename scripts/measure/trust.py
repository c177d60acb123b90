"""Whether surprises, guesses, keys and echoes can be believed, on playing that training kept back.

python -m scripts.measure.trust DATA
"""

import argparse
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from forehear import Listener, Predictor
from forehear.config.settings import Settings
from forehear.music.spelling import parse_key
from forehear.symbols import NAMES, NO_CHORD
from scripts.data.textures import real
from scripts.data.textures.corpus import performance
from scripts.data.textures.performance import Performance

SYMBOLS = {name: symbol for symbol, name in enumerate(NAMES["chords"])}
NEAR, SOON, PASSAGE = 0.35, 0.0601, 8  # seconds from a true change; seconds to tell it in; chords of a return


def sets(data: Path) -> dict[str, list[Performance]]:
    rng = Random(7)
    return {
        "pop, arranged": real.arrangements(data, kept_back=True),
        "pop, played": real.timed(data, "pop909", kept_back=True)[:24],
        "lieder": real.timed(data, "lieder", kept_back=True),
        **{f"made-up {style}": [performance(rng, style, data) for _ in range(40)] for style in ("hymn", "classical")},
    }


def hear(played: Performance, settings: Settings) -> dict[str, list]:
    listener, kinds = Listener(settings, mode="chords"), defaultdict(list)
    for message in [m for signal in played.midi() for m in listener.feed(signal)] + listener.close():
        kinds[message.kind].append(message)
        kinds["told"] += [message] * (message.kind in ("event", "guess"))
    return kinds


def changes(played: Performance) -> list[tuple[float, int]]:
    named = [(start, symbol) for start, _, symbol in played.chords if symbol != NO_CHORD]
    return [now for before, now in pairwise([(0, -1), *named]) if before[1] != now[1]]


def at(messages: list, times: np.ndarray, values: list, by: str = "t") -> np.ndarray:
    """The value of the latest message at each time, and -1 before the first."""
    return np.array([-1, *values])[np.searchsorted([getattr(m, by) for m in messages], times, side="right")]


def peaks(times: list[float], values: list[float], end: float) -> np.ndarray:
    """The greatest value in each two seconds."""
    greatest = np.zeros(int(end / 2) + 2)
    np.maximum.at(greatest, np.minimum((np.array(times) + 0.1) // 2, len(greatest) - 1).astype(int), values)
    return greatest


def right_over(spans: list[tuple[float, float, int]], events: list, values: list[int]) -> list[bool]:
    times = [np.arange(start + 0.01, end, 0.05) for start, end, _ in spans]
    wanted = np.repeat([span[2] for span in spans], [len(each) for each in times])
    return list(at(events, np.concatenate(times), values) == wanted) if spans else []


def tally_surprise(played: Performance, heard: dict[str, list], tally: dict[str, list]) -> None:
    events, told, truth, predictor = heard["event"], heard["told"], changes(played), Predictor.load("chords")
    times, symbols = map(np.array, zip(*truth, strict=True))
    tally["bits"] += [event.surprise for event in events]
    tally["confidence"] += [event.confidence for event in events]
    tally["real"] += [np.any((abs(times - e.t) <= NEAR) & (symbols == SYMBOLS[e.symbol])) for e in events]
    tally["named"] += [symbols[max(np.searchsorted(times, e.t + 0.05) - 1, 0)] == SYMBOLS[e.symbol] for e in events]
    tally["heard"] += [*peaks([e.t for e in events], [e.surprise for e in events], times[-1])]
    tally["true"] += [
        *peaks(times, [predictor.step(NAMES["chords"][s], t=max(t, 0)).surprise for t, s in truth], times[-1])
    ]
    tally["soon"] += [*(at(told, times + SOON, [SYMBOLS[m.symbol] for m in told], "t_known") == symbols)]
    tally["minds"] += [a.symbol != b.symbol for a, b in pairwise(told)]
    tally["high"] += [event.rank >= 0.95 for event in events[20:]]
    tally["chord"] += right_over(played.chords, events, [SYMBOLS[event.symbol] for event in events])
    keys = [tonic + 12 * bool(minor) for tonic, minor in (parse_key(event.key) for event in events)]
    tally["key"] += right_over(played.keys, events, keys)
    tally["modulations"] += [a != b for a, b in pairwise(keys)]
    tally["minutes"] += [times[-1] / 60]


def tally_returns(played: Performance, heard: dict[str, list], tally: dict[str, list]) -> None:
    times, symbols = map(np.array, zip(*changes(played), strict=True))
    echoes, chunks = [event for event in heard["event"] if event.echo is not None], heard["chunk"]
    labels = at(chunks, times + 0.2, [chunk.label for chunk in chunks])
    for event in echoes:
        then, now = symbols[np.maximum(np.searchsorted(times, np.array([event.echo, event.t]) + 0.15) - 1, 0)]
        tally["sound"].append((then + 12 * (event.echo_shift or 0)) % NO_CHORD == now)
    earlier, free, middle, last = defaultdict(list), 0, PASSAGE // 2, PASSAGE - 1
    for start in range(len(times) - last):
        same = earlier[tuple(symbols[start : start + PASSAGE])]
        if start >= free and (before := [k for k in same if k + PASSAGE <= start]):
            pointed = [e.echo for e in echoes if times[start + middle] - 0.2 <= e.t <= times[start + last] + 0.2]
            tally["found"].append(any(times[k] - 0.2 <= t <= times[k + last] + 0.2 for t in pointed for k in same))
            tally["label"].append(labels[start + middle] in labels[np.array(before) + middle])
            free = start + PASSAGE
        same.append(start)
    middles = [(set(symbols[k - 1 : k + 2]), labels[k]) for k in range(1, len(times) - 1, 4)]
    tally["unlike"] += [a[1] == b[1] for k, a in enumerate(middles) for b in middles[:k] if not a[0] & b[0]]


def figures(pieces: list[Performance], settings: Settings) -> dict[str, float]:
    tally: dict[str, list] = defaultdict(list)
    for played in pieces:
        heard = hear(played, settings)
        tally_surprise(played, heard, tally)
        tally_returns(played, heard, tally)
    bits, confidence, named = (np.array(tally[name]) for name in ("bits", "confidence", "named"))
    bins = np.minimum(confidence * 5, 4).astype(int)
    shares = {name: np.mean(tally[name] or np.nan) for name in tally}
    return {
        "chord": shares["chord"],
        "top tenth real": np.mean(np.array(tally["real"])[bits >= np.quantile(bits, 0.9)]),
        "correlation": np.corrcoef(tally["heard"], tally["true"])[0, 1],
        "in 60 ms": shares["soon"],
        "minds": sum(tally["minds"]) / len(tally["soon"]),
        "rank 0.95": shares["high"],
        "overconfidence": np.mean(confidence - named),
        "calibration error": np.abs(np.bincount(bins, confidence - named)).sum() / len(bins),
        "key": shares.get("key", np.nan),
        "keys a minute": sum(tally["modulations"]) / sum(tally["minutes"]),
        "returns found": shares.get("found", np.nan),
        "echoes sound": shares.get("sound", np.nan),
        "labels kept": shares.get("label", np.nan),
        "unlike share": shares["unlike"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    for name, pieces in sets(parser.parse_args().data).items():
        print(f"{name}:", ", ".join(f"{what} {value:.3f}" for what, value in figures(pieces, Settings()).items()))


if __name__ == "__main__":
    main()
