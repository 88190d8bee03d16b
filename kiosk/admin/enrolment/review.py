"""Shots that await approval: showing them, and approving exactly those that were shown."""

import hashlib
from dataclasses import dataclass
from typing import Self, TypeVar

import cv2
import numpy as np

from gallery.store import Store
from gallery.store.records import PackedShot, Person
from gallery.templates.shot import unpack_shot
from kiosk.admin.enrolment.enroller import Enroller
from kiosk.admin.enrolment.new_shot import numbered
from kiosk.admin.enrolment.request import Enrolment, Refused
from kiosk.cli.pictures import draw
from kiosk.faces.finding.geometry import Image

_SHEET_COLUMNS = 3
# In characters. Any narrower, and a face cannot be told from another.
_TILE_COLUMNS = range(38, 65)

T = TypeVar("T")


@dataclass(frozen=True)
class Review:
    person: Person
    shots: list[PackedShot]

    @classmethod
    def of(cls, store: Store, name: str) -> Self:
        person = store.require(name)
        shot_ids = store.shots_of(person.id, pending=True)
        if not shot_ids:
            raise Refused(f"No shots of {person.name!r} await approval.")
        return cls(person, [store.packed_shot(shot_id) for shot_id in shot_ids])

    @property
    def code(self) -> str:
        """Stands for these very shots, so that an approval cannot fall on others."""
        return hashlib.sha256(b"".join(shot.jpeg for shot in self.shots)).hexdigest()[:8]

    def pages(self, columns: int, rows: int) -> list[str]:
        """The shots for a terminal, as many to a page as fit at a useful size."""
        across = max(1, min(_SHEET_COLUMNS, columns // (_TILE_COLUMNS.start + 1)))
        width = max(2, min(_TILE_COLUMNS[-1], columns // across - 1))
        tiles = [draw(_stretched(crop), width, max(1, rows)) for crop in self._crops()]
        strips = [
            "\n".join(map(" ".join, zip(*strip, strict=True))) for strip in _chunks(tiles, across)
        ]
        down = max(1, (rows + 1) // (len(tiles[0]) + 1))
        return ["\n\n".join(page) for page in _chunks(strips, down)]

    def png(self) -> bytes:
        crops = self._crops()
        crops += [np.zeros_like(crops[0])] * (-len(crops) % _SHEET_COLUMNS)
        sheet = np.block(_chunks(crops, _SHEET_COLUMNS))
        return cv2.imencode(".png", sheet)[1].tobytes()

    def _crops(self) -> list[Image]:
        return [unpack_shot(shot).crop for shot in self.shots]


def approve(store: Store, request: Enrolment, seen_code: str) -> Person:
    """Make the shots count, if they are those seen and pass every enrolment's checks."""
    enroller = Enroller(store)
    with store.transaction():
        review = Review.of(store, request.name)
        if review.code != seen_code:
            raise Refused("These are not the shots that you saw. Look at them again.")
        kept = enroller.shots_kept(request, review.person)
        enroller.check(request, review.person, numbered(review.shots), kept)
        store.approve(review.person.id, replace=request.mode == "replace")
        return store.require(request.name)


def _chunks(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _stretched(crop: Image) -> Image:
    """The face without most of its margin, using all of the terminal's few greys."""
    face = crop[16:-16, 16:-16]
    return np.asarray(cv2.normalize(face, np.empty_like(face), 0, 255, cv2.NORM_MINMAX), np.uint8)
