from typing import Annotated

import typer

from forehear.cli import live_options as live


@live.with_flags
def demo(
    flags: live.Flags,
    speed: live.Speed = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start afresh at the end, until Ctrl-C.")] = False,
) -> None:
    """Play a short piece with a surprise in it. Needs no set-up, and makes no sound."""
    settings = flags.settings({})
    from itertools import repeat

    from forehear.live import run
    from forehear.live.inputs.demo import performance

    source = performance()
    piece = [run.Performance(settings.stream or source.name, source, settings, None, "a piece for piano")]
    queue = repeat(piece) if loop else iter([piece])
    run.replay(settings, queue, live.checked_speed(speed), quiet=flags.quiet, showcase=True)
