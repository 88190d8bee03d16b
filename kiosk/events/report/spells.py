"""Pairing the events that begin and end alarms and outages."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kiosk.events.event import Kind
from kiosk.events.log import EventLog
from kiosk.events.query import Filter, rows
from kiosk.events.record import wording
from kiosk.events.row import Row

MOST_LISTED = 200

_SERVICE = (Kind.STARTED, Kind.STOPPED)
_STOPPED = ("the service was stopped", "Start it with `sudo systemctl start stringface-kiosk`.")
_CUT_SHORT = (
    "restarted after a crash or power cut",
    "The journal shows when it went down, and why.",
)


@dataclass
class Spell:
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
class Spells:
    count: int
    latest: list[Spell]  # newest first


def alarms(log: EventLog, period: Filter) -> Spells:
    """Alarms raised in the period. Some sorts are never cleared, so those have no end."""
    events = rows(log, Filter(kinds=(Kind.ALARM, Kind.ALARM_CLEARED, *_SERVICE)))
    return _latest(
        spell for spell in _paired_alarms(events) if _overlaps(spell.start, spell.start, period)
    )


def outages(log: EventLog, period: Filter) -> Spells:
    """Faults and stoppages that touch the period. One with no end is still going on."""
    events = rows(log, Filter(kinds=(Kind.FAULT, Kind.RECOVERED, *_SERVICE)))
    spells = _paired_outages(row for row in events if not row.replayed)
    return _latest(spell for spell in spells if _overlaps(spell.start, spell.end, period))


def _paired_alarms(events: Iterable[Row]) -> Iterator[Spell]:
    raised: dict[str | None, Spell] = {}
    for row in events:
        if row.kind in _SERVICE:
            yield from raised.values()
            raised.clear()
            continue
        if spell := raised.pop(row.reason, None):
            spell.end = row if row.kind == Kind.ALARM_CLEARED else None
            yield spell
        if row.kind == Kind.ALARM:
            raised[row.reason] = Spell(*wording(row.reason), row)
    yield from raised.values()


def _paired_outages(events: Iterable[Row]) -> Iterator[Spell]:
    going: dict[str | None, Spell] = {}
    running = False
    for row in events:
        if row.kind == Kind.FAULT:
            going.setdefault(row.reason, Spell(*wording(row.reason), row))
            continue
        for key in list(going) if row.kind in _SERVICE else [row.reason]:
            if spell := going.pop(key, None):
                spell.end = row
                yield spell
        if row.kind == Kind.STOPPED:
            going[Kind.STOPPED] = Spell(*_STOPPED, row)
        elif row.kind == Kind.STARTED and running:
            yield Spell(*_CUT_SHORT, row, row, timed=False)
        if row.kind in _SERVICE:
            running = row.kind == Kind.STARTED
    yield from going.values()


def _overlaps(start: Row, end: Row | None, period: Filter) -> bool:
    since = -math.inf if period.since is None else period.since
    until = math.inf if period.until is None else period.until
    return start.time_ms / 1000 < until and (end is None or end.time_ms / 1000 >= since)


def _latest(spells: Iterable[Spell]) -> Spells:
    kept = deque(enumerate(spells, 1), maxlen=MOST_LISTED)
    latest = sorted((spell for _, spell in kept), key=lambda spell: -spell.start.id)
    return Spells(kept[-1][0] if kept else 0, latest)
