"""The gallery as one of several copies: what has changed in it, and merging in another's changes.

Its tables exist only at a door that has been paired. Every change, made here or merged, takes the
next number, so another door need only say how far it has got. docs/link-protocol.md has the rest.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from enum import IntEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct

from gallery.errors import NoSuchPerson, ShotDamaged
from gallery.store import replica_rows as rows
from gallery.store.activity import TODAY
from gallery.store.changes import new_id
from gallery.store.replica_clashes import Conflict, settle_clashes, suspend
from gallery.store.replica_fields import Fields, Values, edited, encode, merged, of_sort, values_of
from gallery.store.schema import SPACER
from gallery.store.store import Store
from gallery.store.tombstones import Tombstone

CALENDAR = "calendar"
# Small steps, since the door cannot read while one is being committed.
STEP_ITEMS = 100
STEP_BYTES = 400_000

_TABLES = (
    "link_site (epoch TEXT NOT NULL, inode INTEGER NOT NULL, newest INTEGER NOT NULL)",
    """link_items (
        id TEXT PRIMARY KEY,
        person_id TEXT REFERENCES people ON DELETE CASCADE,
        lane INTEGER NOT NULL,
        number INTEGER NOT NULL,
        origin TEXT, -- the epoch of a door that has it already
        fingerprint INTEGER NOT NULL,
        local INTEGER, -- a person's version, or a shot's row
        stops INTEGER NOT NULL
    )""",
    """link_fields (
        id TEXT PRIMARY KEY REFERENCES link_items ON DELETE CASCADE,
        spacer BLOB NOT NULL,
        fields BLOB NOT NULL
    )""",
    "link_places (door TEXT PRIMARY KEY, epoch TEXT, records INTEGER, shots INTEGER)",
)
_INDEXES = (
    "link_items_in_order ON link_items (lane, number)",
    "link_items_by_person ON link_items (person_id, lane)",
)
_decode_fields = msgspec.msgpack.Decoder(Fields).decode
_encode_fields = msgspec.msgpack.Encoder(order="sorted").encode


class Lane(IntEnum):
    """Apart, so that no suspension waits behind pictures."""

    RECORDS = 0
    SHOTS = 1


class Record(Struct, tag=0, array_like=True):
    """A person, or the calendar."""

    id: str
    fields: Fields


class Erasure(Struct, tag=1, array_like=True):
    id: str
    tombstone: Tombstone | None = None


class Shot(Struct, tag=2, array_like=True):
    id: str
    person_id: str
    landmarks: bytes
    jpeg: bytes
    # Sent along, since the door would otherwise stop to make it.
    template_key: str = ""
    template: bytes = b""


Item = Record | Erasure | Shot


class Batch(Struct, array_like=True):
    """The changes numbered after `start` and up to `end`."""

    start: int
    end: int
    items: list[Item]
    last: bool  # nothing more is waiting


class Place(NamedTuple):
    """How far one door has got through another's changes. Numbers hold within an epoch."""

    epoch: str = ""
    records: int = 0
    shots: int = 0


class Replica:
    """`main_id` is given at the main door only. Use from one thread."""

    def __init__(self, store: Store, main_id: str | None) -> None:
        self.store = store
        self.epoch = ""
        self.newest = 0
        self._main_id = main_id
        self._run, self._value = store.database.run, store.database.value
        self._looked_at: tuple[int, int] | None = None
        self._fingerprint = (-1, 0)
        self._credentials_added: set[str] = set()

    def refresh(self) -> bool:
        """Number some of the changes made here, and say whether that was all. Cheap if none."""
        state = self.store.revision(), self.store.path.stat().st_ino
        if state == self._looked_at:
            return True
        if not self._looked_at or state[1] != self._looked_at[1]:
            self._open(inode=state[1])
        self._looked_at, self._fingerprint = (0, state[1]), (-1, 0)
        erased, changed = self._unnumbered()
        calendar = rows.calendar_values(self.store.calendar())
        if erased or changed or calendar != values_of(self._fields(CALENDAR)):
            with self.store.database.transaction():
                for person_id in erased:
                    self._number(person_id, None, Lane.RECORDS, person_id.encode(), stops=True)
                for record_id in (CALENDAR, *changed):
                    self._current(record_id)
        self.epoch, self.newest = self._run("SELECT epoch, newest FROM link_site")[0]
        done = max(len(erased), len(changed)) < STEP_ITEMS
        if done:
            self._looked_at = state
        return done

    def start_again(self) -> None:
        """Begin an epoch, in which everything is exchanged afresh."""
        with self.store.database.transaction():
            self._run("UPDATE link_site SET epoch = ?", new_id())
            self._run("UPDATE link_items SET origin = NULL WHERE origin IS NOT NULL")
            self._run("DELETE FROM link_places")
        self._looked_at = None

    def fingerprint(self) -> int:
        """Equal at doors that hold the same records."""
        if self._fingerprint[0] != self.newest:
            total = self._value("SELECT ifnull(sum(fingerprint), 0) FROM link_items WHERE lane = 0")
            self._fingerprint = self.newest, total
        return self._fingerprint[1]

    def place_in(self, door: str) -> Place:
        found = self._run("SELECT epoch, records, shots FROM link_places WHERE door = ?", door)
        return Place(*found[0]) if found else Place()

    def owed(self, place: Place, epoch: str) -> int:
        """How many changes a door lacks that has got to `place`, and is in `epoch`."""
        sql = "SELECT count(*) FROM link_items WHERE lane = ? AND number > ? AND origin IS NOT ?"
        return sum(self._value(sql, lane, place[1 + lane], epoch) for lane in Lane)

    def batch(self, lane: Lane, start: int, epoch: str) -> Batch:
        found = self._run(
            "SELECT number, id, person_id, local FROM link_items"
            " WHERE lane = ? AND number > ? AND number <= ? AND origin IS NOT ?"
            " ORDER BY number LIMIT ?",
            *(lane, start, self.newest, epoch, STEP_ITEMS),
        )
        items, size = [], 0
        for number, item_id, person_id, row in found:
            item = self._shot(item_id, person_id, row) if lane else self._record(item_id)
            if item:
                items.append(item)
                size += len(encode(item))
            if size > STEP_BYTES or (len(found) == STEP_ITEMS and number == found[-1][0]):
                return Batch(start, number, items, last=False)
        return Batch(start, self.newest, items, last=True)

    def stops(self, start: int, epoch: str, most: int) -> list[Item]:
        """The newest changes after `start` that shut somebody out, with no name, face or secret."""
        found = self._run(
            "SELECT id FROM link_items WHERE lane = 0 AND number > ? AND stops AND origin IS NOT ?"
            " ORDER BY number DESC LIMIT ?",
            *(start, epoch, most),
        )
        items = filter(None, (self._record(item_id) for (item_id,) in found))
        return [Record(i.id, _stops(i.fields)) if isinstance(i, Record) else i for i in items]

    def take(self, door: str, place: Place, items: Sequence[Item]) -> list[Conflict]:
        """Merge a door's changes, which bring this one to `place` in them. All or nothing."""
        with self.store.transaction():
            conflicts = self._merge(items, place.epoch)
            self._run("INSERT OR REPLACE INTO link_places VALUES (?, ?, ?, ?)", door, *place)
        return conflicts

    def take_stops(self, items: Sequence[Item]) -> list[Conflict]:
        """Safe however old they are: they can only shut out people who are here. Repeats write
        nothing, since each write makes the door wait."""
        news, conflicts = list(filter(self._would_stop, items)), []
        for start in range(0, len(news), STEP_ITEMS):
            with self.store.transaction():
                conflicts += self._merge(news[start : start + STEP_ITEMS], None)
        return conflicts

    def heard_every_door(self) -> None:
        """Absence is counted up to the last day on which the main door knew of every entry."""
        if self._value("SELECT heard_day != days_open FROM site"):
            self._run("UPDATE site SET heard_day = days_open WHERE heard_day IS NOT NULL")

    def note_entries(self, entries: Mapping[str, date | None]) -> None:
        """At other doors, by person. They may be older than what is known already."""
        news = {
            person.id: day
            for person_id, day in entries.items()
            if (person := self.store.person(person_id))
            and not (day and person.last_seen and day.isoformat() <= person.last_seen)
        }
        if news:
            with self.store.database.transaction():
                for person_id, day in news.items():
                    self.store.activity.note(person_id, day)

    def _open(self, inode: int) -> None:
        with self.store.database.transaction():
            for table in _TABLES:
                self._run(f"CREATE TABLE IF NOT EXISTS {table}")
            for index in _INDEXES:
                self._run(f"CREATE INDEX IF NOT EXISTS {index}")
            known = self._value("SELECT inode FROM link_site")
            if known is None:
                self._run("INSERT INTO link_site VALUES (?, ?, 0)", new_id(), inode)
            elif known != inode:
                self._after_restore(inode)
            # Only the main door hears of every entry, so no other may find anybody inactive.
            day = "iif(heard_day >= 0, heard_day, days_open)" if self._main_id else "-1"
            self._run(f"UPDATE site SET heard_day = {day} WHERE heard_day IS NOT {day}")

    def _after_restore(self, inode: int) -> None:
        self._run("UPDATE link_site SET inode = ?", inode)
        self.start_again()
        # A door that was off may know of a resumption, but not of the suspension after it.
        for person in self.store.people():
            if person.terms.suspended:
                self._current(person.id, insist_on="suspension")

    def _unnumbered(self) -> tuple[list[str], list[str]]:
        erased = self._run(
            "SELECT person_id FROM erased WHERE person_id NOT IN (SELECT id FROM link_items)"
            f" LIMIT {STEP_ITEMS}"
        )
        changed = self._run(
            "SELECT v.person_id FROM versions v LEFT JOIN link_items i ON i.id = v.person_id"
            " WHERE i.local IS NOT v.version ORDER BY (SELECT json_extract(terms, '$.suspended')"
            f" IS NULL FROM people WHERE id = v.person_id) LIMIT {STEP_ITEMS}"
        )
        return [row[0] for row in erased], [row[0] for row in changed]

    def _current(self, record_id: str, insist_on: str = "") -> Fields:
        """A record with whatever has been changed here. Empty for somebody who is not here."""
        fields = self._fields(record_id)
        values: Values
        if record_id == CALENDAR:
            values = rows.calendar_values(self.store.calendar())
        elif (version := self._version(record_id)) is None:
            return {}
        elif insist_on or version != self._value(
            "SELECT local FROM link_items WHERE id = ?", record_id
        ):
            values = self._read_person(record_id, values_of(fields))
            self._mark_read(record_id)
        else:
            return fields
        current = edited(fields, values, insist_on)
        if current != fields:
            self._save(record_id, current)
        return current

    def _read_person(self, person_id: str, old: Values) -> Values:
        held = self._held(person_id)
        values, here = rows.read_face(self.store, person_id, old, held)
        self._forget(held.keys() - here.keys())
        for key in sorted(here.keys() - held.keys(), key=here.__getitem__):
            self._number(key, person_id, Lane.SHOTS, key.encode(), local=here[key])
        if main := (encode(self._main_id) if self._main_id else old.get("main")):
            values["main"] = main
        return values | rows.read_person(self.store, person_id)

    def _would_stop(self, item: Item) -> bool:
        if self._version(item.id) is None:
            return False
        ours = self._fields(item.id)
        return not isinstance(item, Record) or merged(ours, item.fields)[0] != ours

    def _merge(self, items: Iterable[Item], origin: str | None) -> list[Conflict]:
        conflicts, arrived, self._credentials_added = [], [], set()
        for item in items:
            match item:
                case Erasure():
                    self._erase(item, origin)
                case Shot():
                    self._add_shot(item, origin)
                case Record() if not self._erasure(item.id):
                    conflicts += self._merge_record(item, origin)
                    arrived.append(item.id)
        if self._main_id:
            conflicts += settle_clashes(self.store, arrived)
        if self._credentials_added:
            # After a restore, only the ledger knows of one that was given and revoked since.
            for key in self._credentials_added & self.store.credentials.revoked_ids():
                self.store.credentials.revoke_id(key)
        return conflicts

    def _merge_record(self, record: Record, origin: str | None) -> list[Conflict]:
        ours = self._current(record.id)
        fields, clashes = merged(ours, record.fields)
        if fields == ours:
            return [Conflict("changed_twice", record.id)] * ("suspension" in clashes)
        old, new = values_of(ours), values_of(fields)
        if record.id == CALENDAR:
            self.store.set_calendar(rows.calendar_from(new))
            self._save(CALENDAR, fields, origin if fields == record.fields else None)
            return [Conflict("changed_twice", None)] * bool(clashes)
        rows.write_person(self.store, record.id, old, new)
        self._credentials_added |= of_sort(new, "credential").keys() - of_sort(old, "credential")
        self._write_face(record.id, old, new)
        self._save(record.id, fields, origin if fields == record.fields else None)
        if self._main_id and not ours:
            self._current(record.id, insist_on="main")
            # A restore took them from this door, and with them whatever was decided since.
            if new.get("main") == encode(self._main_id) and "suspension" not in new:
                return [suspend(self.store, record.id, "not_in_backup")]
        if "terms" in clashes:
            return [suspend(self.store, record.id, "changed_twice")]
        return [Conflict("changed_twice", record.id)] * bool(clashes)

    def _write_face(self, person_id: str, old: Values, new: Values) -> None:
        held, was, wanted = self._held(person_id), rows.wanted_shots(old), rows.wanted_shots(new)
        if rows.face_erasures(new) > rows.face_erasures(old):
            self.store.erase_face(person_id)
            wanted = {}
        for key, row in held.items():
            if key not in wanted:
                self._run("DELETE FROM shots WHERE id = ?", row)
                if was.get(key):  # what was learnt from it goes with it
                    self._run("DELETE FROM shots WHERE person_id = ? AND learnt", person_id)
            elif wanted[key] != was.get(key):
                self._run("UPDATE shots SET pending = ? WHERE id = ?", not wanted[key], row)
        self._forget(held.keys() - wanted.keys())

    def _add_shot(self, shot: Shot, origin: str | None) -> None:
        wanted = rows.wanted_shots(values_of(self._current(shot.person_id)))
        if shot.id not in wanted or shot.id in self._held(shot.person_id):
            return
        self._run(
            "INSERT INTO shots (person_id, pending, added_day, spacer, landmarks, jpeg)"
            f" VALUES (?, ?, {TODAY}, {SPACER}, ?, ?)",
            *(shot.person_id, not wanted[shot.id], shot.landmarks, shot.jpeg),
        )
        row = self._value("SELECT last_insert_rowid()")
        if shot.template_key and shot.template:
            self.store.cache_templates(shot.template_key, [(row, shot.template)])
        self.store.activity.note(shot.person_id)
        self._number(shot.id, shot.person_id, Lane.SHOTS, shot.id.encode(), origin, local=row)
        self._mark_read(shot.person_id)

    def _erase(self, erasure: Erasure, origin: str | None) -> None:
        here = self._erasure(erasure.id)
        if here is None or (erasure.tombstone and not here.tombstone):
            self.store.erase(erasure.id, tombstone=erasure.tombstone)
        if here is None:
            self._number(erasure.id, None, Lane.RECORDS, erasure.id.encode(), origin, stops=True)

    def _erasure(self, person_id: str) -> Erasure | None:
        found = self._run("SELECT tombstone FROM erased WHERE person_id = ?", person_id)
        stone = (
            self.store.database.decode(Tombstone, found[0][0]) if found and found[0][0] else None
        )
        return Erasure(person_id, stone) if found else None

    def _record(self, record_id: str) -> Item | None:
        fields = self._fields(record_id)
        return Record(record_id, fields) if fields else self._erasure(record_id)

    def _shot(self, key: str, person_id: str, row: int) -> Item | None:
        try:
            shot = self.store.packed_shot(row)
        except (NoSuchPerson, ShotDamaged):
            return None
        cached = self._run("SELECT key, template FROM templates WHERE shot_id = ?", row)
        return Shot(key, person_id, shot.landmarks, shot.jpeg, *(cached[0] if cached else ()))

    def _save(self, record_id: str, fields: Fields, origin: str | None = None) -> None:
        packed = _encode_fields(fields)
        person_id = None if record_id == CALENDAR else record_id
        version, stops = self._version(record_id), bool(_stops(fields))
        self._number(record_id, person_id, Lane.RECORDS, packed, origin, version, stops)
        self._run(f"INSERT INTO link_fields VALUES (?, {SPACER}, ?)", record_id, packed)

    def _number(
        self,
        item_id: str,
        person_id: str | None,
        lane: Lane,
        content: bytes,
        origin: str | None = None,
        local: int | None = None,
        stops: bool = False,
    ) -> None:
        fingerprint = _fingerprint(content)
        self._forget([item_id])
        self._run("UPDATE link_site SET newest = newest + 1")
        self._run(
            "INSERT INTO link_items SELECT ?, ?, ?, newest, ?, ?, ?, ? FROM link_site",
            *(item_id, person_id, lane, origin, fingerprint, local, stops),
        )

    def _forget(self, item_ids: Iterable[str]) -> None:
        for item_id in item_ids:
            self._run("DELETE FROM link_items WHERE id = ?", item_id)

    def _mark_read(self, person_id: str) -> None:
        sql = "UPDATE link_items SET local = ? WHERE id = ?"
        self._run(sql, self._version(person_id), person_id)

    def _fields(self, record_id: str) -> Fields:
        sql = "SELECT fields, fingerprint FROM link_fields JOIN link_items USING (id) WHERE id = ?"
        found = self._run(sql, record_id)
        if not found:
            return {}
        packed, fingerprint = found[0]
        if not isinstance(packed, bytes) or _fingerprint(packed) != fingerprint:
            raise self.store.database.damaged("a record that is shared with other doors")
        return _decode_fields(packed)

    def _held(self, person_id: str) -> dict[str, int]:
        sql = "SELECT id, local FROM link_items WHERE person_id = ? AND lane = 1"
        return dict(self._run(sql, person_id))

    def _version(self, person_id: str) -> int | None:
        version: int | None = self._value(
            "SELECT version FROM versions WHERE person_id = ?", person_id
        )
        return version


def erasures(store: Store) -> dict[str, Tombstone | None]:
    """Every erased ID, with its tombstone if it was erased by hand."""
    rows = store.database.run("SELECT person_id, tombstone FROM erased")
    return {each: stone and store.database.decode(Tombstone, stone) for each, stone in rows}


def _fingerprint(content: bytes) -> int:
    """Short enough to be summed."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=5).digest())


def _stops(fields: Fields) -> Fields:
    return {
        name: field
        for name, field in fields.items()
        if (name in ("suspension", "face") if field.value else name.startswith("credential:"))
    }
