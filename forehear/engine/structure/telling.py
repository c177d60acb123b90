"""Scored chords, notes and syllables as messages, with their names in the key."""

from typing import Any

from forehear.engine.scored import Guessed, Scored
from forehear.engine.structure.echo import Return
from forehear.messages import Colour, Event, Guess
from forehear.music import naming
from forehear.music.chords import Harmony
from forehear.music.tension import tension
from forehear.signals import Chord, Key, Note, Recolouring
from forehear.symbols import NAMES

NO_CHORD_NAME = "N.C."


def _harmony(chord: Chord) -> Harmony | None:
    return None if chord.root < 0 else chord.harmony or naming.of_type(chord.root, chord.type)


def _name(chord: Chord, key: Key | None) -> str:
    harmony = _harmony(chord)
    return chord.name or (naming.chord_name(harmony, key or Key(0, False)) if harmony else NO_CHORD_NAME)


def _of_chord(chord: Chord, key: Key | None) -> dict[str, Any]:
    harmony = _harmony(chord)
    return {
        "root": chord.root,
        "type": chord.type,
        "pitches": chord.pitches,
        "bass": chord.bass,
        "colour_surprise": chord.colour_surprise,
        "held": chord.held,
        "name": _name(chord, key),
        "confidence": chord.confidence,
        "numeral": naming.numeral(harmony, key) if harmony and key else None,
        "tension": tension(harmony, key) if harmony and key else None,
    }


def _of_note(note: Note, key: Key | None) -> dict[str, Any]:
    name = naming.note_name(note.pitch, key or Key(0, False))
    return {"pitch": note.pitch, "name": name, "confidence": note.confidence, "cents": note.cents}


_OWN_FIELDS: dict[type, Any] = {Chord: _of_chord, Note: _of_note}


def event_message(scored: Scored, stream: str, chunk_start: bool, echo: Return | None) -> Event:
    """The `event` of a chord, note or syllable."""
    event, said = scored.event, scored.prediction
    own = _OWN_FIELDS[type(event)](event, said.key) if type(event) in _OWN_FIELDS else {}
    if echo and echo.exact:
        own |= {"echo": echo.t, "echo_shift": echo.shift or None}
    return Event(
        stream=stream,
        t=event.t,
        t_known=event.t_known,
        seq=scored.seq,
        symbol=said.symbol,
        surprise=said.surprise,
        entropy=said.entropy,
        stm_surprise=said.stm_surprise,
        ltm_surprise=said.ltm_surprise,
        level=said.level,
        rank=said.rank,
        chunk_start=chunk_start,
        expected=said.expected,
        next=said.next,
        next_entropy=said.next_entropy,
        timing_surprise=said.timing_surprise,
        next_t=said.next_t,
        distribution=said.distribution,
        key=said.key and naming.key_name(said.key),
        **own,
    )


def guess_message(guessed: Guessed, stream: str) -> Guess:
    """The `guess` of a chord that is not decided yet."""
    chord = guessed.chord
    return Guess(
        stream=stream,
        t=chord.t,
        t_known=chord.t_known,
        symbol=NAMES["chords"][chord.symbol],
        name=_name(chord, chord.heard_key),
        confidence=chord.confidence or 0.0,
        surprise=guessed.surprise,
        level=guessed.level,
    )


def colour_message(recolouring: Recolouring, scored: Scored, stream: str) -> Colour:
    """The `colour` of a new name for the chord of the event `scored`."""
    key = scored.prediction.key or Key(0, False)
    return Colour(
        stream=stream,
        t=max(recolouring.t, scored.event.t),  # a repeat at a bar line may have come since the strike
        t_known=recolouring.t_known,
        seq=scored.seq,
        name=naming.chord_name(recolouring.harmony, key),
        pitches=recolouring.pitches,
        bass=recolouring.pitches[0],
        colour_surprise=recolouring.colour_surprise,
        tension=tension(recolouring.harmony, key),
    )
