"""Running a service in the foreground: its log, and a clean stop on SIGTERM or Ctrl-C."""

import asyncio
import gc
import json
import logging
import queue
import signal
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from datetime import UTC, datetime
from logging.handlers import QueueHandler, QueueListener
from typing import TypeVar

import uvloop

from troth.values import printable

T = TypeVar("T")


class _Lines(logging.Formatter):
    """One record a line, whatever its message holds."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        level, message = record.levelname.lower(), record.getMessage()
        if self._as_json:
            return json.dumps(
                {"time": time, "level": level, "message": message} | getattr(record, "fields", {})
            )
        return f"{time} {level:7} {printable(message)}"


class _NeverWaits(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):  # a stuck terminal or log pipe must not stop checks
            self.queue.put_nowait(record)


def run_until_stopped(
    service: AbstractAsyncContextManager[T],
    announce: Callable[[T], None],
    *,
    log_json: bool,
    hang_up: Callable[[T], object] = lambda _: None,
) -> None:
    async def serve() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for stopping in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(stopping, stop.set)
        async with service as running:
            loop.add_signal_handler(signal.SIGHUP, hang_up, running)
            gc.freeze()  # what start-up made lives on, so full collections need not pause to walk it
            announce(running)
            await stop.wait()

    records: queue.Queue[logging.LogRecord] = queue.Queue(10_000)
    stderr = logging.StreamHandler()
    stderr.setFormatter(_Lines(log_json))
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_NeverWaits(records)])
    logging.getLogger("troth").setLevel(logging.INFO)
    listener = QueueListener(records, stderr)
    listener.start()
    try:
        uvloop.run(serve())
    finally:
        with suppress(queue.Full):
            listener.stop()
