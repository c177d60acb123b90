from pathlib import Path
from typing import Annotated

import typer

from forehear.cli import live_options as live
from forehear.cli import options


@live.with_flags
def replay(
    flags: live.InputFlags,
    path: Annotated[
        Path, typer.Argument(metavar="FILE", readable=False, help="A take, or anything else that `analyze` reads.")
    ],
    speed: live.Speed = 1.0,
    clock: options.Clock = False,
    memory: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from this memory. It is only read. A take has its own.")
    ] = None,
) -> None:
    """Play a file as if it were live."""
    settings = flags.settings({"live": {"memory": memory}})
    from forehear.live import run

    if run.replay(settings, run.performances(path, settings, clock), live.checked_speed(speed), quiet=flags.quiet):
        raise typer.Exit(2)
