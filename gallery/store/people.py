"""The half of the store that answers who is enrolled."""

import difflib

import msgspec

from gallery.database import Database
from gallery.errors import NoSuchPerson
from gallery.store.calendar import Calendar
from gallery.store.names import (
    clean_member_id,
    clean_name,
    member_bucket,
    member_key,
    name_bucket,
    name_key,
)
from gallery.store.records import Consent, Person, Terms
from gallery.store.tombstones import Tombstone, Tombstones

_PEOPLE = """
SELECT terms, pending, id, name, enrolled_at, last_seen,
    (SELECT count(*) FROM shots WHERE person_id = people.id AND pending = 0 AND learnt = 0),
    (SELECT count(*) FROM shots WHERE person_id = people.id AND pending = 1),
    (SELECT count(*) FROM credentials WHERE person_id = people.id AND kind = 'pin'),
    (SELECT count(*) FROM credentials WHERE person_id = people.id AND kind = 'card'),
    (SELECT count(*) FROM shots WHERE person_id = people.id AND pending = 0 AND learnt = 1),
    member_id, suspension_reason, listed
FROM people
"""
_decode_terms = msgspec.json.Decoder(Terms).decode


class PeopleTables:
    database: Database

    def people(self) -> list[Person]:
        """Everyone, pending or not, in order of name."""
        return sorted(self._select(""), key=lambda person: name_key(person.name))

    def names(self) -> dict[str, str]:
        """Everyone's name, by ID."""
        return dict(self.database.run("SELECT id, name FROM people"))

    def person(self, person_id: str) -> Person | None:
        return next(iter(self._select("WHERE id = ?", person_id)), None)

    def find(self, name: str) -> Person | None:
        """The person of that name, whatever its capitals, spacing or Unicode form."""
        name = clean_name(name)
        bucket = self._select("WHERE name_bucket = ?", name_bucket(name))
        return next((each for each in bucket if name_key(each.name) == name_key(name)), None)

    def find_member(self, member_id: str) -> Person | None:
        member_id = clean_member_id(member_id)
        bucket = self._select("WHERE member_bucket = ?", member_bucket(member_id))
        key = member_key(member_id)
        return next((each for each in bucket if member_key(each.member_id or "") == key), None)

    def versions(self) -> dict[str, int]:
        """By ID, a number that differs after any change but an entry or a learnt shot."""
        return dict(self.database.run("SELECT person_id, version FROM versions"))

    def erased_ids(self) -> set[str]:
        return {row[0] for row in self.database.run("SELECT person_id FROM erased")}

    def faces_erased(self) -> set[str]:
        """The people whose face was erased, and has not been enrolled again."""
        sql = "SELECT id FROM people WHERE face_erased AND id NOT IN (SELECT person_id FROM shots)"
        return {row[0] for row in self.database.run(sql)}

    def tombstones(self) -> Tombstones:
        """Everyone who was ever erased by hand, even if they have been enrolled again since."""
        rows = self.database.run("SELECT tombstone FROM erased WHERE tombstone IS NOT NULL")
        return Tombstones(msgspec.json.decode(row[0], type=Tombstone) for row in rows)

    def require(self, name: str) -> Person:
        """Like `find`, but an unknown name is an error that suggests close ones."""
        if person := self.find(name):
            return person
        name = clean_name(name)
        names = {name_key(each): each for each in self.names().values()}
        close = [key for key in names if name_key(name) in key.split()][:3]
        close = close or difflib.get_close_matches(name_key(name), names, cutoff=0.7)
        hint = " or ".join(repr(names[key]) for key in close)
        advice = f"Did you mean {hint}?" if close else "`kiosk list` shows who is."
        raise NoSuchPerson(f"Nobody called {name!r} is enrolled. {advice}")

    def consents(self, person_id: str) -> list[Consent]:
        """Oldest first."""
        sql = "SELECT text, operator, time FROM consents WHERE person_id = ? ORDER BY rowid"
        return [Consent(*row) for row in self.database.run(sql, person_id)]

    def calendar(self) -> Calendar:
        stored = self.database.value("SELECT calendar FROM site")
        try:
            return msgspec.json.decode(stored, type=Calendar)
        except msgspec.DecodeError as error:
            raise self.database.damaged(error) from error

    def _existing(self, person_id: str) -> Person:
        if person := self.person(person_id):
            return person
        raise NoSuchPerson("That person has just been erased.")

    def _select(self, where: str, *values: object) -> list[Person]:
        rows = self.database.run(_PEOPLE + where, *values)
        try:
            return [
                Person(_decode_terms(terms), bool(pending), *rest) for terms, pending, *rest in rows
            ]
        except msgspec.DecodeError as error:
            raise self.database.damaged(error) from error
