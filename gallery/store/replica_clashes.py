"""What two doors did apart that one door would have refused. Only the main door settles it."""

from collections.abc import Iterable
from itertools import count
from typing import Literal, NamedTuple

from msgspec.structs import replace

from gallery.store.names import MAX_NAME_LENGTH, member_key, name_key
from gallery.store.store import Store

Cause = Literal["changed_twice", "enrolled_twice", "number_shared", "not_in_backup"]

_REASONS = {
    "changed_twice": "changed differently at two doors",
    "enrolled_twice": "enrolled at two doors",
    "not_in_backup": "not in the backup that was restored",
}


class Conflict(NamedTuple):
    cause: Cause
    person_id: str | None  # None for a group's hours


def suspend(store: Store, person_id: str, cause: Cause) -> Conflict:
    person = store.person(person_id)
    if person and (person.terms.suspended != "suspended" or person.terms.suspended_by_list):
        store.set_terms(
            person_id, replace(person.terms, suspended="suspended", suspended_by_list=False)
        )
        sql = "UPDATE people SET suspension_reason = ? WHERE id = ?"
        store.database.run(sql, _REASONS[cause], person_id)
    return Conflict(cause, person_id)


def settle_clashes(store: Store, arrived: Iterable[str]) -> list[Conflict]:
    """Where somebody who has just arrived shares what must be one person's alone."""
    conflicts = []
    for person_id in arrived:
        same_name = _shares(store, person_id, "name", "name_bucket")
        same_id = _shares(store, person_id, "member_id", "member_bucket")
        if (same_name or same_id) and (person := store.person(person_id)):
            names = (f"{person.name[: MAX_NAME_LENGTH - 10]} ({number})" for number in count(2))
            name = (
                next(each for each in names if not store.find(each)) if same_name else person.name
            )
            store.update(
                [replace(person, name=name, member_id=None if same_id else person.member_id)]
            )
            conflicts.append(suspend(store, person_id, "enrolled_twice"))
        for digest, other_id in store.database.run(
            "SELECT a.digest, b.person_id FROM credentials a JOIN credentials b"
            " ON a.digest_bucket = b.digest_bucket AND a.digest = b.digest"
            " WHERE a.person_id = ?1 AND b.person_id != ?1",
            person_id,
        ):
            store.credentials.revoke_one(digest)
            conflicts += [Conflict("number_shared", each) for each in (person_id, other_id)]
    return conflicts


def _shares(store: Store, person_id: str, column: str, bucket: str) -> bool:
    key = name_key if column == "name" else member_key
    pairs = store.database.run(
        f"SELECT a.{column}, b.{column} FROM people a JOIN people b USING ({bucket})"
        " WHERE a.id = ?1 AND b.id != ?1",
        person_id,
    )
    return any(key(own) == key(other) for own, other in pairs)
