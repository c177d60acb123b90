"""Takes and symbols as MIDI to listen to."""

from collections.abc import Iterable, Iterator

from forehear.errors import InputError
from forehear.io import files
from forehear.io.results import tables
from forehear.io.results.products import EXPORT
from forehear.io.results.splice_midi import as_file
from forehear.music.midi import NOTE_ON
from forehear.music.voicing import voiced
from forehear.offline.analyze import Hearing, Job
from forehear.signals import Midi

VELOCITY = 72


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
        event = row.event
        pitches = voiced(event.root, event.type) if event.pitch is None else [event.pitch]
        for t, velocity in ((event.t, VELOCITY), (row.end, 0)):
            yield from (Midi(t, bytes((NOTE_ON, pitch, velocity))) for pitch in pitches)
