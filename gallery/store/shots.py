"""The half of the store that holds shots and their cached templates."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter

from gallery.database import Database
from gallery.errors import GalleryUnwritable, NoSuchPerson
from gallery.store.activity import TODAY
from gallery.store.records import PackedShot
from gallery.store.schema import SPACER

# Reading in batches keeps memory flat and lets writers in between.
_BATCH = 256


class ShotTables:
    database: Database

    def shot_ids(self) -> dict[str, tuple[int, ...]]:
        """The approved shots of everyone who has any. A shot's ID is never used again."""
        sql = "SELECT person_id, id FROM shots WHERE NOT pending ORDER BY person_id, pending, id"
        by_person = groupby(self.database.run(sql), itemgetter(0))
        return {person_id: tuple(row[1] for row in rows) for person_id, rows in by_person}

    def shots_of(self, person_id: str, *, pending: bool = False) -> list[int]:
        """The IDs of a person's approved shots, or of those that await approval, oldest first."""
        sql = "SELECT id FROM shots WHERE person_id = ? AND pending = ? ORDER BY id"
        return [row[0] for row in self.database.run(sql, person_id, pending)]

    def packed_shot(self, shot_id: int) -> PackedShot:
        rows = self.database.run("SELECT jpeg, landmarks FROM shots WHERE id = ?", shot_id)
        if not rows:
            raise NoSuchPerson("That shot has just been erased.")
        return PackedShot(*rows[0])

    def cached_templates(
        self, key: str, shot_ids: Iterable[int] | None = None
    ) -> Iterator[tuple[int, bytes]]:
        """The templates cached under `key`, for these shots or for all approved ones."""
        if shot_ids is None:
            shot_ids = (shot_id for ids in self.shot_ids().values() for shot_id in ids)
        wanted = sorted(shot_ids)
        for start in range(0, len(wanted), _BATCH):
            yield from self.database.run(
                "SELECT shot_id, template FROM templates"
                " WHERE shot_id IN (SELECT value FROM json_each(?)) AND key = ?",
                json.dumps(wanted[start : start + _BATCH]),
                key,
            )

    def cache_templates(self, key: str, rows: Iterable[tuple[int, bytes]]) -> None:
        """Keep templates in place of any under another key. A full disk only costs a rebuild."""
        rows = list(rows)
        with suppress(GalleryUnwritable):
            for start in range(0, len(rows), _BATCH):
                with self.database.transaction():
                    for shot_id, template in rows[start : start + _BATCH]:
                        self._cache(shot_id, key, template)

    def _cache(self, shot_id: int, key: str, template: bytes) -> None:
        # Selecting from shots skips one that was erased while its template was being made.
        self.database.run(
            f"INSERT OR REPLACE INTO templates SELECT id, ?, {SPACER}, ? FROM shots WHERE id = ?",
            *(key, template, shot_id),
        )

    def _insert_shots(
        self,
        person_id: str,
        shots: Sequence[PackedShot],
        templates: Sequence[bytes],
        key: str,
        pending: bool,
    ) -> None:
        if templates and (len(templates) != len(shots) or not key):
            raise ValueError("templates need a key, and one shot each")
        for index, shot in enumerate(shots):
            self.database.run(
                f"INSERT INTO shots VALUES (NULL, ?, ?, {TODAY}, {SPACER}, ?, ?)",
                *(person_id, pending, shot.landmarks, shot.jpeg),
            )
            if templates:
                shot_id = self.database.value("SELECT last_insert_rowid()")
                self._cache(shot_id, key, templates[index])

    def _skip_shot_ids(self) -> None:
        """Keep clear of the IDs that other copies of this gallery may have given out."""
        self.database.run("UPDATE sqlite_sequence SET seq = seq + 1 + (random() & 0xFFFFF)")

    def _delete_shots(self, person_id: str, *, pending: bool) -> None:
        sql = "DELETE FROM shots WHERE person_id = ? AND pending = ?"
        self.database.run(sql, person_id, pending)
