"""Pairing the events that begin and end alarms and outages."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kiosk.log.event import Kind
from kiosk.log.event_log import EventLog
from kiosk.log.query import Filter, rows
from kiosk.log.record import wording
from kiosk.log.schema import Row

MOST_LISTED = 200

_SERVICE = (Kind.STARTED, Kind.STOPPED)
_ALARMS, _FAULTS = (Kind.ALARM, Kind.ALARM_CLEARED), (Kind.FAULT, Kind.RECOVERED)
# One search serves both, so that the log checks its indexes once.
_INCIDENTS = Filter(kinds=(*_ALARMS, *_FAULTS, *_SERVICE))
_STOPPED = ("the service was stopped", "Start it with `sudo systemctl start stringface-kiosk`.")
_CUT_SHORT = (
    "restarted after a crash or power cut",
    "The journal shows when it went down, and why.",
)


@dataclass
class Incident:
    words: str | None
    remedy: str | None
    start: Row
    end: Row | None = None
    timed: bool = True  # False if only its end is known

    @property
    def duration_s(self) -> float | None:
        """None unless both ends were timed by the same clock."""
        if not self.timed or not self.end or self.end.clock_trusted != self.start.clock_trusted:
            return None
        duration_s = (self.end.time_ms - self.start.time_ms) / 1000
        return duration_s if duration_s >= 0 else None


@dataclass
class Incidents:
    count: int
    latest: list[Incident]  # newest first


def alarms(log: EventLog, period: Filter) -> Incidents:
    """Alarms raised in the period. Some sorts are never cleared, so those have no end."""
    events = (row for row in rows(log, _INCIDENTS) if row.kind not in _FAULTS)
    return _latest(
        incident
        for incident in _paired_alarms(events)
        if _overlaps(incident.start, incident.start, period)
    )


def outages(log: EventLog, period: Filter) -> Incidents:
    """Faults and stoppages that touch the period. One with no end is still going on."""
    events = (row for row in rows(log, _INCIDENTS) if row.kind not in _ALARMS)
    incidents = _paired_outages(row for row in events if not row.replayed)
    return _latest(
        incident for incident in incidents if _overlaps(incident.start, incident.end, period)
    )


def _paired_alarms(events: Iterable[Row]) -> Iterator[Incident]:
    raised: dict[str | None, Incident] = {}
    for row in events:
        if row.kind in _SERVICE:
            yield from raised.values()
            raised.clear()
            continue
        if incident := raised.pop(row.reason, None):
            incident.end = row if row.kind == Kind.ALARM_CLEARED else None
            yield incident
        if row.kind == Kind.ALARM:
            raised[row.reason] = Incident(*wording(row.reason), row)
    yield from raised.values()


def _paired_outages(events: Iterable[Row]) -> Iterator[Incident]:
    going: dict[str | None, Incident] = {}
    running = False
    for row in events:
        if row.kind == Kind.FAULT:
            going.setdefault(row.reason, Incident(*wording(row.reason), row))
            continue
        for key in list(going) if row.kind in _SERVICE else [row.reason]:
            if incident := going.pop(key, None):
                incident.end = row
                yield incident
        if row.kind == Kind.STOPPED:
            going[Kind.STOPPED] = Incident(*_STOPPED, row)
        elif row.kind == Kind.STARTED and running:
            yield Incident(*_CUT_SHORT, row, row, timed=False)
        if row.kind in _SERVICE:
            running = row.kind == Kind.STARTED
    yield from going.values()


def _overlaps(start: Row, end: Row | None, period: Filter) -> bool:
    since = -math.inf if period.since is None else period.since
    until = math.inf if period.until is None else period.until
    return start.time_ms / 1000 < until and (end is None or end.time_ms / 1000 >= since)


def _latest(incidents: Iterable[Incident]) -> Incidents:
    kept = deque(enumerate(incidents, 1), maxlen=MOST_LISTED)
    latest = sorted((incident for _, incident in kept), key=lambda incident: -incident.start.id)
    return Incidents(kept[-1][0] if kept else 0, latest)
