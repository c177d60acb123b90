"""Starting the monitor."""

import errno
import logging
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack

from aiohttp import web

from forehear.config.live import LOOPBACK
from forehear.config.outputs import MonitorSettings
from forehear.config.settings import Settings
from forehear.errors import InputError
from forehear.io.net.mqtt import Subscriber
from forehear.live.monitor.feed import Feed
from forehear.live.monitor.sharing import local_addresses, qr_text
from forehear.live.monitor.site import Site

log = logging.getLogger(__name__)

USUAL_PORT = 8765
SPARE_PORTS = 20

# aiohttp would print a traceback for each malformed request, such as a tablet's attempt at https.
_QUIET = logging.Logger("http", logging.CRITICAL)


async def serve(settings: Settings, ready: Callable[[str], None] | None = None, *, attached: bool = False) -> None:
    """Serve the page until cancelled.

    `ready` is given its address on this machine once the broker has answered or failed to, so that whatever is
    published after that is on the page. An `attached` monitor came with a command that is about to play or listen.
    """
    feed, announced = Feed(), False

    def changed() -> None:
        nonlocal announced
        feed.stir()
        if not announced:
            announced = True
            _announce(url, local.links)
            if ready:
                ready(url)

    subscriber = Subscriber(settings.mqtt, on_change=changed)
    async with AsyncExitStack() as stack:
        local = Site(feed, subscriber, [LOOPBACK, "localhost"], attached=attached)
        port = await _start(stack, local, _listen(LOOPBACK, settings.monitor.port))
        url = f"http://{LOOPBACK}:{port}/"
        if settings.monitor.share:
            given = settings.monitor.secret
            secret = given.get_secret_value() if given else secrets.token_urlsafe(16)
            for address in _shared_addresses(settings.monitor):
                await _start(
                    stack, Site(feed, subscriber, [address], secret, attached=attached), _listen(address, port)
                )
                local.links.append(f"http://{address}:{port}/{secret}/")
        async for record in subscriber:
            feed.add(record)


def _announce(url: str, links: list[str]) -> None:
    log.info("monitor at %s", url)
    if links:
        log.info("read-only view at %s", " or ".join(links), extra={"picture": qr_text(links[0])})


def _shared_addresses(settings: MonitorSettings) -> list[str]:
    addresses = [str(settings.share_address)] if settings.share_address else local_addresses()
    if not addresses:
        log.warning("nothing is shared: this machine is on no local network; join one, or set monitor.share_address")
    return addresses


def _listen(address: str, port: int | None) -> socket.socket:
    """Without a port, the usual one or the next that is free."""
    for number in range(USUAL_PORT, USUAL_PORT + SPARE_PORTS) if port is None else [port]:
        try:
            return socket.create_server((address, number))
        except OSError as error:
            cause = "that port is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
    raise InputError(f"the monitor cannot listen on {address}:{number}: {cause}")


async def _start(stack: AsyncExitStack, site: Site, listener: socket.socket) -> int:
    runner = web.AppRunner(site.app, access_log=None, logger=_QUIET, shutdown_timeout=0.1)
    await runner.setup()
    stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, listener).start()
    return listener.getsockname()[1]
