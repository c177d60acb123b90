"""The page and its feed over HTTP, and who may have them."""

import asyncio
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import resources
from pathlib import PurePath

from aiohttp import web

from forehear.io import drawing
from forehear.io.net.mqtt import Subscriber
from forehear.live.monitor.feed import Feed
from forehear.live.monitor.sharing import qr_svg

MAX_VIEWERS = 32
HEARTBEAT = 1.0  # seconds; the page takes a longer quiet for a lost connection
PATIENCE = 10.0  # seconds that a viewer may take over one frame
FRAME_GAP = 0.02  # seconds between frames at the least, so that a burst travels as one

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; connect-src 'self' ws://{host}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class Site:
    """The page for requests addressed to one of `hosts`. With a `secret`, every path must begin with it.

    `links` are the shared links, which only the page on this machine is told. If `attached`, the page knows that a
    stream is on its way.
    """

    def __init__(
        self, feed: Feed, subscriber: Subscriber, hosts: list[str], secret: str | None = None, *, attached: bool = False
    ) -> None:
        self.links: list[str] = []
        self._feed, self._subscriber, self._hosts, self._secret = feed, subscriber, hosts, secret
        self._attached = attached
        self._files = {file.name: file.read_bytes() for file in (resources.files(__package__) / "page").iterdir()}
        self._files |= drawing.files()
        self.app = web.Application(middlewares=[self._guard])
        prefix = "/{secret}" if secret else ""
        self.app.router.add_get(prefix + "/feed", self._stream)
        self.app.router.add_get(prefix + "/{name:[^/]*}", self._file)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site could point a name of its own at this address (DNS rebinding). The port is not compared, so
        # that an SSH tunnel works.
        host = request.headers.get("Host", "")
        name, _, port = host.lower().partition(":")
        if name not in self._hosts or not (port or "0").isdigit():
            raise web.HTTPForbidden(text=f"The monitor answers only as {' or '.join(self._hosts)}.")
        # Browsers let any page open a WebSocket to anywhere, but do say which page it is.
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="The monitor does not answer pages from other origins.")
        if self._secret:
            given = request.raw_path.removeprefix("/").partition("/")[0]
            if not secrets.compare_digest(given.encode(errors="replace"), self._secret.encode()):
                raise web.HTTPForbidden(text="This link is not valid now. Scan the code that forehear shows.")
            if request.raw_path == f"/{self._secret}":
                raise web.HTTPFound(f"/{self._secret}/")
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        body = qr_svg(self.links[0]) if name == "share.svg" and self.links else self._files.get(name)
        if body is None:
            raise web.HTTPNotFound
        headers = {key: value.format(host=request.host) for key, value in _HEADERS.items()}
        return web.Response(body=body, content_type=_TYPES[PurePath(name).suffix], charset="utf-8", headers=headers)

    async def _stream(self, request: web.Request) -> web.WebSocketResponse:
        if self._feed.viewers >= MAX_VIEWERS:
            raise web.HTTPServiceUnavailable(text=f"The monitor already has {MAX_VIEWERS} viewers.")
        socket = web.WebSocketResponse(compress=False, max_msg_size=1024, heartbeat=2 * PATIENCE)
        await socket.prepare(request)
        pushing = asyncio.create_task(self._push(request, socket))
        try:
            await socket.receive()  # the page never sends, so whatever this is ends the connection
        finally:
            pushing.cancel()
        return socket

    async def _push(self, request: web.Request, socket: web.WebSocketResponse) -> None:
        with self._feed.viewer() as (viewer, past), suppress(ConnectionError, TimeoutError):
            await self._send(socket, [], links=self.links, attached=self._attached)
            while past:
                await self._send(socket, past.pop())
            while not viewer.behind:
                viewer.stirred.clear()
                messages, viewer.waiting = viewer.waiting, []
                await self._send(socket, messages)
                await asyncio.sleep(FRAME_GAP)
                with suppress(TimeoutError):
                    async with asyncio.timeout(HEARTBEAT):
                        await viewer.stirred.wait()
        # A viewer that cannot keep up is cut off. Its page comes back by itself and fills the hole from the past.
        if request.transport:
            request.transport.abort()

    async def _send(self, socket: web.WebSocketResponse, messages: list[str], **more: object) -> None:
        head = json.dumps({"now": time.time(), "broker": self._subscriber.connected, **more})
        async with asyncio.timeout(PATIENCE):
            await socket.send_str(f'{head[:-1]},"messages":[{",".join(messages)}]}}')
