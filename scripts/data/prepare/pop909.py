"""harmony/pop909cl, chords/pop909cl.jsonl and timed/pop909.

POP909-CL has the notes on a grid, and a second track that spells the chords. POP909 has the notes as played.
"""

import csv
from collections import Counter, defaultdict
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np

from forehear.errors import InputError
from forehear.io.formats import midi
from forehear.music.midi import KIND, NOTE_ON
from forehear.music.spelling import parse_chord, parse_key
from forehear.symbols import ROOTS
from scripts.data.prepare.harmony import QUALITIES, Slot, chart, identify, key_name, label_of
from scripts.data.prepare.layout import Record, Timed, each, spans, write_lines, write_timed
from scripts.data.prepare.shares import trains

FLAGGED = ("518", "620")  # by its authors, as the hands are out of step
DEGREES = ("1", "b2", "2", "b3", "3", "4", "b5", "5", "b6", "6", "b7", "7")
LONGEST = 150  # seconds
LEAST_AGREEMENT = 0.5  # of the notes, between the two editions
LEAST_CHANGES = 0.7  # of the bars open with a new chord, where the bar lines are believed


class Struck(NamedTuple):
    """Notes that begin together. Times are in quarter notes."""

    start: float
    end: float
    pitches: list[int]  # from the lowest


class Song:
    def __init__(self, path: Path) -> None:
        self.id, self.file = path.stem.strip(), mido.MidiFile(path)
        sounding = [track for track in self.file.tracks if any(message.type == "note_on" for message in track)]
        if len(sounding) != 2:
            raise InputError("needs one track of notes and one of chords")
        self.notes, self.chords = map(self._struck, sounding)
        self.file.tracks = [track for track in self.file.tracks if track is not sounding[1]]
        marks = self._placed(mido.merge_tracks(self.file.tracks))
        self.keys = [(at, key_name(*parse_key(mark.key))) for at, mark in marks if mark.type == "key_signature"]
        metres = [(at, mark) for at, mark in marks if mark.type == "time_signature"]
        self.bars = [(at, 4 * mark.numerator / mark.denominator) for at, mark in metres]
        if not (self.keys and self.bars):
            raise InputError("has no key or no metre")
        self._tempos = [(0.0, 500_000), *((at, mark.tempo) for at, mark in marks if mark.type == "set_tempo")]

    def _placed(self, track: mido.MidiTrack) -> list[tuple[float, mido.Message]]:
        ticks = accumulate(message.time for message in track)
        return [(tick / self.file.ticks_per_beat, message) for tick, message in zip(ticks, track, strict=True)]

    def _struck(self, track: mido.MidiTrack) -> list[Struck]:
        pitches, ends, sounding = defaultdict(list), {}, defaultdict(list)
        for at, message in self._placed(track):
            if message.type == "note_on" and message.velocity:
                pitches[at].append(message.note)
                sounding[message.note].append(at)
            elif message.type in ("note_on", "note_off") and sounding[message.note]:
                ends[sounding[message.note].pop(0)] = at
        limits = zip(pitches, [*list(pitches)[1:], np.inf], strict=True)
        return [Struck(at, min(ends.get(at, at), limit), sorted(pitches[at])) for at, limit in limits]

    def seconds(self, at: float) -> float:
        starts, tempos = np.transpose(self._tempos)
        return round(np.diff(np.minimum([*starts, at], at)) @ tempos / 1e6, 3)


def _at(changes: list[tuple], time: float) -> object:
    return next((value for start, value in reversed(changes) if start <= time + 1e-6), changes[0][1])


def _named(pitches: list[int]) -> tuple[int, str, str]:
    """The root, the quality and the whole label."""
    bass = pitches[0] % 12
    root, quality = identify(pitches, bass, QUALITIES) or (bass, "other")
    if quality == "other":
        steps = sorted({(pitch - bass) % 12 for pitch in pitches})
        return root, quality, f"{ROOTS[root]}:({','.join(DEGREES[step] for step in steps)})"
    return root, quality, f"{ROOTS[root]}:{quality}" + f"/{DEGREES[(bass - root) % 12]}" * (bass != root)


def write_labelled(song: Song, folder: Path) -> None:
    song.file.save(folder / f"{song.id}.mid")
    with (folder / f"{song.id}.tsv").open("w", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["start_s", "end_s", "start_qn", "root", "quality", "bass", "type", "key", "label"])
        for start, end, pitches in song.chords:
            (root, quality, label), times = _named(pitches), (song.seconds(start), song.seconds(end), round(start, 3))
            table.writerow(
                [*times, root, quality, pitches[0] % 12, parse_chord(label)[1], _at(song.keys, start), label]
            )


def as_chart(song: Song) -> Record:
    """Each bar starts with a chord, so one that is held over the bar line is written again."""
    changes = [(0.0, "N")]
    for start, end, pitches in song.chords:
        changes += [(round(2 * start) / 2, _named(pitches)[2]), (round(2 * end) / 2, "N")]
    changes, slots, line = list(dict(changes).items()), [], 0.0
    while line < changes[-1][0]:
        bar = _at(song.bars, line)
        inside = [(line, _at(changes, line)), *(change for change in changes[:-1] if line < change[0] < line + bar)]
        slots += [Slot(label, at - line, bar, {}) for at, label in inside if slots or label != "N"]
        line += bar
    return {"id": song.id, "title": f"POP909 {song.id}", "key": _at(song.keys, song.chords[0].start)} | chart(slots)


def as_played(song: Song, folder: Path) -> Timed:
    """The corrected chords on POP909's beats. The editions are whole beats apart, and their notes say how many."""
    signals = list(midi.read(folder / f"{song.id}.mid").signals)
    beats, _, first = np.loadtxt(folder / "beat_midi.txt").T
    counts, places = np.arange(len(beats)), defaultdict(list)
    for signal in signals:
        if signal.data[0] & KIND == NOTE_ON and signal.data[2]:
            places[signal.data[1]].append(np.interp(signal.t, beats, counts))
    written = [(struck.start, pitch) for struck in song.notes for pitch in struck.pitches]
    gaps = (np.array(places[pitch]) - at for at, pitch in written)
    votes = Counter(shift for gap in gaps for shift in set(gap[np.abs(gap - gap.round()) < 0.1].round()))
    ((shift, count),) = votes.most_common(1) or [(0, 0)]
    if count < LEAST_AGREEMENT * len(written):
        raise InputError("its two editions disagree")

    def time(at: float) -> float:
        return np.interp(at + shift, counts, beats)

    chords = []
    for label, run in groupby(song.chords, key=lambda struck: label_of(struck.pitches, struck.pitches[0])):
        run = list(run)
        chords.append([time(run[0].start), time(run[-1].end), label])
    under = (beats > chords[0][0] - 0.01) & (beats < chords[-1][1] + 0.01)
    keys = spans([time(at) for at, _ in song.keys], [(key,) for _, key in song.keys], signals[-1].t)
    labels, lines = {"beats": beats[under], "keys": keys, "chords": chords}, np.flatnonzero(under & (first == 1))
    changed = np.isin(lines, [round(struck.start + shift, 1) for struck in song.chords])
    if bars := bool(len(lines) > 1 and changed.mean() >= LEAST_CHANGES):
        length = int(np.median(np.diff(lines)))
        labels |= {"downbeats": beats[lines], "metre": [[0, signals[-1].t, f"{length}/4", length]]}
    return Timed(song.id, signals, labels, {"bars": bars})


def prepare(train: Path, corrected: Path, original: Path) -> None:
    paths = {path.stem.strip(): path for path in sorted(corrected.glob("POP909_processed/*.mid"))}
    chosen = (path for name, path in paths.items() if trains(name, checked=True) and name not in FLAGGED)
    songs = {song.id: song for song in each(chosen, Song)}
    write_lines(train / "chords/pop909cl.jsonl", map(as_chart, songs.values()))
    (folder := train / "harmony/pop909cl").mkdir(parents=True, exist_ok=True)
    for song in songs.values():
        write_labelled(song, folder)
    played = each(songs, lambda name: as_played(songs[name], original / "POP909" / name))
    write_timed(train / "timed/pop909", played, "MIT", LONGEST)
