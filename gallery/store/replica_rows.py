"""Turns a person's rows, or the calendar, into the values that doors exchange, and back."""

import hashlib
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.msgpack import decode

from gallery.store.activity import TODAY
from gallery.store.calendar import Calendar, Holiday, Hours
from gallery.store.names import member_bucket, name_bucket
from gallery.store.records import Terms
from gallery.store.replica_fields import Values, encode, of_sort
from gallery.store.schema import SPACER
from gallery.store.seals import known, sound
from gallery.store.store import Store

_PLAIN = ("name", "member_id", "listed", "enrolled_at")
_CREDENTIAL = "kind, added_at, digest, salt, format"
_CONSENT = "time, operator, text"


def calendar_values(calendar: Calendar) -> dict[str, bytes]:
    values = {f"group:{name}": encode(hours) for name, hours in calendar.groups.items()}
    holidays = map(encode, calendar.holidays)
    return values | {f"holiday:{_key(holiday)}": holiday for holiday in holidays}


def calendar_from(values: Values) -> Calendar:
    groups, holidays = of_sort(values, "group"), of_sort(values, "holiday").values()
    return Calendar(
        groups={name: decode(groups[name], type=list[Hours]) for name in sorted(groups)},
        holidays=sorted(decode(holiday, type=Holiday) for holiday in holidays),
    )


def read_person(store: Store, person_id: str) -> dict[str, bytes]:
    """Everything but their face."""
    run, person = store.database.run, store.person(person_id)
    if person is None:
        raise store.database.damaged("a person's row is missing")
    terms, reason = msgspec.to_builtins(person.terms), person.suspension_reason
    values: dict[str, object] = {name: getattr(person, name) for name in _PLAIN}
    values["approved"] = not person.pending or None
    by_hand = not terms.pop("suspended_by_list", False)
    if suspended := terms.pop("suspended", None):
        values |= {"suspension": (by_hand, suspended), "reason": reason}
    values |= {f"terms:{name}": value for name, value in terms.items()}
    # Checked, since damage that was taken for a change would spread to every door.
    sql = (
        f"SELECT id, {_CREDENTIAL} FROM credentials WHERE person_id = ? AND {sound('credentials')}"
    )
    values |= {f"credential:{key}": row for key, *row in run(sql, person_id)}
    for consent in store.consents(person_id):
        row = consent.time, consent.operator, consent.text
        values[f"consent:{_key(encode(row))}"] = row
    return {name: encode(value) for name, value in values.items() if value is not None}


def write_person(store: Store, person_id: str, old: Values, new: Values) -> None:
    """Everything but their face. With no `old` values, the person is new here."""
    run = store.database.run
    name, member_id, listed, enrolled_at = (_value(new, each) for each in _PLAIN)
    terms, reason = _terms(new)
    row = (
        *(name, name_bucket(name), member_id, member_id and member_bucket(member_id), listed),
        *(enrolled_at, reason, "approved" not in new, person_id),
    )
    columns = "name, name_bucket, member_id, member_bucket, listed, enrolled_at"
    columns += ", suspension_reason, pending"
    if old:
        run(f"UPDATE people SET ({columns}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?", *row)
        if terms != _terms(old)[0]:
            store.set_terms(person_id, terms)
        if "suspension" in old and "suspension" not in new:
            store.activity.note(person_id)
    else:
        run(
            f"INSERT INTO people ({columns}, id, terms, active_day, spacer)"
            f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {TODAY}, {SPACER})",
            *(*row, msgspec.json.encode(terms).decode()),
        )
    for key in _added(new, old, "credential"):
        store.credentials.revoke_id(key)
    for key, credential in _added(old, new, "credential").items():
        run(
            f"INSERT INTO credentials (id, person_id, digest_bucket, spacer, {_CREDENTIAL})"
            f" VALUES (?, ?, ?, {SPACER}, ?, ?, ?, ?, ?)",
            *(key, person_id, credential[2][0], *credential),
        )
    for consent in sorted(_added(old, new, "consent").values()):
        run(
            f"INSERT INTO consents (person_id, spacer, {_CONSENT}) VALUES (?, {SPACER}, ?, ?, ?)",
            *(person_id, *consent),
        )


def read_face(
    store: Store, person_id: str, old: Values, held: Mapping[str, int]
) -> tuple[dict[str, bytes], dict[str, int]]:
    """The values that list a person's shots, and the row of each shot that is here, by key.

    `held` gives the rows as they last were. A listed shot that was never held is still on its way.
    The value `face` counts erasures of the face, and each shot bears the count at its making, so
    an erasure also reaches shots that its door has not heard of.
    """
    run, keys = store.database.run, {row: key for key, row in held.items()}
    sql = f"SELECT id, pending FROM shots WHERE person_id = ? AND NOT learnt AND {known('shots')}"
    rows = run(sql, person_id)
    erasures = face_erasures(old)
    if not rows and (held or not erasures):
        erasures += bool(
            store.database.value("SELECT face_erased FROM people WHERE id = ?", person_id)
        )
    values = {
        f"shot:{key}": value for key, value in of_sort(old, "shot").items() if key not in held
    }
    if erasures:
        values["face"] = encode(erasures)
    here = {}
    for row, pending in rows:
        # Not random, so that two copies of one gallery agree on it.
        key = keys.get(row) or _key(
            encode(
                (
                    person_id,
                    row,
                    store.database.value("SELECT landmarks FROM shots WHERE id = ?", row),
                )
            )
        )
        values[f"shot:{key}"], here[key] = encode((erasures, not pending)), row
    return values, here


def face_erasures(values: Values) -> int:
    return int(_value(values, "face") or 0)


def wanted_shots(values: Values) -> dict[str, bool]:
    """Whether each of a person's shots is approved, by key."""
    shots = {key: decode(value) for key, value in of_sort(values, "shot").items()}
    erasures = face_erasures(values)
    return {
        key: approved for key, (made_after, approved) in shots.items() if made_after >= erasures
    }


def _terms(values: Values) -> tuple[Terms, str | None]:
    terms = {name: decode(value) for name, value in of_sort(values, "terms").items()}
    by_hand, suspended = _value(values, "suspension") or (True, None)
    terms |= {"suspended": suspended, "suspended_by_list": not by_hand}
    return msgspec.convert(terms, Terms), suspended and _value(values, "reason")


def _added(old: Values, new: Values, sort: str) -> dict[str, Any]:
    had = of_sort(old, sort)
    return {key: decode(value) for key, value in of_sort(new, sort).items() if key not in had}


def _value(values: Values, name: str) -> Any:
    return decode(values[name]) if name in values else None


def _key(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=10).hexdigest()
