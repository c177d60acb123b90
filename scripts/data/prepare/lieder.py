"""melodies/lieder.jsonl, from the voice parts of the OpenScore Lieder Corpus."""

import re
from pathlib import Path
from typing import Any

from forehear.errors import InputError
from forehear.io.formats.corpus import TICKS
from scripts.data.prepare.layout import Record, each, write_lines
from scripts.data.prepare.notation import bars, key_of, parse
from scripts.data.prepare.shares import trains

FEWEST_SYLLABLES, SHORTEST_PHRASE = 12, 4
PUNCTUATION = re.compile(r"[,.;:!?…–—][\W]*$")


def sung(part: Any) -> list[tuple[int, int, int, Any]]:
    """The start, end, top pitch and first lyric of each note of the main voice, with ties merged."""
    notes: list[tuple[int, int, int, Any]] = []
    layout = bars(part)
    for measure, _, _ in layout:
        voice = max(measure.voices or [measure], key=lambda voice: sum(bool(note.lyrics) for note in voice.notes))
        for note in voice.notes:
            at = measure.offset + note.offset - layout[0][1]
            start, end = round(at * TICKS), round((at + note.quarterLength) * TICKS)
            if end == start or not note.pitches or note.style.noteSize == "cue" or (notes and start < notes[-1][1]):
                continue
            pitch = max(pitch.midi for pitch in note.pitches)
            if note.tie and note.tie.type != "start" and notes and notes[-1][1:3] == (start, pitch):
                notes[-1] = notes[-1][0], end, *notes[-1][2:]
            else:
                notes.append((start, end, pitch, next((lyric for lyric in note.lyrics if lyric.text), None)))
    return notes


def phrases(notes: list[tuple[int, int, int, Any]]) -> Record:
    """A phrase starts on a new word: after a rest of a quarter, or after punctuation that ends enough of a phrase."""
    starts, by_rest, first, punctuated = [1], [], 0, False
    for n in range(1, len(notes)):
        before, lyric, rest = notes[n - 1][3], notes[n][3], notes[n][0] - notes[n - 1][1]
        punctuated = bool(PUNCTUATION.search(before.text)) if before else punctuated
        ended = punctuated and (n - first >= SHORTEST_PHRASE or rest >= TICKS / 2)
        starts.append(int(bool(lyric) and lyric.syllabic not in ("middle", "end") and (ended or rest >= TICKS)))
        if starts[-1]:
            first, by_rest = n, by_rest + [n] * (not ended)
    return {"phrase_start": starts, "phrase_by_rest": by_rest}


def song(path: Path) -> Record:
    score = parse(path)
    syllables = {part: sum(bool(note.lyrics) for note in part.recurse().notes) for part in score.parts}
    part = next((part for part, count in syllables.items() if count >= FEWEST_SYLLABLES), None)
    if not part or not (notes := sung(part)):
        raise InputError("has no part with lyrics")
    onsets, lengths, pitches = zip(*((start, end - start, pitch) for start, end, pitch, _ in notes), strict=True)
    sharps, metres = [key.sharps for key in part["KeySignature"]] or [0], [row[2].barDuration for row in bars(part)]
    ending = score.parts[-1].flatten().notes.last() or part.flatten().notes.last()
    closing = min((pitch.midi for pitch in ending.pitches), default=pitches[-1])
    record = {"id": path.stem, **key_of(7 * sharps[0] % 12, pitches, lengths, closing)}
    bar = round(metres[0].quarterLength * TICKS)
    record |= {"bar": bar, "onset": [at - onsets[0] // bar * bar for at in onsets], "dur": lengths, "pitch": pitches}
    optional = {
        "bpm": next(filter(None, (mark.getQuarterBPM() for mark in score["MetronomeMark"])), None),
        "metre_changes": len({metre.quarterLength for metre in metres}) > 1,
        "key_changes": len(set(sharps)) > 1,
    }
    return record | phrases(notes) | {field: value for field, value in optional.items() if value}


def prepare(train: Path, checkout: Path) -> None:
    paths = (path for path in sorted(checkout.glob("scores/**/lc*.mxl")) if trains(path.stem))
    write_lines(train / "melodies/lieder.jsonl", each(paths, song))
