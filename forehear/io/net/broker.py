"""The built-in MQTT broker: amqtt on loopback, with two of its faults mended."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from typing import Any

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from forehear.errors import InputError

STALLED_AFTER = 4  # half-seconds for which a subscriber may leave its data unread
SEND_BUFFER = 1 << 16  # bytes; the system's default can hide megabytes of old messages


class _Broker(Broker):
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
        guard = asyncio.create_task(_drop_if_stalled(writer.transport))
        try:
            await super().stream_connected(reader, writer, listener_name)
        except (Exception, asyncio.CancelledError):
            pass  # one client's broken connection, or the end, is not worth a traceback
        finally:
            guard.cancel()
            writer.close()

    async def _publish_retained_messages_for_subscription(self, subscription: tuple[str, int], session: Any) -> None:
        # amqtt offers a new client what is retained under every other client's filters too.
        if any(owner is session for owner, _ in self.subscriptions.get(subscription[0], ())):
            await super()._publish_retained_messages_for_subscription(subscription, session)


async def _drop_if_stalled(transport: asyncio.WriteTransport) -> None:
    """amqtt would queue without limit for a subscriber that has stopped reading."""
    stalled = 0
    while stalled < STALLED_AFTER:
        await asyncio.sleep(0.5)
        stalled = stalled + 1 if transport.get_write_buffer_size() else 0
    transport.abort()


async def serve(host: str, port: int, ready: Callable[[], None] = lambda: None) -> None:
    """Run until cancelled. Anyone who can reach `host` is admitted."""
    for name in ("amqtt", "transitions", "asyncio"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    bind = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    broker = _Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": bind}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    try:
        await broker.start()
    except BrokerError as error:
        cause = error.__cause__
        number = cause.errno if isinstance(cause, OSError) else None
        reason = os.strerror(number) if number and number > 0 else "no such address on this machine"
        raise InputError(f"{bind}: the broker cannot listen there: {reason}") from None
    ready()
    await asyncio.Event().wait()
