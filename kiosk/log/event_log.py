"""The log's file: opening it, appending from any process, and telling what is wrong with it."""

import errno
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.log.event import Event
from kiosk.log.schema import (
    APPLICATION_ID,
    COLUMNS,
    MIGRATIONS,
    Chain,
    Row,
    Series,
    next_row,
    series_of,
)

BUSY_TIMEOUT_S = 20.0

_INSERT = f"INSERT INTO events ({COLUMNS}) VALUES ({', '.join('?' * len(Row._fields))})"
_CHAINS = f"SELECT {', '.join(Chain._fields)} FROM chains"
_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_ERROR,  # a missing table or column
)


class LogError(KioskError):
    """The log cannot be used; `reason` says why."""

    def __init__(self, reason: Reason, cause: str) -> None:
        super().__init__(f"{reason.words.capitalize()} ({cause}). {reason.remedy}")
        self.reason = reason


class EventLog:
    """The event log, made if it is missing.

    It is one file with a rollback journal. Unlike WAL, that can be read on a full or read-only
    disk and can be replaced by a restore. In return readers must keep their statements short.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explaining_errors():
            # Never open an existing file here: closing it would drop this process's locks on it.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            self._db = sqlite3.connect(path, timeout=BUSY_TIMEOUT_S, isolation_level=None)
        try:
            self.query("PRAGMA synchronous = FULL")
            self.query("PRAGMA secure_delete = ON")
            self._migrate()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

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
            self._db.executemany(_INSERT, rows)
            self._db.executemany(
                "UPDATE chains SET length = ?, head = ? WHERE series = ?",
                [(chain.length, chain.head, chain.series) for chain in chains.values()],
            )

    def chains(self) -> dict[str, Chain]:
        chains = {row[0]: Chain(*row) for row in self.query(_CHAINS)}
        if missing := set(Series) - set(chains):
            raise LogError(Reason.LOG_DAMAGED, f"its series of {min(missing)} is gone")
        return chains

    def newest_id(self) -> int:
        """The last ID given out, even if that event is gone."""
        return int(
            self.value(
                "SELECT max(total(length), ifnull((SELECT max(id) FROM events), 0)) FROM chains"
            )
        )

    def check(self) -> None:
        """Raise `LogError` if the file's structure is damaged. `verify` checks its contents."""
        self.chains()
        if self.value("PRAGMA quick_check(1)") != "ok":
            raise LogError(Reason.LOG_DAMAGED, f"{self.path} fails SQLite's own check")

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy, which is safe while others append."""
        path.touch(mode=0o600)
        with self._explaining_errors(), closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Every row at once, so that no lock outlives the call."""
        with self._explaining_errors():
            return self._db.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.query(sql, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        with self._explaining_errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def _migrate(self) -> None:
        with self.transaction(writing=False):
            if self._format() == len(MIGRATIONS):
                return
        with self.transaction():
            for step in MIGRATIONS[self._format() :]:
                for statement in step:
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _format(self) -> int:
        if not self.value("SELECT count(*) FROM sqlite_schema"):
            return 0
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise LogError(Reason.LOG_DAMAGED, f"{self.path} is not an event log")
        version = int(self.value("PRAGMA user_version"))
        if version > len(MIGRATIONS):
            raise LogError(Reason.LOG_TOO_NEW, f"{self.path} has format {version}")
        return version

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            raise LogError(_reason_for(error), f"{self.path}: {error}") from error
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            reason = Reason.DISK_FULL if full else Reason.LOG_UNWRITABLE
            raise LogError(reason, f"{self.path}: {error.strerror}") from error


def _reason_for(error: sqlite3.DatabaseError) -> Reason:
    # Python's own error for text that is not UTF-8 has no code.
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
    if code == sqlite3.SQLITE_FULL:
        return Reason.DISK_FULL
    return Reason.LOG_DAMAGED if code in _DAMAGE else Reason.LOG_UNWRITABLE


def set_aside(path: Path) -> Path:
    """Move a log out of the way, with any half-finished write, and return where it went."""
    kept = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    path.rename(kept)
    with suppress(FileNotFoundError):
        Path(f"{path}-journal").rename(f"{kept}-journal")
    return kept
