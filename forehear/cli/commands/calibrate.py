import math
from pathlib import Path
from typing import Annotated

import typer

from forehear.cli import options


def calibrate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="FILE...", readable=False, help="Recordings of one speaker, or folders.")
    ],
    out: Annotated[Path, typer.Option("-o", "--output", metavar="OUT", help="The file to name in [speech] speaker.")],
    config: options.Config = None,
    force: options.Force = False,
) -> None:
    """Measure a speaker's usual pitch, loudness and pace."""
    from forehear.adapters.speech.shape import to_hz
    from forehear.config.settings import load_settings
    from forehear.io.results.overwriting import protect
    from forehear.io.results.products import stored_as
    from forehear.io.store import speech_files
    from forehear.offline.speech.calibration import measure_speaker
    from forehear.terminal import printable

    settings = load_settings(config)
    protect(out, stored_as(speech_files.SPEAKER), [*paths, config], settings, force=force)
    norms, count = measure_speaker(paths, settings.speech)
    speech_files.save_speaker(out, norms)
    mean, spread = norms
    print(
        f"{printable(str(out))}: {count} syllables; pitch {to_hz(mean.pitch):.0f} Hz, "
        f"spread {spread.pitch:.1f} semitones; level {mean.level:.0f} dB; "
        f"syllable length {1000 * math.exp(mean.length):.0f} ms"
    )
