"""The log's file: opening it, appending from any process, and telling what is wrong with it."""

import time
from contextlib import suppress
from pathlib import Path

from gallery.database import Database, Trouble
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.log.event import Event
from kiosk.log.schema import COLUMNS, MIGRATIONS, Chain, Row, Series, next_row, series_of

_INSERT = f"INSERT INTO events ({COLUMNS}) VALUES ({', '.join('?' * len(Row._fields))})"
_CHAINS = f"SELECT {', '.join(Chain._fields)} FROM chains"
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
        chains = {row[0]: Chain(*row) for row in self.run(_CHAINS)}
        if missing := set(Series) - set(chains):
            raise self.damaged(f"its series of {min(missing)} is gone")
        return chains

    def newest_id(self) -> int:
        """The last ID given out, even if that event is gone."""
        return int(
            self.value(
                "SELECT max(total(length), ifnull((SELECT max(id) FROM events), 0)) FROM chains"
            )
        )

    def check(self, *, quick: bool = True) -> None:
        """Raise `LogError` if the file's structure is damaged. `verify` checks its contents."""
        self.chains()
        super().check(quick=quick)


def set_aside(path: Path) -> Path:
    """Move a log out of the way, with any half-finished write, and return where it went."""
    kept = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    path.rename(kept)
    with suppress(FileNotFoundError):
        Path(f"{path}-journal").rename(f"{kept}-journal")
    return kept
