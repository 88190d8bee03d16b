"""The half of the store that holds shots and their cached templates."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from gallery.errors import GalleryUnreadable, GalleryUnwritable, NoSuchPerson, ShotDamaged
from gallery.store.activity import TODAY
from gallery.store.records import PackedShot, ShotIds
from gallery.store.schema import SPACER, GalleryFile
from gallery.store.seals import known, sound

# Reading in batches keeps memory flat and lets writers in between.
_BATCH = 256


class ShotTables:
    database: GalleryFile

    def shot_ids(self) -> dict[str, ShotIds]:
        """The approved shots of everyone who has any. A shot's ID is never used again."""
        found: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        sql = f"SELECT person_id, learnt, id FROM shots WHERE NOT pending AND {known('shots')}"
        for person_id, learnt, shot_id in self.database.run(
            f"{sql} ORDER BY person_id, pending, learnt, id"
        ):
            found[person_id][bool(learnt)].append(shot_id)
        return {each: ShotIds(tuple(ids[0]), tuple(ids[1])) for each, ids in found.items()}

    def shots_of(self, person_id: str, *, pending: bool = False, learnt: bool = False) -> list[int]:
        """The IDs of a person's enrolled shots, or pending ones, or learnt ones, oldest first."""
        sql = (
            f"SELECT id, {known('shots')} FROM shots"
            " WHERE person_id = ? AND pending = ? AND learnt = ? ORDER BY id"
        )
        return [row[0] for row in self.database.run(sql, person_id, pending, learnt)]

    def packed_shot(self, shot_id: int) -> PackedShot:
        """Raises `ShotDamaged` if the damage is in this picture, and the rest may be sound."""
        sql = f"SELECT jpeg, landmarks FROM shots WHERE id = ? AND {sound('shots')}"
        try:
            rows = self.database.run(sql, shot_id)
        except GalleryUnreadable as error:
            sql = f"SELECT person_id FROM shots WHERE id = ? AND {known('shots')}"
            raise ShotDamaged(
                f"A picture of the person with ID {self.database.value(sql, shot_id)} is damaged "
                f"in {self.database.path}. `kiosk list --json` shows who that is. Enrol them again "
                "with --replace, or bring back a backup with `kiosk restore FILE`."
            ) from error
        if not rows:
            if self.database.run("SELECT 1 FROM seals WHERE key GLOB ? || ' *'", shot_id):
                raise self.database.damaged("a shot is lost")
            raise NoSuchPerson("That shot has just been erased.")
        return PackedShot(*rows[0])

    def check_shots(self) -> None:
        for (shot_id,) in self.database.run("SELECT id FROM shots ORDER BY id"):
            with suppress(NoSuchPerson):
                self.packed_shot(shot_id)

    def cached_templates(
        self, key: str, shot_ids: Iterable[int] | None = None
    ) -> Iterator[tuple[int, bytes]]:
        """The templates cached under `key`, for these shots or for all approved ones."""
        if shot_ids is None:
            shot_ids = (
                row[0] for row in self.database.run("SELECT id FROM shots WHERE NOT pending")
            )
        wanted = sorted(shot_ids)
        for start in range(0, len(wanted), _BATCH):
            yield from self.database.run(
                "SELECT shot_id, CAST(ifnull(template, '') AS BLOB) FROM templates"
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
        learnt: bool = False,
    ) -> None:
        if templates and (len(templates) != len(shots) or not key):
            raise ValueError("templates need a key, and one shot each")
        for index, shot in enumerate(shots):
            self.database.run(
                f"INSERT INTO shots VALUES (NULL, ?, ?, {TODAY}, {SPACER}, ?, ?, ?)",
                *(person_id, pending, shot.landmarks, shot.jpeg, learnt),
            )
            if templates:
                shot_id = self.database.value("SELECT last_insert_rowid()")
                self._cache(shot_id, key, templates[index])

    def skip_shot_ids(self) -> None:
        """Keep clear of the IDs that other copies of this gallery may have given out."""
        self.database.run("UPDATE sqlite_sequence SET seq = seq + 1 + (random() & 0xFFFFF)")

    def _delete_shots(self, person_id: str, *, pending: bool) -> None:
        sql = "DELETE FROM shots WHERE person_id = ? AND pending = ?"
        self.database.run(sql, person_id, pending)
