"""Writing to the gallery: transactions that readers notice, and changes that the ledger keeps."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from gallery.database import Database
from gallery.store import ledger
from gallery.store.ledger import CalendarSet, Change, Entry, Erased, FaceErased, Revoked, TermsSet


def new_id() -> str:
    return secrets.token_hex(8)


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unwritten: list[Entry] = []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._database.transaction() as outermost:
            kept = len(self._unwritten)
            try:
                yield
                if outermost:
                    self._before_commit()
            except BaseException:
                del self._unwritten[kept:]
                raise

    def make(self, *changes: Change) -> None:
        """Apply changes that no later restore may undo."""
        with self.transaction():
            gallery_id = self._gallery_id()
            for change in changes:
                entry = Entry(new_id(), gallery_id, change)
                self._apply(entry)
                self._unwritten.append(entry)

    def apply(self, changes: Iterable[Change]) -> None:
        """Change a copy of the gallery, which keeps no ledger of its own."""
        with self.transaction():
            for change in changes:
                self._apply(Entry(new_id(), self._gallery_id(), change))

    def catch_up(self, entries: Iterable[Entry]) -> list[Change]:
        """Apply, and return, the changes made since this copy of the gallery was taken."""
        with self.transaction():
            gallery_id = self._gallery_id()
            applied = {row[0] for row in self._database.run("SELECT id FROM applied_changes")}
            missed: list[Entry] = []
            for entry in entries:
                if entry.id in applied:
                    missed.clear()  # an earlier entry that it lacks was never committed
                elif entry.gallery_id == gallery_id or not isinstance(entry.change, CalendarSet):
                    missed.append(entry)
            for entry in missed:
                self._apply(entry)
        return [entry.change for entry in missed]

    def _gallery_id(self) -> str:
        return str(self._database.value("SELECT id FROM site"))

    def _before_commit(self) -> None:
        # Random rather than counted, so that a restored gallery cannot repeat a revision.
        self._database.run("UPDATE site SET revision = random()")
        if self._unwritten:
            ledger.append(ledger.ledger_path(self._database.path), self._unwritten)
            self._unwritten.clear()

    def _apply(self, entry: Entry) -> None:
        run = self._database.run
        match entry.change:
            case Erased(person_id, tombstone):
                run("DELETE FROM people WHERE id = ?", person_id)
                stone = tombstone and _json(tombstone)
                run("INSERT OR IGNORE INTO erased VALUES (?, ?)", person_id, stone)
            case FaceErased(person_id):
                run("DELETE FROM shots WHERE person_id = ?", person_id)
                run("UPDATE people SET face_erased = 1 WHERE id = ?", person_id)
            case TermsSet(person_id, terms):
                run(
                    "UPDATE people SET terms = ?,"
                    " suspension_reason = iif(?, suspension_reason, NULL) WHERE id = ?",
                    *(_json(terms), bool(terms.suspended), person_id),
                )
            case Revoked(credential_id):
                run("DELETE FROM credentials WHERE id = ?", credential_id)
            case CalendarSet(calendar):
                run("UPDATE site SET calendar = ?", _json(calendar))
        run("INSERT OR IGNORE INTO applied_changes VALUES (?)", entry.id)


def _json(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()
