"""Takes work that may block off the threads that must not."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Self, TypeVar

T = TypeVar("T")

CLOSE_TIMEOUT_S = 2.0


class Background(Generic[T]):
    """Handles items in order on its own thread. Beyond `backlog` waiting, new ones are dropped."""

    def __init__(self, name: str, handle: Callable[[T], object], backlog: int) -> None:
        self._handle = handle
        self._waiting: queue.Queue[T | None] = queue.Queue(backlog)
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(None)
        self._thread.join(CLOSE_TIMEOUT_S)

    def submit(self, item: T) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(item)

    def _run(self) -> None:
        while (item := self._waiting.get()) is not None:
            self._handle(item)
