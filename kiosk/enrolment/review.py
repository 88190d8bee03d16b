"""Shots that await approval: showing them, and approving exactly those that were shown."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from gallery.packing import unpack_shot
from gallery.records import PackedShot, Person
from gallery.store import Store
from kiosk.enrolment.blocks import draw
from kiosk.enrolment.enroller import Enroller
from kiosk.enrolment.errors import Refused
from kiosk.enrolment.request import Request
from kiosk.enrolment.sample import numbered
from kiosk.vision.geometry import Image

_SHEET_COLUMNS = 3
# In characters. Any narrower, and a face cannot be told from another.
_TILE_COLUMNS = range(38, 65)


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

    def terminal_lines(self, columns: int) -> Iterator[str]:
        across = max(1, min(_SHEET_COLUMNS, columns // (_TILE_COLUMNS.start + 1)))
        width = max(1, min(_TILE_COLUMNS[-1], columns // across - 1))
        tiles = [draw(_stretched(crop), width, width) for crop in self._crops()]
        for start in range(0, len(tiles), across):
            yield from map(" ".join, zip(*tiles[start : start + across], strict=True))
            yield ""

    def png(self) -> bytes:
        crops = self._crops()
        crops += [np.zeros_like(crops[0])] * (-len(crops) % _SHEET_COLUMNS)
        rows = range(0, len(crops), _SHEET_COLUMNS)
        sheet = np.block([crops[start : start + _SHEET_COLUMNS] for start in rows])
        return cv2.imencode(".png", sheet)[1].tobytes()

    def _crops(self) -> list[Image]:
        return [unpack_shot(shot).crop for shot in self.shots]


def approve(store: Store, request: Request, seen_code: str) -> Person:
    """Make the shots count, if they are those seen and pass every enrolment's checks."""
    enroller = Enroller(store)
    with store.transaction():
        review = Review.of(store, request.name)
        if review.code != seen_code:
            raise Refused("These are not the shots that you saw. Look at them again.")
        enroller.check(request, review.person, numbered(review.shots))
        store.approve(review.person.id, replace=request.mode == "replace")
        return store.require(request.name)


def _stretched(crop: Image) -> Image:
    """The face without most of its margin, using all of the terminal's few greys."""
    face = crop[16:-16, 16:-16]
    return np.asarray(cv2.normalize(face, np.empty_like(face), 0, 255, cv2.NORM_MINMAX), np.uint8)
