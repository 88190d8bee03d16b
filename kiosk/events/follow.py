"""Watching the log for new events."""

import time
from collections.abc import Iterator
from pathlib import Path

from kiosk.events.log import EventLog
from kiosk.events.query import Filter, Span, rows
from kiosk.events.row import Row

POLL_S = 0.25


def follow(path: Path, wanted: Filter, seen_id: int) -> Iterator[Iterator[Row]]:
    """Each lot of events after `seen_id`, for ever. Use one up before asking for the next."""
    while True:
        # Opened afresh each time, since a restore may replace the file.
        with EventLog(path) as log:
            newest_id = log.newest_id()
            if newest_id > seen_id:
                yield rows(log, wanted, Span(seen_id + 1, newest_id))
        seen_id = newest_id
        time.sleep(POLL_S)
