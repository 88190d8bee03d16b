"""The research sets, read as the kiosk would read them."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from benchmarks.refiner.teacher import lfw_pictures
from kiosk.admin.enrolment.folders import person_folders, photos_within
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.finding.geometry import Image
from kiosk.faces.photos import Eyes, read_photo
from kiosk.reports.evaluation.pictures import Album, picture_of

T = TypeVar("T")

# face_recognition's default tolerance.
DLIB_THRESHOLD = 0.6

Spoil = Callable[[Image, Eyes], Image]

_YALE_EYES = (36.0, 43.0, 131.0, 43.0)
_YALE_FRONTAL = "A+000E+00"
_EYE_VIEW_PX = 192


class Still(NamedTuple):
    image: Image
    face: Face | None


def tuning_half(people: Sequence[T]) -> Sequence[T]:
    """Every second person in name order. Nothing is tuned on the others."""
    return people[::2]


def is_held_out(person: int) -> bool:
    return person % 2 == 1


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("faces", type=Path)
    parser.add_argument("yunet", type=Path)
    return parser


def albums_of(people: Sequence[Sequence[Still]]) -> list[Album]:
    return [[picture_of(*still) for still in stills] for stills in people]


class Sets:
    def __init__(self, faces: Path, yunet: Path) -> None:
        cv2.setNumThreads(1)
        self.faces = faces
        self.finders = {"YuNet": FaceFinder(yunet), "cascade": FaceFinder()}
        self._net = cv2.FaceDetectorYN.create(str(yunet), "", (32, 32), 0.5)
        self.found = cache(self._found)
        self.eyes = cache(self._eyes)

    def paths(self, name: str) -> list[list[Path]]:
        """Each person's pictures, the one to enrol first."""
        if name.startswith("lfw"):
            by_person: dict[Path, list[Path]] = {}
            for path in lfw_pictures(self.faces / "lfw", fitting=name == "lfw, fitted on"):
                by_person.setdefault(path.parent, []).append(path)
            return list(by_person.values())
        people = map(photos_within, person_folders(self.faces / name))
        return [sorted(photos, key=lambda path: path.stem != _YALE_FRONTAL) for photos in people]

    def _found(
        self, name: str, detector: str = "YuNet", spoil: Spoil | None = None
    ) -> list[list[Still]]:
        """By detection, except Yale B, whose crops are too tight to have been a camera's frames."""
        if name == "yale_b":
            return self.with_eyes(name)

        def still(path: Path) -> Still:
            image = spoil(read_photo(path), self.eyes(path)) if spoil else read_photo(path)
            return Still(image, self.finders[detector].subject(image))

        return [[still(path) for path in photos] for photos in self.paths(name)]

    def with_eyes(self, name: str, spoil: Spoil | None = None) -> list[list[Still]]:
        """As with `--eyes`. Every picture but each person's first is spoilt."""
        from_eyes = self.finders["cascade"].from_eyes

        def stills(photos: list[Path]) -> Iterator[Still]:
            for index, path in enumerate(photos):
                image = read_photo(path)
                eyes = _YALE_EYES if name == "yale_b" else self.eyes(path)
                image = spoil(image, eyes) if spoil and index and eyes else image
                yield Still(image, from_eyes(image, eyes) if eyes else None)

        return [list(stills(photos)) for photos in self.paths(name)]

    def _eyes(self, path: Path) -> Eyes | None:
        """Model-labelled: YuNet's own eye positions, which are a few pixels off, as a hand is."""
        image = cv2.imread(str(path))
        margin = min(image.shape[:2]) // 3
        padded = cv2.copyMakeBorder(image, *[margin] * 4, cv2.BORDER_REPLICATE)
        scale = _EYE_VIEW_PX / min(padded.shape[:2])
        small = cv2.resize(padded, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._net.setInputSize(small.shape[1::-1])
        rows = self._net.detect(small)[1]
        if rows is None:
            return None
        return tuple(((rows[np.argmax(rows[:, 2]), 4:8] + 0.5) / scale - 0.5 - margin).tolist())
