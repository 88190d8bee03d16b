"""Ends the daemon in good order when a signal asks."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class _Stop(BaseException):
    """An exception rather than a flag, so that it also ends a long start or a wait."""


def _stop(*_: object) -> None:
    for number in _SIGNALS:
        # A second signal must not interrupt the locking of the door.
        signal.signal(number, lambda *_: None)
    raise _Stop


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    # A signal that is ignored, as under nohup, stays so.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, _stop) for number in heeded}
    try:
        with suppress(_Stop):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
