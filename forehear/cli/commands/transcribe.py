from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from forehear.cli import options


class Method(StrEnum):
    """The choices of `--method`."""

    network = "network"
    piano = "piano"


def transcribe(
    path: Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="A recording, or a take of sound.")],
    out: Annotated[Path, typer.Option("-o", "--output", metavar="OUT.mid", help="The MIDI file to write.")],
    method: Annotated[
        Method,
        typer.Option(
            case_sensitive=False,
            help="network: the live transcriber, and the more accurate. piano: learns the piano from the recording.",
        ),
    ] = Method.network,
    config: options.Config = None,
    force: options.Force = False,
) -> None:
    """Write the notes of a recording as a MIDI file."""
    from forehear.config.settings import load_settings
    from forehear.io.results.overwriting import protect
    from forehear.io.results.products import TRANSCRIPTION
    from forehear.offline.transcription import transcribe

    protect(out, TRANSCRIPTION, [path, config], force=force)
    transcribe.transcribe(path, out, method.value, load_settings(config), force=force)
