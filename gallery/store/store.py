"""The gallery on disk. Every method that writes is one transaction."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

from gallery.errors import GalleryUnreadable, NameTaken
from gallery.store import ledger
from gallery.store.activity import TODAY, Activity
from gallery.store.calendar import Calendar
from gallery.store.changes import Changes, new_id
from gallery.store.copies import clear_scratch, delete_copy, set_aside_copies
from gallery.store.credentials import Credentials
from gallery.store.ledger import CalendarSet, Change, Erased, FaceErased, TermsSet
from gallery.store.names import clean_name, name_bucket
from gallery.store.people import PeopleTables
from gallery.store.records import Consent, PackedShot, Person, Terms, clean_consent
from gallery.store.schema import SPACER, GalleryFile
from gallery.store.shots import ShotTables


class Store(PeopleTables, ShotTables):
    """Opens the gallery at `path`, or makes an empty one. Threads may share a store.

    `wait_s` is how long a call waits for another program that is writing.
    """

    def __init__(self, path: Path, wait_s: float = 30.0, *, create: bool = True) -> None:
        self.path = path
        self.database = GalleryFile(path, wait_s, create)
        self._changes = Changes(self.database)
        self.credentials = Credentials(self.database, self._changes)
        self.activity = Activity(self.database)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Make several writes one, with a single wait for the disk. A failed inner write is
        undone alone."""
        return self._changes.transaction()

    def revision(self) -> int:
        """A number that differs after any program has changed the gallery. Cheap to poll."""
        return int(self.database.value("SELECT revision FROM site"))

    def check(self) -> None:
        """Read the whole file, and raise `GalleryUnreadable` if any of it is damaged."""
        self.database.check()
        self.people()
        self.calendar()

    def audit(self) -> None:
        """Nearly as thorough as `check`, without locking out writers for as long as it takes."""
        for table in ("consents", "credentials", "shots", "templates"):
            self.database.read_through(table)
        self.people()
        self.calendar()

    def enrol(
        self,
        name: str,
        consent: Consent,
        shots: Sequence[PackedShot] = (),
        *,
        templates: Sequence[bytes] = (),
        key: str = "",
        pending: bool = False,
    ) -> Person:
        """Add a person. With no shots, they enter by PIN or card alone."""
        name, person_id = clean_name(name), new_id()
        with self.transaction():
            self._refuse_taken(name, person_id)
            self.database.run(
                f"INSERT INTO people VALUES (?, ?, ?, ?, '{{}}', NULL, {TODAY}, {SPACER}, ?)",
                *(person_id, name_bucket(name), time.time(), pending, name),
            )
            self._record_consent(person_id, consent)
            self._insert_shots(person_id, shots, templates, key, pending)
            return self._existing(person_id)

    def add_shots(
        self,
        person_id: str,
        consent: Consent,
        shots: Sequence[PackedShot],
        *,
        templates: Sequence[bytes] = (),
        key: str = "",
        pending: bool = False,
        replace: bool = False,
    ) -> Person:
        """Add to a person's shots, or replace them. Pending shots displace no approved ones."""
        with self.transaction():
            pending = self._existing(person_id).pending or pending
            if replace:
                self._delete_shots(person_id, pending=pending)
            self._record_consent(person_id, consent)
            self._insert_shots(person_id, shots, templates, key, pending)
            self.activity.note(person_id)
            return self._existing(person_id)

    def approve(self, person_id: str, *, replace: bool = False) -> None:
        """Make a pending person, or pending shots, count; perhaps in place of the older shots."""
        with self.transaction():
            if self._existing(person_id).pending_shots and replace:
                self._delete_shots(person_id, pending=False)
            self.database.run("UPDATE shots SET pending = 0 WHERE person_id = ?", person_id)
            self.database.run("UPDATE people SET pending = 0 WHERE id = ?", person_id)

    def reject(self, person_id: str) -> None:
        """Erase whatever awaits approval: the whole person, or only their new shots."""
        with self.transaction():
            if self._existing(person_id).pending:
                self.erase(person_id)
            else:
                self._delete_shots(person_id, pending=True)

    def rename(self, person_id: str, name: str) -> None:
        name = clean_name(name)
        with self.transaction():
            self._existing(person_id)
            self._refuse_taken(name, person_id)
            sql = "UPDATE people SET name = ?, name_bucket = ? WHERE id = ?"
            self.database.run(sql, name, name_bucket(name), person_id)

    def set_terms(self, person_id: str, terms: Terms) -> None:
        self._changes.make(TermsSet(person_id, terms))

    def set_calendar(self, calendar: Calendar) -> None:
        self._changes.make(CalendarSet(calendar))

    def erase(self, person_id: str) -> None:
        """Erase a person from every file in the state folder."""
        self._erase_everywhere(person_id, Erased)

    def erase_face(self, person_id: str) -> None:
        """Erase a person's shots and templates everywhere, and keep the rest."""
        self._erase_everywhere(person_id, FaceErased)

    def find_set_aside(self, name: str) -> Person | None:
        """Somebody of that name in a gallery that a restore has replaced."""
        for path in set_aside_copies(self.path):
            with suppress(GalleryUnreadable), Store(path, create=False) as copy:
                if person := copy.find(name):
                    return person
        return None

    def prepare_to_replace(self, live_path: Path) -> list[Change]:
        """Make this old copy fit to go live. Returns the changes that it had missed."""
        with self.transaction():
            self.activity.note_everyone()  # it knows nothing of who has come in since
            self._skip_shot_ids()
            return self._changes.catch_up(ledger.read(ledger.ledger_path(live_path)))

    def _erase_everywhere(self, person_id: str, erasure: Callable[[str], Change]) -> None:
        # The copies go first: if this is interrupted, the person is still there to erase again.
        with self.transaction():
            person, ids = self.person(person_id), {person_id}
            clear_scratch(self.path)
            for path in set_aside_copies(self.path):
                try:
                    with Store(path, create=False) as copy:
                        # They may have been enrolled again, under another ID, since the restore.
                        earlier = copy.find(person.name) if person and not person.pending else None
                        if earlier and not self.person(earlier.id):
                            ids.add(earlier.id)
                        copy._changes.apply(map(erasure, ids))
                except GalleryUnreadable:  # nobody can be picked out of it
                    delete_copy(path)
            for each in ids:
                self._changes.make(erasure(each))

    def _refuse_taken(self, name: str, person_id: str) -> None:
        holder = self.find(name)
        if holder and holder.id != person_id:
            raise NameTaken(f"{holder.name!r} is already enrolled.")

    def _record_consent(self, person_id: str, consent: Consent) -> None:
        self.database.run(
            f"INSERT INTO consents VALUES (?, ?, {SPACER}, ?, ?)",
            *(person_id, consent.time, consent.operator, clean_consent(consent.text)),
        )
