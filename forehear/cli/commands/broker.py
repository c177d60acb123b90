import logging
from typing import Annotated

import typer

from forehear.cli import options

log = logging.getLogger(__name__)


def broker(
    port: Annotated[int | None, typer.Option(metavar="N", help="Default: 1883.")] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. Whoever can reach it is admitted.")
    ] = "127.0.0.1",
    config: options.Config = None,
) -> None:
    """Run the built-in MQTT broker by itself."""
    from forehear.config.settings import load_settings
    from forehear.errors import InputError
    from forehear.io.net.broker import serve
    from forehear.live import loop

    if not host.strip():
        raise InputError("--host: is empty")
    number = load_settings(config, {"mqtt": {"local_port": port}}).mqtt.local_port
    loop.run_until_stopped(serve(host, number, lambda: log.info("broker on %s:%d; Ctrl-C stops", host, number)))
