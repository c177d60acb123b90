"""Showing every stream on a broker."""

import asyncio
import json
import logging
from contextlib import closing, suppress

from forehear.config.settings import Settings
from forehear.io.net.mqtt import Subscriber
from forehear.live import loop, plan
from forehear.live.outputs.view import View

log = logging.getLogger(__name__)


def watch(settings: Settings, *, as_json: bool = False) -> None:
    """Run until Ctrl-C, SIGTERM, or until nothing reads the output."""

    def changed() -> None:
        if subscriber.problem:
            log.warning("%s; trying again", subscriber.problem)
        else:
            log.info("watching %s; Ctrl-C stops", settings.mqtt.address)

    stream = "+" if settings.stream is None else plan.checked_name(settings.stream)
    subscriber = Subscriber(settings.mqtt, stream=stream, on_change=changed)
    if as_json:
        loop.run_until_stopped(_print(subscriber))
    else:
        with closing(View(settings)) as view:
            loop.run_until_stopped(_show(subscriber, view))


async def _print(subscriber: Subscriber) -> None:
    async for record in subscriber:
        with suppress(TypeError, ValueError, RecursionError):  # another program published what JSON cannot hold
            print(json.dumps(record, separators=(",", ":"), allow_nan=False), flush=True)


async def _show(subscriber: Subscriber, view: View) -> None:
    task, drawing = asyncio.current_task(), asyncio.create_task(view.run())
    assert task
    view.on_closed = task.cancel
    try:
        async for record in subscriber:
            view.put(record)
    finally:
        await loop.cancel(drawing)
