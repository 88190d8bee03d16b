"""Writing to the gallery: transactions that readers notice, and changes that the ledger keeps.

A change is true once it has committed. The ledger's file and the set-aside galleries follow, and
if a kill prevents that, the next transaction finishes it.
"""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby
from pathlib import Path

import msgspec

from gallery.errors import GalleryError, GalleryUnwritable
from gallery.files import writing_whole
from gallery.store import copies, ledger
from gallery.store.ledger import (
    CalendarSet,
    Change,
    Entry,
    Erased,
    Erasure,
    FaceErased,
    Gap,
    LearntErased,
    Ledger,
    Revoked,
    TermsSet,
)
from gallery.store.schema import GalleryFile


def new_id() -> str:
    return secrets.token_hex(8)


class Changes:
    def __init__(self, database: GalleryFile) -> None:
        self._database = database
        self._path = database.path
        self._made: list[Entry] = []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        database = self._database
        with database.alone():
            with ExitStack() as after_commit, database.transaction() as outermost:
                kept = len(self._made)
                try:
                    stale = outermost and self._take_in_file()
                    yield
                    if outermost:
                        self._before_commit(after_commit, rewrite=stale)
                except BaseException:
                    del self._made[kept:]
                    raise
            if outermost and database.is_live:
                self._sweep()

    def mend(self) -> None:
        """Finish what a kill left undone, and write the ledger's file again if it is wrong."""
        if self._database.is_live and (copies.need_tidying(self._path) or self._file_differs()):
            with self._database.alone(wait=False), self.transaction():
                pass

    def make(self, *changes: Change) -> None:
        """Apply changes that no later restore may undo."""
        with self.transaction():
            gallery_id = self._database.gallery_id()
            entries = [Entry(new_id(), gallery_id, change) for change in changes]
            self._apply(changes)
            self._made += entries

    def ledger(self) -> Ledger:
        """As it was last committed."""
        if (content := self._stored()) is None:
            return Ledger()
        reading = ledger.decode(content)
        if not reading.whole or reading.format_1:
            raise self._database.damaged("its ledger does not add up")
        return Ledger(reading.stamped)

    def catch_up(self, entries: Iterable[Entry]) -> None:
        """Take in whichever of another ledger's entries are news here."""
        with self.transaction():
            own, applied = self.ledger(), self._format_1_ids()
            gallery_id = self._database.gallery_id()
            news = list(filter(own.lacks, Ledger(entries).entries.values()))
            self._apply(
                entry.change
                for entry in news
                if entry.id not in applied
                and (entry.gallery_id == gallery_id or not isinstance(entry.change, CalendarSet))
            )
            self._made += news

    def _stored(self) -> bytes | None:
        rows = self._database.rows(tuple[bytes], "SELECT content FROM ledger")
        return rows[0][0] if rows else None

    def _format_1_ids(self) -> set[str]:
        return {row[0] for row in self._database.run("SELECT id FROM applied_changes")}

    def _file_differs(self) -> bool:
        stored = self._stored()
        return stored is None or stored != ledger.read_file(self._path)

    def _take_in_file(self) -> bool:
        """The file knows more if the gallery is new, or was copied in. True if the two differ."""
        if not self._database.is_live or not self._file_differs():
            return False
        content, is_first = ledger.read_file(self._path), self._stored() is None
        reading, applied = ledger.decode(content or b""), self._format_1_ids()
        gallery_id = self._database.gallery_id()
        committed = [
            entry
            for entry in reading.format_1
            if entry.id in applied or entry.gallery_id != gallery_id or self._shows(entry.change)
        ]
        if is_first:
            self._database.run_each(
                "UPDATE applied_changes SET lost = 1 WHERE id = ?",
                [(each,) for each in applied - {e.id for e in reading.stamped + committed}],
            )
        if reading.whole:
            self.catch_up(reading.stamped + committed)
        elif is_first and (applied or self._database.run("SELECT 1 FROM people LIMIT 1")):
            self.catch_up(entry for entry in committed if entry.id in applied)
        elif is_first and content is not None:
            self.catch_up(reading.trusted())
            self.make(Gap())
        return True

    def _shows(self, change: Change) -> bool:
        """Whether the gallery is as the change would leave it, though its ID may be damaged."""
        database = self._database
        match change:
            case Erased(person_id):
                return not database.run("SELECT 1 FROM people WHERE id = ?", person_id)
            case FaceErased(person_id):
                return not database.run("SELECT 1 FROM shots WHERE person_id = ?", person_id)
            case Revoked(credential_id):
                return not database.run("SELECT 1 FROM credentials WHERE id = ?", credential_id)
            case TermsSet(person_id, terms):
                stored = database.value("SELECT terms FROM people WHERE id = ?", person_id)
                return stored is not None and database.decode(type(terms), stored) == terms
        return False

    def _before_commit(self, after_commit: ExitStack, *, rewrite: bool) -> None:
        database = self._database
        # Random rather than counted, so that a restored gallery cannot repeat a revision.
        database.run("UPDATE site SET revision = random()")
        if not (self._made or rewrite):
            return
        if any(isinstance(entry.change, Erasure) for entry in self._made):
            self._check_nothing_is_left()
            if database.is_live:
                with _writing(self._path.parent):
                    copies.mark_unswept(self._path)
        own = self.ledger()
        own.add(self._made)
        content = own.encode()
        database.run("INSERT OR REPLACE INTO ledger VALUES (1, ?)", content)
        if database.is_live:
            # Written now, so that a full disk stops the change. It takes its name after the commit.
            after_commit.enter_context(_writing(path := ledger.ledger_path(self._path)))
            draft = after_commit.enter_context(writing_whole(path))
            draft.write(content)
            draft.flush()
        self._made.clear()

    def _check_nothing_is_left(self) -> None:
        """A damaged index or page would hide rows from a deletion."""
        self._database.check_references()
        erased = [e.change.person_id for e in self._made if isinstance(e.change, Erased)]
        self._database.run(
            "SELECT ensure(count(*) = 0) FROM seals"
            " WHERE person_id IN (SELECT value FROM json_each(?))",
            msgspec.json.encode(erased).decode(),
        )

    def _sweep(self) -> None:
        """Erase from every set-aside gallery. One that cannot be proved clean is deleted."""
        if not copies.is_unswept(self._path):
            return
        erasures = [e for e in self.ledger().entries.values() if isinstance(e.change, Erasure)]
        with _writing(self._path.parent / copies.SET_ASIDE), copies.sweeping(self._path) as paths:
            for path in paths:
                try:
                    with GalleryFile(path, create=False, is_live=False) as copy:
                        copy.check()
                        Changes(copy).catch_up(erasures)
                except GalleryError:
                    copies.delete_copy(path)

    def _apply(self, changes: Iterable[Change]) -> None:
        for sort, alike in groupby(changes, type):
            values = list(map(_values, alike))
            for statement in _STATEMENTS[sort]:
                self._database.run_each(statement, values)


_STATEMENTS: dict[type, tuple[str, ...]] = {
    Erased: (
        "DELETE FROM people WHERE id = :id",
        "INSERT OR IGNORE INTO erased VALUES (:id, :json)",
    ),
    FaceErased: (
        "DELETE FROM shots WHERE person_id = :id",
        "UPDATE people SET face_erased = 1 WHERE id = :id",
    ),
    LearntErased: (
        "DELETE FROM shots WHERE person_id IN (SELECT id FROM people WHERE id = ifnull(:id, id))"
        " AND pending = 0 AND learnt = 1",
    ),
    TermsSet: (
        "UPDATE people SET terms = :json, suspension_reason ="
        " iif(json_extract(:json, '$.suspended') IS NULL, NULL, suspension_reason)"
        " WHERE id = :id AND terms != :json",
    ),
    Revoked: ("DELETE FROM credentials WHERE id = :id",),
    CalendarSet: ("UPDATE site SET calendar = :json",),
    Gap: (),
}


def _values(change: Change) -> dict[str, object]:
    """A change has at most an ID and one value that is stored as JSON."""
    values: dict[str, object] = {"id": None, "json": None}
    for field in msgspec.structs.astuple(change):
        if isinstance(field, msgspec.Struct):
            values["json"] = msgspec.json.encode(field).decode()
        elif field:
            values["id"] = field
    return values


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GalleryUnwritable(f"Cannot write {path}: {error.strerror}.") from error
