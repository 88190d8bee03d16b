"""The log's file: opening it, appending from any process, and telling what is wrong with it."""

import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gallery.database import Database, Trouble
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.log.event import Event
from kiosk.log.schema import COLUMNS, MIGRATIONS, Chain, Row, Series, follows, next_row, series_of

_INSERT = f"INSERT INTO events ({COLUMNS}) VALUES ({', '.join('?' * len(Row._fields))})"
_CHAINS = f"SELECT {', '.join(Chain._fields)} FROM chains"
_WITH_PREVIOUS_HASH = f"""
    SELECT {COLUMNS}, ifnull(
        (SELECT hash FROM events AS earlier
            WHERE earlier.series = events.series AND earlier.id < events.id
            ORDER BY earlier.id DESC LIMIT 1),
        (SELECT anchor FROM chains WHERE chains.series = events.series))
    FROM events WHERE """
_SMALL_BYTES = 1 << 19  # about 2,500 events, which can all be checked unnoticed
_MIDDLING_BYTES = 1 << 25  # about 160,000 events
_NEWEST_CHECKED = 4096
_REASONS = {
    Trouble.DAMAGED: Reason.LOG_DAMAGED,
    Trouble.TOO_NEW: Reason.LOG_TOO_NEW,
    Trouble.FULL: Reason.DISK_FULL,
}


class LogError(KioskError):
    """The log cannot be used; `reason` says why."""

    def __init__(self, reason: Reason, cause: str) -> None:
        super().__init__(f"{reason.words.capitalize()} ({cause}). {reason.remedy}")
        self.reason = reason


class EventLog(Database):
    """The event log, made if it is missing."""

    APPLICATION_ID = int.from_bytes(b"SfEv")
    MIGRATIONS = MIGRATIONS
    EMPTY_IS_NEW = True
    _checked = False

    @cached_property
    def agreed(self) -> set[tuple[str, int]]:
        """The searches and windows in which the indexes have been held against the table."""
        return set()

    def error(self, trouble: Trouble, cause: object = None) -> Exception:
        reason = _REASONS.get(trouble, Reason.LOG_UNWRITABLE)
        return LogError(reason, f"{self.path}: {cause or trouble}")

    def append(self, *events: Event) -> None:
        """Store all of `events` or none of them."""
        with self.transaction():
            chains = self.chains()
            rows = []
            for event_id, event in enumerate(events, self.newest_id() + 1):
                chain = chains[series_of(event.kind)]
                row = next_row(event, event_id, chain)
                chains[chain.series] = chain._replace(length=row.number, head=row.hash)
                rows.append(row)
            self.run_each(_INSERT, rows)
            self.run_each(
                "UPDATE chains SET length = ?, head = ? WHERE series = ?",
                [(chain.length, chain.head, chain.series) for chain in chains.values()],
            )

    def chains(self) -> dict[str, Chain]:
        chains = {row.series: row for row in self.rows(Chain, _CHAINS)}
        if missing := set(Series) - set(chains):
            raise self.damaged(f"its series of {min(missing)} is gone")
        return chains

    def newest_id(self) -> int:
        """The last ID given out, even if that event is gone."""
        sql = "SELECT max(total(length), ifnull((SELECT max(id) FROM events), 0)) FROM chains"
        if not 0 <= (newest := self.value(sql)) < 2**53:
            raise self.damaged("its count of events is absurd")
        return int(newest)

    def sound_rows(self, where: str, *values: object) -> tuple[list[Row], bool]:
        """The events that match their hashes, and whether that was all of them."""
        found = self.run(f"{_WITH_PREVIOUS_HASH} {where} ORDER BY id", *values)
        sound = [Row._make(row[:-1]) for row in found if follows(row[-1], row[:-2], row[-2])]
        return sound, len(sound) == len(found)

    def altered(self) -> Exception:
        return self.damaged("some events are garbled or missing; see `kiosk log --verify`")

    def check(self, *, quick: bool = True) -> None:
        """Raise `LogError` if the file's structure is damaged."""
        self.chains()
        super().check(quick=quick and not self._is_small())

    def check_events(self) -> None:
        """Also that none is missing, and the newest are as written. `verify` reads them all."""
        self.check()
        with self.unchanging():
            expected = sum(chain.length - chain.dropped for chain in self.chains().values())
            count = self.value("SELECT count(*) FROM events")
            _, all_sound = self.sound_rows("id > ?", self.newest_id() - _NEWEST_CHECKED)
        if count != expected or not all_sound:
            raise self.altered()

    def check_if_small(self) -> None:
        """Ends a search, which a damaged index could have led past some events."""
        if not self._checked and self._is_small():
            self.check_events()
        self._checked = True

    def check_indexes(self) -> None:
        """For an answer that must be complete, unless the writer would be kept waiting too long."""
        if self._size_bytes() < _MIDDLING_BYTES:
            self.check(quick=False)

    def _is_small(self) -> bool:
        return self._size_bytes() < _SMALL_BYTES

    def _size_bytes(self) -> int:
        return int(self.value("PRAGMA page_count")) * self.PAGE_SIZE


def set_aside(path: Path) -> Path:
    """Move a log out of the way, with any half-finished write, and return where it went."""
    kept = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    path.rename(kept)
    with suppress(FileNotFoundError):
        Path(f"{path}-journal").rename(f"{kept}-journal")
    return kept
