"""The half of the store that answers who is enrolled."""

import difflib
from functools import cache, partial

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
from gallery.store.schema import GalleryFile
from gallery.store.seals import sound

_PEOPLE = f"""
SELECT terms, pending, id, name, enrolled_at, last_seen,
    (SELECT count(*) FROM shots WHERE person_id = people.id AND pending = 0 AND learnt = 0),
    (SELECT count(*) FROM shots WHERE person_id = people.id AND pending = 1),
    (SELECT count(*) FROM credentials WHERE person_id = people.id AND kind = 'pin'),
    (SELECT count(*) FROM credentials WHERE person_id = people.id AND kind = 'card'),
    (SELECT count(*) FROM shots WHERE person_id = people.id AND pending = 0 AND learnt = 1),
    member_id, suspension_reason, listed,
    (SELECT count(*) FROM seals WHERE person_id = people.id AND part IN ('shots', 'credentials')),
    {sound("people")}
FROM people
"""


class PeopleTables:
    database: GalleryFile

    def people(self) -> list[Person]:
        """Everyone, pending or not, in order of name."""
        with self.database.unchanging():
            people = self._select("")
            self._check_count(len(people))
        return sorted(people, key=lambda person: name_key(person.name))

    def names(self) -> dict[str, str]:
        """Everyone's name, by ID."""
        with self.database.unchanging():
            names = dict(self.database.run(f"SELECT id, name FROM people WHERE {sound('people')}"))
            self._check_count(len(names))
        return names

    def person(self, person_id: str) -> Person | None:
        with self.database.unchanging():
            found = self._select("WHERE id = ?", person_id)
            sql = "SELECT ensure(count(*) = ?) FROM versions WHERE person_id = ?"
            self.database.run(sql, len(found), person_id)
        return found[0] if found else None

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
        return dict(self.database.rows(tuple[str, int], "SELECT person_id, version FROM versions"))

    def faces_erased(self) -> set[str]:
        """The people whose face was erased, and has not been enrolled again."""
        sql = (
            f"SELECT id, {sound('people')} FROM people"
            " WHERE face_erased AND id NOT IN (SELECT person_id FROM shots)"
        )
        return {row[0] for row in self.database.run(sql)}

    def require(self, name: str) -> Person:
        """Like `find`, but an unknown name is an error that suggests close ones."""
        if person := self.find(name):
            return person
        name = clean_name(name)
        names = {name_key(each): each for each in self.names().values()}
        if name_key(name) in names and not self.find(name):
            raise self.database.damaged("its index lacks a name")
        close = [key for key in names if name_key(name) in key.split()][:3]
        close = close or difflib.get_close_matches(name_key(name), names, cutoff=0.7)
        hint = " or ".join(repr(names[key]) for key in close)
        advice = f"Did you mean {hint}?" if close else "`kiosk list` shows who is."
        raise NoSuchPerson(f"Nobody called {name!r} is enrolled. {advice}")

    def consents(self, person_id: str) -> list[Consent]:
        """Oldest first."""
        sql = (
            f"SELECT text, operator, time FROM consents WHERE {sound('consents')} AND person_id = ?"
        )
        with self.database.unchanging():
            rows = self.database.run(f"{sql} ORDER BY rowid", person_id)
            self._check_sealed(len(rows), "consents", person_id)
        return [Consent(*row) for row in rows]

    def calendar(self) -> Calendar:
        return self.database.decode(Calendar, self.database.of_site("calendar"))

    def _existing(self, person_id: str) -> Person:
        if person := self.person(person_id):
            return person
        raise NoSuchPerson("That person has just been erased.")

    def _select(self, where: str, *values: object) -> list[Person]:
        people, decode = [], cache(partial(self.database.decode, Terms))
        for terms, pending, *rest, sealed, _ in self.database.run(_PEOPLE + where, *values):
            people.append(each := Person(decode(terms), bool(pending), *rest))
            shots = each.shots + each.pending_shots + each.learnt_shots
            if sealed != shots + each.pins + each.cards:
                raise self.database.damaged("its index lacks a shot, PIN or card")
        return people

    def _check_count(self, count: int) -> None:
        self.database.run("SELECT ensure(count(*) = ?) FROM versions", count)

    def _check_sealed(self, count: int, part: str, person_id: str) -> None:
        sql = "SELECT ensure(count(*) = ?) FROM seals WHERE person_id = ? AND part = ?"
        self.database.run(sql, count, person_id, part)
