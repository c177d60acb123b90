"""Takes and symbols as MIDI to listen to."""

from collections.abc import Iterable, Iterator

from forehear.errors import InputError
from forehear.io import files
from forehear.io.results import tables
from forehear.io.results.products import EXPORT
from forehear.io.results.splice_midi import as_file
from forehear.music.midi import NOTE_ON
from forehear.offline.analyze import Hearing, Job
from forehear.signals import Midi

VELOCITY = 72
# Semitones above the root, for chords that were written down and not played.
VOICINGS = {
    "7": (0, 4, 7, 10),
    "maj": (0, 4, 7),
    "maj6": (0, 4, 7, 9),
    "min7": (0, 3, 7, 10),
    "min": (0, 3, 7),
    "dim": (0, 3, 6),
    "halfdim": (0, 3, 6, 10),
    "min#5": (0, 3, 8),
    "aug": (0, 4, 8),
    "alt": (0, 4, 8, 10),
    "sus": (0, 5, 7),
    "special": (0, 7),
}


def as_midi(hearing: Hearing, job: Job) -> bytes:
    """The MIDI of a take as it was played, or else the chords or notes that a stream names."""
    if job.path.suffix.lower() in files.MIDI and not files.is_take(job.path):
        raise InputError(f"{job.path}: is a MIDI file already")
    source = hearing.open(job)[0]
    if source.medium == "audio":
        raise InputError(f"{job.path}: is sound; `forehear transcribe` writes its notes as MIDI")
    if source.medium == "midi":
        return as_file(source.signals, source.end, EXPORT.mark)
    messages, end = hearing.messages(job)
    if not (notes := list(played(row for row in tables.rows(messages) if isinstance(row, tables.Row)))):
        raise InputError(f"{job.path}: names no chord or note to write as MIDI")
    return as_file(notes, end, EXPORT.mark)


def played(rows: Iterable[tables.Row]) -> Iterator[Midi]:
    """Notes as they are, and chords around middle C over their root."""
    for row in rows:
        event, pitches = row.event, []
        if event.pitch is not None:
            pitches = [event.pitch]
        elif event.root is not None and event.type in VOICINGS:
            pitches = [36 + event.root, *(55 + (event.root + step - 55) % 12 for step in VOICINGS[event.type])]
        for t, velocity in ((event.t, VELOCITY), (row.end, 0)):
            yield from (Midi(t, bytes((NOTE_ON, pitch, velocity))) for pitch in pitches)
