"""Training passages for the phrasing networks: corpus pieces, varied and played as people might play them."""

import json
import zlib
from dataclasses import dataclass, fields

import numpy as np

from forehear.music.spelling import parse_chord
from forehear.symbols import NO_CHORD, chord_index
from scripts.data.jazz_analysis import analyse

SILENCE = 2.0  # seconds of rest after which the live stage labels an event without waiting for the next
UNKNOWN = -1

# The share of passages drawn from each corpus.
SHARES = {
    "melody": {"lieder": 0.52, "open_hymnal": 0.3, "weimar_jazz": 0.13, "pop909": 0.05},
    "chords": {"jazz_irb": 0.63, "billboard": 0.24, "pop909cl": 0.13},
}


@dataclass
class Passage:
    """An entry for each event. `starts` are those of phrases, and a label may be UNKNOWN."""

    symbols: np.ndarray
    onsets: np.ndarray
    ends: np.ndarray
    starts: np.ndarray
    accents: np.ndarray
    chunks: np.ndarray
    centres: np.ndarray

    def __len__(self):
        return len(self.symbols)

    def __getitem__(self, which):
        return Passage(*(getattr(self, field.name)[which].copy() for field in fields(self)))


def read(folder, mode, name):
    """The pieces to learn from, and the tenth that is kept for calibration. Times are in quarter notes."""
    path = folder / ("melodies" if mode == "melody" else "chords") / f"{name}.jsonl"
    parts = [], []
    for line in path.read_text().splitlines():
        record = json.loads(line)
        if not record.get("in_realbook"):  # the expert's tunes are among these
            piece = _melody(record, name) if mode == "melody" else _chords(record, name)
            parts[zlib.crc32(record["id"].encode()) % 10 == 0].append(piece)
    return parts


def _melody(record, name):
    ticks = np.array(record["onset"])
    onsets, lengths = ticks / 24, np.array(record["dur"]) / 24
    if "onset_s" in record:
        onsets, lengths = (np.array(record[key]) * record["bpm"] / 60 for key in ("onset_s", "dur_s"))
    unknown = np.full(len(ticks), UNKNOWN)
    starts = unknown if name == "pop909" else np.array(record["phrase_start"])
    accents = unknown if "metre_changes" in record else (ticks % record["bar"] == 0).astype(int)
    centres = unknown if "key_changes" in record else np.full(len(ticks), record["key_pc"])
    return Passage(np.array(record["pitch"]), onsets, onsets + lengths, starts, accents, unknown, centres)


def _chords(record, name):
    """A phrase is four bars of a section, and an accent is the downbeat of its first or third bar."""
    symbols = np.array([chord_index(*chord) for chord in zip(record["root"], record["type"], strict=True)])
    positions, bars = np.array(record["pos"]), np.array(record["bar"])
    lengths = np.where(np.append(positions[1:], 0) > positions, np.append(positions[1:], 0), bars) - positions
    ends = np.cumsum(lengths) / 2
    starts = accents = chunks = np.full(len(symbols), UNKNOWN)
    if "section_start" in record:
        section = np.maximum.accumulate(np.array(record["section_start"]) * np.arange(len(symbols)))
        bar = np.cumsum(positions == 0)
        bar -= bar[section]
        starts, accents = (((positions == 0) & (bar % period == 0)).astype(int) for period in (4, 2))
        changed = np.append(True, symbols[1:] != symbols[:-1])
        chunks = starts | (accents & changed & (symbols == symbols[section]))
    home = parse_chord(record["key"])[0] if record["key"] else None
    if name == "jazz_irb":
        centres, chunks = analyse(record["root"], record["type"], home)
    else:
        centres = np.array(record.get("tonic") or np.full(len(symbols), home))
    return Passage(symbols, ends - lengths / 2, ends, starts, accents, chunks.astype(int), centres)


def excerpt(piece, length, rng):
    """Mostly from the start of the piece or of a phrase, as playing begins."""
    room = max(len(piece) - length // 2, 1)
    phrases, draw = np.flatnonzero(piece.starts[:room] == 1), rng.random()
    first = 0 if draw < 0.3 else rng.choice(phrases) if draw < 0.9 and len(phrases) else rng.integers(room)
    return piece[first : first + length]


def loop(passage, length, rng):
    """Its first few phrases over and over, as in a vamp, or all of them, as in verses and choruses."""
    phrases = np.flatnonzero(passage.starts == 1)
    if len(phrases) < 2:
        return passage
    last = phrases[min(rng.choice([1, 2, 4, len(phrases)], p=[0.2, 0.15, 0.15, 0.5]), len(phrases) - 1)]
    turns, places = np.divmod(np.arange(length), last - phrases[0])
    period = passage.onsets[last] - passage.onsets[phrases[0]]
    downbeats = passage.onsets[passage.accents == 1]
    if len(downbeats) > 1 and (over := period % np.diff(downbeats).min()) > 1e-6:
        period += np.diff(downbeats).min() - over
    looped = passage[phrases[0] + places]
    looped.onsets += turns * period
    looped.ends += turns * period
    return looped


def vary_melody(passage, name, rng):
    """Songs as they are sung unaccompanied, and hymns whose phrase ends are not written long."""
    if name in ("weimar_jazz", "pop909") or len(passage) < 8:
        return passage
    spans = np.append(np.diff(passage.onsets), passage.ends[-1] - passage.onsets[-1])
    held, beat = passage.ends - passage.onsets, np.median(spans)
    last = np.append(passage.starts[1:] == 1, True)
    downbeats = np.diff(passage.onsets[passage.accents == 1])
    bar = downbeats.min() if len(downbeats) else 4 * beat
    if rng.random() < 0.85:
        spans -= np.floor((spans - held) / bar + 1e-6) * bar  # the piano's interludes
    if rng.random() < 0.5:
        held = np.where(rng.random(len(spans)) < rng.uniform(0.5, 1.5), spans, held)
    draw = rng.random()
    if draw < (0.4 if name == "open_hymnal" else 0.1):
        # Whole bars or half bars leave the long notes, so that the metre stands.
        step = bar / 2 if round(bar / beat) % 2 == 0 else bar
        spare = np.maximum(np.floor((spans - beat) / step + 1e-6), 0) * step
        spans -= spare * (last & (rng.random(len(spans)) < rng.uniform(0.5, 1.2)))
        held = spans
    passage.onsets = np.cumsum(spans) - spans
    passage.ends = passage.onsets + np.minimum(held, spans)
    if rng.random() < 0.5:
        passage = _ornament(passage, (spans > 0.9 * beat) & ~last, rng)
    return passage


def _ornament(passage, allowed, rng):
    """Split some notes in two: a passing note within a third, else a repetition."""
    moves = np.append(np.diff(passage.symbols), 0)
    third = np.isin(np.abs(moves), (3, 4))
    split = allowed & (rng.random(len(passage)) < rng.uniform(0, np.where(third, 0.9, 0.2)))
    varied, added = _split(passage, split, rng.choice([0.5, 0.75], split.sum(), p=[0.8, 0.2]))
    semitone = np.isin(passage.symbols + np.sign(moves), passage.symbols) & (np.abs(moves) == 3)
    varied.symbols[added] += (np.sign(moves) * (2 - semitone) * third)[split]
    return varied


def _split(passage, split, shares):
    """The passage with these events cut in two, and the places of the second parts, which begin nothing."""
    source = np.repeat(np.arange(len(passage)), 1 + split)
    varied, added = passage[source], np.flatnonzero(np.diff(source) == 0) + 1
    varied.onsets[added] += shares * (varied.ends - varied.onsets)[added]
    varied.ends[added - 1] = varied.onsets[added]
    for labels in varied.starts, varied.accents, varied.chunks:
        labels[added] = np.minimum(labels[added], 0)
    return varied, added


def _embellish(passage, rng):
    """As a labeller hears a pianist: chords pushed or delayed, recoloured, and broken by passing ones."""
    joined = np.flatnonzero(passage.ends[:-1] > passage.onsets[1:] - 1e-6)
    room = np.minimum(*((passage.ends - passage.onsets)[joined + n] for n in (0, 1)))
    passage.onsets[joined + 1] += rng.uniform(0, 0.4) * rng.uniform(-1, 1, len(joined)) * room
    passage.ends[joined] = passage.onsets[joined + 1]
    rate = rng.uniform(0, 0.12)
    for _ in range(2):
        split = rng.random(len(passage)) < rate * (passage.ends - passage.onsets)
        passage, added = _split(passage, split, rng.uniform(0.2, 0.85, split.sum()))
        kinds = rng.choice(passage.symbols, len(added)) % 12
        recoloured = passage.symbols[added] // 12 % 12 * 12 + kinds
        options = recoloured, rng.choice(passage.symbols, len(added)), 12 * rng.integers(12, size=len(added)) + kinds
        passage.symbols[added] = np.choose(rng.choice(3, len(added), p=[0.4, 0.45, 0.15]), options)
    return passage


def vary_chords(passage, name, rng):
    """With or without bar-line repeats and rhythm, and with the slips of a chord labeller."""
    draw = rng.random()
    if draw < 0.5:
        passage = passage[np.append(True, passage.symbols[1:] != passage.symbols[:-1])]
        passage.ends[:-1] = passage.onsets[1:]
    if draw > 0.7 or draw < 0.05:
        passage.onsets = 2.0 * np.arange(len(passage))
        passage.ends = passage.onsets + 2
    else:
        if rng.random() < 0.3:
            pauses = np.append(passage.starts[1:] == 1, False) & (rng.random(len(passage)) < 0.5)
            passage.ends -= pauses * rng.uniform(0.2, 0.7) * (passage.ends - passage.onsets)
        if rng.random() < 0.45:
            passage = _embellish(passage, rng)
    if rng.random() < 0.25:
        slips = (rng.random(len(passage)) < 0.1) & (passage.symbols != NO_CHORD)
        kinds = passage.symbols[slips] % 12
        other = np.array([1, 0, 1, 4, 3, 6, 5, 4, 0, 0, 1, 1])[kinds]  # a seventh lost or gained
        passage.symbols[slips] += other - kinds
    return passage


def perform(passage, rng):
    """At some tempo, with its own touch, and anywhere from exact to freely timed."""
    spans = np.append(np.diff(passage.onsets), passage.ends[-1] - passage.onsets[-1])
    count, freedom = len(spans), rng.choice([0, 0.3, 1, 2], p=[0.2, 0.4, 0.3, 0.1])
    touch = rng.choice([1, rng.uniform(0.65, 1)], p=[0.3, 0.7]) * np.exp(rng.normal(0, 0.06 * freedom, count))
    sounding = np.minimum((passage.ends - passage.onsets) / np.maximum(spans, 1e-3) * touch, 1)
    tempo = rng.uniform(0.35, 0.8) * np.exp(np.cumsum(rng.normal(0, 0.008 * freedom, count)))
    lingering = np.append(passage.starts[1:] == 1, False) * rng.uniform(0, 0.2 * freedom, count)
    spans = np.maximum(spans * tempo * np.exp(lingering + rng.normal(0, 0.03 * freedom, count)), 0.01)
    played = passage[:]
    played.onsets = np.cumsum(spans) - spans
    played.ends = played.onsets + spans * sounding
    return played


def examples(passage, cues):
    """A row of cues for each event, and its targets: boundary, accent, chunk start of the next event, centre."""
    cues.reset()
    rows, references = np.empty((len(passage), len(cues.row)), np.float16), np.empty(len(passage), int)
    stopped = np.append(passage.onsets[1:] - passage.ends[:-1] >= SILENCE, True)
    following = np.where(stopped, -1, np.roll(passage.symbols, -1)), np.roll(passage.onsets, -1)
    columns = passage.symbols, passage.onsets, passage.ends, *following
    for n, event in enumerate(zip(*(column.tolist() for column in columns), strict=True)):
        rows[n], references[n] = cues.step(*event), cues.reference
    boundaries, chunks = (np.where(stopped, UNKNOWN, np.roll(x, -1)) for x in (passage.starts, passage.chunks))
    centres = np.where(passage.centres < 0, UNKNOWN, (passage.centres - references) % 12)
    return rows, np.stack([boundaries, passage.accents, chunks, centres], 1)
