"""An event as it is stored, and the hash that ties it to the one before."""

import hashlib
import json
import math
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from kiosk.events.event import Event, Kind
from kiosk.text import printable

HASH_BYTES = 16
LATEST_TIME_MS = 200_000_000_000_000  # the year 8307: any time zone can still show it


class Series(StrEnum):
    """Events that share a hash chain and a size limit, so a flood of one sort spares the rest."""

    ENTRIES = "entries"
    REFUSALS = "refusals"
    CHANGES = "changes"
    ALARMS = "alarms"
    RUNNING = "running"


_SERIES = {
    Kind.GRANTED: Series.ENTRIES,
    Kind.DENIED: Series.REFUSALS,
    Kind.ALARM: Series.ALARMS,
    Kind.ALARM_CLEARED: Series.ALARMS,
    Kind.UNLOCKED: Series.ENTRIES,
    Kind.FAULT: Series.RUNNING,
    Kind.RECOVERED: Series.RUNNING,
    Kind.STARTED: Series.RUNNING,
    Kind.STOPPED: Series.RUNNING,
}


class Row(NamedTuple):
    """Kind and reason are plain text here, so that codes from any release can be read."""

    id: int
    series: str
    number: int  # its place in the series, from 1
    time_ms: int
    kind: str
    reason: str | None
    person_id: str | None
    nearest_id: str | None
    esm: float | None
    ds: float | None
    operator: str | None
    detail: str | None
    replayed: int
    clock_trusted: int
    hash: bytes


COLUMNS = ", ".join(Row._fields)


class Chain(NamedTuple):
    """Both ends of a series: `anchor` is the hash of the last event that retention dropped."""

    series: str
    dropped: int
    anchor: bytes
    length: int
    head: bytes


def series_of(kind: Kind) -> Series:
    return _SERIES.get(kind, Series.CHANGES)


def link(previous_hash: bytes, fields: Sequence[object]) -> bytes:
    """The hash of a row's other fields. Part of the file format: it can never change."""
    return hashlib.sha256(previous_hash + json.dumps(fields).encode()).digest()[:HASH_BYTES]


def next_row(event: Event, event_id: int, chain: Chain) -> Row:
    """The row that continues `chain` with `event`."""
    fields = (
        event_id,
        chain.series,
        chain.length + 1,
        min(max(int(event.time * 1000), 0), LATEST_TIME_MS),
        event.kind.value,
        event.reason.value if event.reason else None,
        event.person_id,
        event.nearest_id,
        _score(event.esm),
        _score(event.ds),
        event.operator and printable(event.operator),
        event.detail and printable(event.detail),
        int(event.replayed),
        int(event.clock_trusted),
    )
    return Row(*fields, link(chain.head, fields))


def _score(score: float | None) -> float | None:
    # SQLite hands NaN back as NULL and -0.0 as 0.0, either of which would break the hash.
    if score is None or not math.isfinite(score):
        return None
    return round(float(score), 4) + 0.0
