"""Sends the daemon's messages to stderr, which under systemd is the journal."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from kiosk.core.background import Background
from kiosk.core.text import printable

BACKLOG_LINES = 10_000

_SYSLOG_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}
_SYSLOG_ERROR = 3


class _Handler(logging.Handler):
    def __init__(self, lines: Background[str]) -> None:
        super().__init__()
        self._lines = lines
        self._to_journal = _stderr_is_journal()

    def emit(self, record: logging.LogRecord) -> None:
        if self._to_journal:
            prefix = f"<{_SYSLOG_PRIORITIES.get(record.levelno, _SYSLOG_ERROR)}>"
        else:
            prefix = time.strftime("%H:%M:%S ")
        self._lines.submit(f"{prefix}{printable(record.getMessage())}\n")


def _stderr_is_journal() -> bool:
    # A desktop's terminals inherit the variable, so systemd asks for this comparison.
    stream = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def _write(line: str) -> None:
    # Not through sys.stderr: a thread stuck inside its lock would make Python abort on exit.
    with suppress(OSError):
        os.write(2, line.encode(sys.stderr.encoding, "backslashreplace"))


@contextmanager
def journalling() -> Iterator[None]:
    """The journal is on the disk too, so no thread that runs the door may wait for it."""
    logger = logging.getLogger("kiosk")
    logger.setLevel(logging.INFO)
    with Background("journal", _write, BACKLOG_LINES) as lines:
        handler = _Handler(lines)
        logger.addHandler(handler)
        try:
            yield
        finally:
            logger.removeHandler(handler)
