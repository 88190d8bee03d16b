"""One SQLite file: creating it, migrating it, transactions, and errors in plain words.

It uses a rollback journal rather than WAL, so that reading writes nothing: the door keeps working
on a full or read-only disk, and no second file holds on to erased pages.
"""

import os
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from gallery.errors import GalleryError, GalleryUnreadable, GalleryUnwritable
from gallery.store.schema import APPLICATION_ID, MIGRATIONS, PAGE_SIZE

_PRAGMAS = (
    "synchronous = EXTRA",  # a power cut must not undo a revocation
    "secure_delete = ON",
    "foreign_keys = ON",
    "temp_store = MEMORY",  # nothing personal goes to /tmp
    "cache_spill = OFF",  # the door can go on reading until a large write commits
)
_COPY_STEP_PAGES = 4096
_COPY_TRIES = 10
_AUDIT_ROWS = 64
_UNWRITABLE = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space",
    sqlite3.SQLITE_READONLY: "it is read-only. Check the disk, or use sudo",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened for writing. Check the disk, or use sudo",
    sqlite3.SQLITE_IOERR: "the disk reported an error. See whether it is full or failing",
    sqlite3.SQLITE_BUSY: "another program is holding it. Try again",
}


class Database:
    """A connection that threads may share, and that follows the file when a restore swaps it."""

    def __init__(self, path: Path, wait_s: float, create: bool) -> None:
        self.path = path
        self._create = create
        self._wait_s = wait_s
        self._lock = threading.RLock()
        with self._plain_errors():
            self._connection, self._identity = self._connect()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def run(self, sql: str, *values: object) -> list[Any]:
        with self._session() as connection:
            return connection.execute(sql, values).fetchall()

    def value(self, sql: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(sql, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[bool]:
        """All or nothing. Transactions nest; the outermost, which commits, is handed True."""
        with self._session() as connection:
            outermost = not connection.in_transaction
            connection.execute("BEGIN IMMEDIATE" if outermost else "SAVEPOINT inner")
            try:
                yield outermost
                connection.execute("COMMIT" if outermost else "RELEASE inner")
            except BaseException:
                if outermost:
                    connection.rollback()
                elif connection.in_transaction:
                    connection.execute("ROLLBACK TO inner")
                    connection.execute("RELEASE inner")
                raise

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """Hold off every commit without writing anything."""
        with self._session() as connection, connection:
            connection.execute("BEGIN")
            _version(connection)  # the first read takes the lock
            yield

    def check(self) -> None:
        """Read the whole file, and raise if any of it is damaged."""
        if self.value("PRAGMA integrity_check(1)") != "ok" or self.run("PRAGMA foreign_key_check"):
            raise self.damaged("its tables do not add up")

    def read_through(self, table: str) -> None:
        """Meet any damage in a table's rows, a few at a time so that no writer is kept waiting."""
        sql = f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT {_AUDIT_ROWS}"
        last = 0
        while rows := self.run(sql, last):
            last = rows[-1][0]

    def copy_to(self, path: Path) -> None:
        """Write a consistent copy, in steps so that the door is never kept waiting."""
        path.touch(0o600)
        steps = count(1)

        def give_up_if_outrun(status: int, remaining: int, pages: int) -> None:
            # SQLite starts the copy again whenever another program writes.
            if next(steps) > _COPY_TRIES * (pages // _COPY_STEP_PAGES + 10):
                raise GalleryError("The gallery keeps changing. Try again at a quieter time.")

        with self._session() as connection, closing(sqlite3.connect(path)) as copy:
            connection.backup(copy, pages=_COPY_STEP_PAGES, progress=give_up_if_outrun)

    def damaged(self, cause: object) -> GalleryUnreadable:
        return GalleryUnreadable(
            f"{self.path} is damaged ({cause}), so nobody in it is admitted. The file has been "
            "kept. Bring back a backup with `kiosk restore FILE`; with no backup, move the file "
            "away and enrol everyone again."
        )

    @contextmanager
    def _session(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._plain_errors():
            if not self._connection.in_transaction and self._is_replaced():
                stale = self._connection
                self._connection, self._identity = self._connect()
                stale.close()
            yield self._connection

    def _identify(self) -> tuple[int, bool]:
        # A connection made while the disk was read-only stays so, and has to be made again.
        return self.path.stat().st_ino, os.access(self.path, os.W_OK)

    def _is_replaced(self) -> bool:
        try:
            return self._identify() != self._identity
        except OSError:
            return True

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # quoting a garbled schema
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code not in _UNWRITABLE:
                raise self.damaged(error) from error
            raise GalleryUnwritable(f"Cannot use {self.path}: {_UNWRITABLE[code]}.") from error

    def _connect(self) -> tuple[sqlite3.Connection, tuple[int, bool]]:
        try:
            if self._create and not self.path.exists():
                _create(self.path)
            identity, mode = self._identify(), self.path.stat().st_mode
        except OSError as error:
            raise GalleryUnwritable(f"Cannot use {self.path}: {error.strerror}.") from error
        if not os.access(self.path, os.R_OK):
            raise GalleryError(f"Only its owner may read {self.path}. Use sudo.")
        connection = sqlite3.connect(
            self.path, timeout=self._wait_s, isolation_level=None, check_same_thread=False
        )
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        if mode & 0o077:  # copied in by hand
            with suppress(OSError):
                self.path.chmod(mode & 0o700)
        return connection, identity

    def _prepare(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise self.damaged("it is empty, or not a gallery")
        version = _version(connection)
        if version > len(MIGRATIONS):
            raise GalleryUnreadable(
                f"{self.path} has format {version}, from a later release; this one reads up to "
                f"format {len(MIGRATIONS)}. The file has been kept. Install the later release "
                "again, or bring back an older backup with `kiosk restore FILE`."
            )
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        if version < len(MIGRATIONS):
            _migrate(connection, MIGRATIONS)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection, migrations: Sequence[Sequence[str]]) -> None:
    """Run every outstanding step in one transaction, so that a failure changes nothing."""
    # A step that rebuilds a table must not cascade into the others.
    connection.execute("PRAGMA foreign_keys = OFF")
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in migrations[_version(connection) :]:
            for statement in step:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(migrations)}")
    connection.execute("PRAGMA foreign_keys = ON")


def _create(path: Path) -> None:
    """The file appears whole or not at all, so an empty one can only mean damage."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".new-") as draft:
        with closing(sqlite3.connect(draft.name, isolation_level=None)) as connection:
            connection.execute("PRAGMA journal_mode = MEMORY")
            connection.execute(f"PRAGMA page_size = {PAGE_SIZE}")
            connection.execute("PRAGMA auto_vacuum = NONE")
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            _migrate(connection, MIGRATIONS)
        with suppress(FileExistsError):  # another command got there first
            os.link(draft.name, path)
