"""A digest as a file to play."""

from collections.abc import Sequence
from pathlib import Path

from forehear.errors import InputError
from forehear.io import files
from forehear.io.results import products, splice_midi
from forehear.io.results.overwriting import protect
from forehear.io.sound import splice_audio
from forehear.io.store.drafts import replacing
from forehear.offline.analysis.result import Result
from forehear.offline.analysis.voicing import played


def product_of(heard: Path) -> products.Product:
    """A digest of sound is sound, and any other is MIDI."""
    return products.SOUND_DIGEST if files.is_sound(heard) else products.MIDI_DIGEST


def write(result: Result, spans: Sequence[tuple[float, float]], out: Path, force: bool) -> None:
    """Cut these spans, in seconds, from what was heard, and write them end to end."""
    source, heard = result.source(), result.inputs[0]
    protect(out, product_of(heard), result.inputs, result.settings, force=force)
    if not spans:
        raise InputError(f"{out}: not written, because the digest of {heard} is empty")
    if source.medium == "audio":
        splice_audio.write_passages(heard, spans, out)
        return
    if result.mode == "speech":
        raise InputError(f"{heard}: holds syllables without their sound, so there is nothing to play")
    with replacing(out) as file:
        signals = source.signals if source.medium == "midi" else played(result.rows)
        splice_midi.write_passages(signals, spans, file, products.DIGEST_MARK)
