"""The gallery on disk. Every method that writes is one transaction."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

import msgspec

from gallery.errors import GalleryError, GalleryUnwritable, NameTaken, NoSuchPerson
from gallery.store.activity import TODAY, Activity
from gallery.store.calendar import Calendar
from gallery.store.changes import Changes, new_id
from gallery.store.copies import set_aside_copies
from gallery.store.credentials import Credentials
from gallery.store.ledger import CalendarSet, Erased, FaceErased, LearntErased, TermsSet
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
from gallery.store.tombstones import Tombstone, Tombstones

_PERSONAL = "name, name_bucket, member_id, member_bucket, suspension_reason, listed"
_AMONG = "WHERE id IN (SELECT value FROM json_each(?))"


class Store(PeopleTables, ShotTables):
    """Opens the gallery at `path`, or makes an empty one. Threads may share a store.

    `wait_s` is how long a call waits for another program that is writing. A copy, as in
    `set-aside/`, is not live.
    """

    def __init__(self, path: Path, wait_s: float = 30.0, *, is_live: bool = True) -> None:
        self.path = path
        self.database = GalleryFile(path, wait_s, create=is_live, is_live=is_live)
        self.changes = Changes(self.database)
        self.credentials = Credentials(self.database, self.changes)
        self.activity = Activity(self.database)
        try:
            with suppress(GalleryUnwritable):  # it can still be read
                self.changes.mend()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Make several writes one, with a single wait for the disk. A failed inner write is
        undone alone."""
        return self.changes.transaction()

    def revision(self) -> int:
        """A number that differs after any program has changed the gallery. Cheap to poll."""
        return int(self.database.of_site("CAST(ifnull(revision, 0) AS INTEGER)"))

    def check(self, *, shots: bool = False) -> None:
        """Raise `GalleryUnreadable` if the file is damaged; with `shots`, if one picture is."""
        self.database.check()
        self._check_values()
        if shots:
            self.check_shots()

    def audit(self) -> None:
        """Nearly as thorough as `check`, without locking out writers for as long as it takes."""
        self.database.check_rows()
        for table in ("shots", "templates"):
            self.database.read_through(table)
        self._check_values()

    def _check_values(self) -> None:
        self.people()
        self.calendar()
        self.changes.ledger()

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

    def update(self, people: Sequence[Person], *, allow_shared: bool = False) -> None:
        """Store each person's name, member ID, terms, suspension reason and `listed`."""
        ids = [person.id for person in people]
        with self.transaction():
            stored = {person.id: person for person in self._select(_AMONG, json.dumps(ids))}
            if stored.keys() != set(ids):
                raise NoSuchPerson("That person has just been erased.")
            changed = [p for p in people if _as_typed(p) != _as_typed(stored[p.id])]
            self.database.run_each(
                # With the terms, so that the ledger's change finds nothing left to write.
                f"UPDATE people SET ({_PERSONAL}, terms) = (?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
                [(*_personal(p), msgspec.json.encode(p.terms).decode(), p.id) for p in changed],
            )
            renamed = [p.id for p in changed if _as_typed(p)[:2] != _as_typed(stored[p.id])[:2]]
            if renamed and not allow_shared:
                self._refuse_shared(renamed)
            self.changes.make(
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
            self.changes.make(LearntErased(person_id))
        return counts

    def approve(self, person_id: str, *, replace: bool = False) -> None:
        """Make a pending person, or pending shots, count; perhaps in place of the older shots."""
        with self.transaction():
            if self._existing(person_id).pending_shots and replace:
                self._delete_shots(person_id, pending=False)
            self.database.run(
                "UPDATE shots SET pending = 0 WHERE person_id = ? AND pending = 1", person_id
            )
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
        self.changes.make(TermsSet(person_id, terms))

    def set_calendar(self, calendar: Calendar) -> None:
        self.changes.make(CalendarSet(calendar))

    def erase(
        self, person_id: str, *, by_hand: bool = False, tombstone: Tombstone | None = None
    ) -> None:
        """Erase a person from every file in the state folder. `by_hand` leaves a tombstone."""
        with self.transaction():
            person, ids = self._in_every_copy(person_id)
            if person and by_hand:
                tombstone = Tombstone.of(self.database.gallery_id(), person.name, person.member_id)
            self.changes.make(*(Erased(each, tombstone) for each in ids))

    def erase_face(self, person_id: str) -> None:
        """Erase a person's shots and templates everywhere, and keep the rest."""
        with self.transaction():
            self.changes.make(*map(FaceErased, self._in_every_copy(person_id)[1]))

    def tombstones(self) -> Tombstones:
        """Everyone who was ever erased by hand, even if they have been enrolled again since."""
        changes = (entry.change for entry in self.changes.ledger().entries.values())
        return Tombstones(c.tombstone for c in changes if isinstance(c, Erased) and c.tombstone)

    def find_set_aside(self, name: str) -> Person | None:
        """Somebody of that name in a gallery that a restore has replaced."""
        return next(iter(self._ask_copies(lambda copy: copy.find(name))), None)

    def _ask_copies(self, ask: Callable[["Store"], Person | None]) -> list[Person]:
        found = []
        for path in set_aside_copies(self.path):
            if not path.samefile(self.path):
                with suppress(GalleryError), Store(path, is_live=False) as copy:
                    found.append(ask(copy))
        return list(filter(None, found))

    def _in_every_copy(self, person_id: str) -> tuple[Person | None, set[str]]:
        """The person and all their IDs: whoever a restore left out may have been enrolled again."""
        known = self._ask_copies(lambda copy: copy.person(person_id))
        person = self.person(person_id) or next(iter(known), None)
        if not person or person.pending:  # a name that nobody has approved proves nothing
            return person, {person_id}

        def namesake(copy: Store) -> Person | None:
            by_member_id = copy.find_member(person.member_id) if person.member_id else None
            other = by_member_id or copy.find(person.name)
            differs = other and other.member_id and person.member_id and not by_member_id
            return None if not other or differs or self.person(other.id) else other

        return person, {person_id, *(each.id for each in self._ask_copies(namesake))}

    def _refuse_shared(self, ids: Sequence[str]) -> None:
        """Checked after writing, so that two people can change places in one update."""
        for column, bucket, key_of, complaint in (
            ("name", "name_bucket", name_key, "{!r} is already enrolled."),
            ("member_id", "member_bucket", member_key, "The member ID {!r} is already in use."),
        ):
            written, seen = set(ids), dict[str, str]()
            rows = self.database.rows(
                tuple[str, str],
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
