"""Training a chord labeller on MIDI files whose chords are known."""

import csv
import io
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from forehear import models
from forehear.adapters.chords import labeller, perceptron
from forehear.adapters.chords.network import ChordNetwork
from forehear.adapters.chords.perceptron import UNKNOWN, Observed
from forehear.adapters.midi.keyboard import Keyboard
from forehear.adapters.midi.strikes import Step, Strikes
from forehear.config.playing import ChordSettings, MidiSettings
from forehear.errors import InputError
from forehear.io import files
from forehear.io.formats.common import number, read_text, within
from forehear.io.store import stored
from forehear.jit import Ints
from forehear.music.spelling import parse_chord
from forehear.signals import Signal
from forehear.stage import through
from forehear.symbols import NO_CHORD, ROOTS, TYPES, chord_index

Span = tuple[float, float, int]  # start, end, chord
LABELS = ".lab", ".tsv"
RATE = 0.1
WORK = 200_000  # steps gone through, in as many epochs as that takes

log = logging.getLogger(__name__)


def train_labeller(paths: Iterable[Path | str], out: Path | str) -> None:
    """Fit a labeller to MIDI files, or folders of them, and write it to `out` for the setting `chords.labeller`."""
    paths = [Path(path) for path in paths]
    labels = {path.with_suffix("") for path in paths if path.suffix.lower() in files.MIDI}
    found = [
        file
        for path in paths
        if not (path.suffix in LABELS and path.with_suffix("") in labels)  # as a shell's * gives them
        for file in files.expand([path])
        if file == path or file.suffix.lower() in files.MIDI
    ]
    examples = [example for path in found if (example := _example(path))]
    if not examples:
        raise InputError(f"{', '.join(map(str, paths[:3]))}: no MIDI notes with labelled chords to train on")
    count = sum(len(chords) for _, chords in examples)
    epochs = min(max(WORK // count, 2), 20)
    trained = perceptron.train(examples, labeller.untrained(), epochs=epochs, rate=RATE)
    trained = perceptron.calibrated(trained, examples)
    stored.save(
        Path(out),
        "labeller",
        trained._asdict(),
        {"files": len(examples), "steps": count, "network": labeller.LABELLER_VERSION},
        labeller.LABELLER_VERSION,
    )
    log.info("%s: trained on %d steps of %d file%s", out, count, len(examples), "s" * (len(examples) > 1))


def _example(path: Path) -> tuple[Observed, Ints] | None:
    """Each step as the network sees it when the time to decide is up."""
    signals, spans = read_labelled(path)
    steps = steps_of(signals, MidiSettings())
    chords = chords_at(steps, spans)
    if (chords == UNKNOWN).all():
        log.warning("%s: no note falls under a label, so the file is left out", path)
        return None
    network, within = ChordNetwork(models.model("chord-network")), ChordSettings().decide_within
    scores, heard = np.empty((len(steps), NO_CHORD + 1), np.float32), 0
    for n, step in enumerate(steps):
        while heard < len(steps) and steps[heard].t_known < step.t + within:
            network.hear(steps[heard])
            heard += 1
        scores[n] = network.look_back(heard - n)[1]
    return labeller.observe(steps, scores), chords


def read_labelled(path: Path) -> tuple[list[Signal], list[Span]]:
    """A MIDI file, and the chords in the `.lab` or `.tsv` file of the same name."""
    if path.suffix.lower() not in files.MIDI:
        raise InputError(f"{path}: a labeller is trained on MIDI files, each with its labels beside it")
    (source,) = files.read(path)
    for suffix, parse in zip(LABELS, (_lab, _tsv), strict=True):
        if (beside := path.with_suffix(suffix)).is_file():
            with within(beside):
                return list(source.signals), sorted(parse(read_text(beside)))
    raise InputError(f"{path}: has no labels; put them beside it as {path.stem}.lab or {path.stem}.tsv")


def _lab(text: str) -> Iterator[Span]:
    for n, line in enumerate(text.splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            with within(f"line {n}"):
                if len(fields := line.split(maxsplit=2)) != 3:
                    raise InputError("needs a start, an end and a chord")
                yield _span(fields[0], fields[1], chord_index(*parse_chord(fields[2])))


def _tsv(text: str) -> Iterator[Span]:
    rows = csv.DictReader(io.StringIO(text, newline=None), delimiter="\t", restval="", quoting=csv.QUOTE_NONE)
    if not {"start_s", "end_s", "root", "type"} <= set(rows.fieldnames or ()):
        raise InputError("needs the columns start_s, end_s, root and type")
    for row in rows:
        with within(f"line {rows.line_num}"):
            root, kind = number(row["root"], "the root"), row["type"].strip()
            if root not in range(-1, len(ROOTS)) or kind not in TYPES:
                raise InputError(f"the root must be -1 to 11, and the type one of {' '.join(TYPES)}")
            yield _span(row["start_s"], row["end_s"], chord_index(int(root), kind))


def _span(start: str, end: str, chord: int) -> Span:
    span = number(start, "the start"), number(end, "the end"), chord
    if span[1] < span[0]:
        raise InputError("ends before it starts")
    return span


def steps_of(signals: Sequence[Signal], settings: MidiSettings, *, transcribed: bool = False) -> list[Step]:
    """The steps at which the chord labeller would listen to these MIDI signals."""
    heard = through(
        [Keyboard(settings), Strikes(transcribed=transcribed)], signals, signals[-1].t + 1 if signals else 0
    )
    return [item for item in heard if isinstance(item, Step)]


def chords_at(steps: Sequence[Step], spans: Sequence[Span]) -> Ints:
    """The chord that fills most of the second after each strike, up to the next one. A pause keeps its strike's."""
    struck = np.array([bool(step.struck) for step in steps], bool)
    if not spans or not struck.any():
        return np.full(len(steps), UNKNOWN)
    onsets = np.array([step.t for step in steps])[struck]
    starts, ends, chords = (np.array(column) for column in zip(*spans, strict=True))
    middles = onsets + np.minimum(np.diff(onsets, append=np.inf) / 2, 0.25)
    places = np.searchsorted(starts, middles, side="right") - 1
    return np.where((places >= 0) & (middles < ends[places] + 0.1), chords[places], UNKNOWN)[np.cumsum(struck) - 1]
