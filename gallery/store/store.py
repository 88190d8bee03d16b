"""The gallery on disk. Every method that writes is one transaction."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

import msgspec

from gallery.errors import GalleryUnreadable, NameTaken, NoSuchPerson
from gallery.store import ledger
from gallery.store.activity import TODAY, Activity
from gallery.store.calendar import Calendar
from gallery.store.changes import Changes, new_id
from gallery.store.copies import clear_scratch, delete_copy, set_aside_copies
from gallery.store.credentials import Credentials
from gallery.store.ledger import CalendarSet, Change, Erased, FaceErased, TermsSet
from gallery.store.names import (
    clean_member_id,
    clean_name,
    member_bucket,
    member_key,
    name_bucket,
    name_key,
)
from gallery.store.people import PeopleTables
from gallery.store.records import (
    Consent,
    NewPerson,
    PackedShot,
    Person,
    Terms,
    clean_consent,
    clean_reason,
)
from gallery.store.schema import SPACER, GalleryFile
from gallery.store.shots import ShotTables
from gallery.store.tombstones import Tombstone

_PERSONAL = "name, name_bucket, member_id, member_bucket, suspension_reason, listed"
_AMONG = "WHERE id IN (SELECT value FROM json_each(?))"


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
        with self.transaction():
            [person_id] = self.enrol_many([NewPerson(name)], consent, pending=pending)
            self._insert_shots(person_id, shots, templates, key, pending)
            return self._existing(person_id)

    def enrol_many(
        self, people: Sequence[NewPerson], consent: Consent, *, pending: bool = False
    ) -> list[str]:
        """Add people who have no shots yet. Returns their IDs."""
        ids, now = [new_id() for _ in people], time.time()
        with self.transaction():
            self.database.run_each(
                "INSERT INTO people (id, enrolled_at, pending, terms, active_day, spacer,"
                f" {_PERSONAL}) VALUES (?, ?, ?, ?, {TODAY}, {SPACER}, ?, ?, ?, ?, ?, ?)",
                [
                    (each, now, pending, msgspec.json.encode(new.terms).decode(), *_personal(new))
                    for each, new in zip(ids, people, strict=True)
                ],
            )
            self._refuse_shared(ids)
            self._record_consent(ids, consent)
        return ids

    def update(self, people: Sequence[Person]) -> None:
        """Store each person's name, member ID, terms, suspension reason and `listed`."""
        ids = [person.id for person in people]
        with self.transaction():
            stored = {person.id: person for person in self._select(_AMONG, json.dumps(ids))}
            if stored.keys() != set(ids):
                raise NoSuchPerson("That person has just been erased.")
            changed = [p for p in people if _as_typed(p) != _as_typed(stored[p.id])]
            self.database.run_each(
                f"UPDATE people SET ({_PERSONAL}) = (?, ?, ?, ?, ?, ?) WHERE id = ?",
                [(*_personal(person), person.id) for person in changed],
            )
            self._refuse_shared([person.id for person in changed])
            self._changes.make(
                *(TermsSet(p.id, p.terms) for p in people if p.terms != stored[p.id].terms)
            )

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
            self._record_consent([person_id], consent)
            self._insert_shots(person_id, shots, templates, key, pending)
            self.activity.note(person_id)
            return self._existing(person_id)

    def learn(
        self, person_id: str, shot: PackedShot, *, template: bytes = b"", key: str = ""
    ) -> int:
        """Keep a look from the door beside the person's enrolled shots. Returns its ID."""
        with self.transaction():
            if not self._existing(person_id).shots:
                raise NoSuchPerson("That face has just been erased.")
            templates = [template] if template else []
            self._insert_shots(person_id, [shot], templates, key, pending=False, learnt=True)
            return self.shots_of(person_id, learnt=True)[-1]

    def delete_learnt(self, shot_id: int) -> None:
        """Make way for a better look. An enrolled shot is never deleted this way."""
        with self.transaction():
            self.database.run("DELETE FROM shots WHERE id = ? AND learnt", shot_id)

    def forget_learnt(self, person_id: str | None = None) -> dict[str, int]:
        """Erase one person's learnt shots, or everyone's. Returns how many each person had."""
        with self.transaction():
            counts = {
                each: len(ids.learnt)
                for each, ids in self.shot_ids().items()
                if ids.learnt and person_id in (None, each)
            }
            sql = "DELETE FROM shots WHERE person_id = ? AND pending = 0 AND learnt = 1"
            self.database.run_each(sql, [(each,) for each in counts])
        return counts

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
        with self.transaction():
            self.update([msgspec.structs.replace(self._existing(person_id), name=name)])

    def set_terms(self, person_id: str, terms: Terms) -> None:
        self._changes.make(TermsSet(person_id, terms))

    def set_calendar(self, calendar: Calendar) -> None:
        self._changes.make(CalendarSet(calendar))

    def erase(self, person_id: str, *, by_hand: bool = False) -> None:
        """Erase a person from every file in the state folder. `by_hand` leaves a tombstone."""
        person, salt = self.person(person_id), self.database.value("SELECT id FROM site")
        stone = Tombstone.of(salt, person.name, person.member_id) if person and by_hand else None
        self._erase_everywhere(person_id, lambda each: Erased(each, stone))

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

    def _refuse_shared(self, ids: Sequence[str]) -> None:
        """Checked after writing, so that two people can change places in one update."""
        for column, bucket, key_of, complaint in (
            ("name", "name_bucket", name_key, "{!r} is already enrolled."),
            ("member_id", "member_bucket", member_key, "The member ID {!r} is already in use."),
        ):
            written, seen = set(ids), dict[str, str]()
            rows = self.database.run(
                f"SELECT id, {column} FROM people"
                f" WHERE {bucket} IN (SELECT {bucket} FROM people {_AMONG})",
                json.dumps(ids),
            )
            for person_id, text in sorted(rows, key=lambda row: row[0] in written):
                if (key := key_of(text)) in seen and person_id in written:
                    raise NameTaken(complaint.format(seen[key]))
                seen[key] = text

    def _record_consent(self, ids: Sequence[str], consent: Consent) -> None:
        values = consent.time, consent.operator, clean_consent(consent.text)
        self.database.run_each(
            f"INSERT INTO consents VALUES (?, ?, {SPACER}, ?, ?)", [(each, *values) for each in ids]
        )


def _as_typed(person: Person) -> tuple[str | None, ...]:
    return person.name, person.member_id, person.suspension_reason, person.listed


def _personal(person: Person | NewPerson) -> tuple[object, ...]:
    """The values of the `_PERSONAL` columns."""
    name = clean_name(person.name)
    member_id = clean_member_id(person.member_id) if person.member_id else None
    reason = person.suspension_reason if person.terms.suspended else None
    return (
        *(name, name_bucket(name), member_id, member_bucket(member_id) if member_id else None),
        clean_reason(reason) if reason else None,
        person.listed,
    )
