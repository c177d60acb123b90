"""Writing the sets of `train/`. docs/guides/rebuilding.md describes the layout."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import soundfile
import soxr

from forehear.adapters.audio.resample import RATE
from forehear.errors import InputError
from forehear.io.results.splice_midi import write_passages
from forehear.music.midi import CONTROLLER, KIND, NOTE_OFF, NOTE_ON, PEDAL_DOWN, SUSTAIN
from forehear.signals import Midi

Record = dict[str, Any]
Entry = TypeVar("Entry")
Result = TypeVar("Result")
OPUS_COMPRESSION = 0.91  # about 28 kbit/s


def each(entries: Iterable[Entry], convert: Callable[[Entry], Result]) -> Iterator[Result]:
    """What can be converted. Every corpus has a few faulty pieces, and they are named."""
    for entry in entries:
        try:
            yield convert(entry)
        except InputError as error:
            print(f"{entry}: left out: {error}", file=sys.stderr)


def _counted(path: Path, count: int) -> None:
    if not count:
        raise InputError(f"the checkout holds nothing that can go into {path}")
    print(f"{path}: {count:,}")


def _json(record: Record) -> str:
    return json.dumps(record, default=lambda array: array.tolist()) + "\n"


def write_lines(path: Path, pieces: Iterable[Record]) -> None:
    lines = list(map(_json, pieces))
    _counted(path, len(lines))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(lines))


class Timed(NamedTuple):
    """Music with labels in seconds. A label is a time, or a row that begins with a start and an end."""

    id: str
    signals: Sequence[Midi]
    labels: dict[str, Any]
    facts: Record


def spans(starts: Iterable[float], values: Iterable[tuple], end: float) -> list[list]:
    """A row for each run of one value."""
    runs = [next(run) for _, run in groupby(zip(starts, values, strict=True), key=lambda pair: pair[1])]
    ends = [*(start for start, _ in runs[1:]), end]
    return [[start, stop, *value] for (start, value), stop in zip(runs, ends, strict=False)]


def metre_of(numerator: int, denominator: int) -> tuple[str, int]:
    """Its name, and the beats in a bar, of which 6/8 has two."""
    return f"{numerator}/{denominator}", numerator // 3 if numerator in (6, 9, 12) else numerator


def _playing(signals: Iterable[Midi]) -> Iterator[Midi]:
    """The notes, and sustain pedals that are up or down."""
    down: dict[int, bool] = {}
    for signal in signals:
        status = signal.data[0]
        if status & KIND in (NOTE_ON, NOTE_OFF):
            yield signal
        elif status & KIND == CONTROLLER and signal.data[1] == SUSTAIN:
            was, down[status] = down.get(status, False), signal.data[2] >= PEDAL_DOWN
            if down[status] != was:
                yield Midi(signal.t, bytes([status, SUSTAIN, 127 * down[status]]))


def _within(rows: Iterable[Any], end: float) -> list:
    def cut(time: float) -> float:
        return round(min(max(float(time), 0), end), 3)

    kept = ([cut(row[0]), cut(row[1]), *row[2:]] if isinstance(row, list) else row for row in rows)
    return [
        row if isinstance(row, list) else cut(row)
        for row in kept
        if (row[0] < row[1] if isinstance(row, list) else 0 <= row <= end)
    ]


def write_timed(folder: Path, pieces: Iterable[Timed], terms: str, longest: float = np.inf) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    items = []
    for name, signals, labels, facts in pieces:
        playing = list(_playing(signals))
        end, file, beside = min(playing[-1].t, longest), f"{name}.mid", f"{name}.json"
        with (folder / file).open("wb") as out:
            write_passages(playing, [(0, end)], out)
        (folder / beside).write_text(_json({field: _within(rows, end) for field, rows in labels.items()}))
        items.append({"id": name, "file": file, "labels": beside, "seconds": round(end, 2), **facts})
    _counted(folder, len(items))
    (folder / "index.json").write_text(_json({"name": folder.name, "terms": terms, "items": items}))


def read_sound(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE).clip(-1, 1)


def write_speech(folder: Path, suffix: str, utterances: Iterable[tuple[str, np.ndarray, Record]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    options, count = {"subtype": "OPUS", "compression_level": OPUS_COMPRESSION} if suffix == ".ogg" else {}, 0
    for name, samples, entry in utterances:
        soundfile.write(folder / f"{name}{suffix}", samples, RATE, **options)
        (folder / f"{name}.json").write_text(_json(entry | {"duration": round(len(samples) / RATE, 4)}))
        count += 1
    _counted(folder, count)
