"""Finding faces and their landmarks in a picture."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from kiosk.vision.align import MEAN_POINTS
from kiosk.vision.face import Face
from kiosk.vision.geometry import Image, Similarity, as_grey, as_landmarks


class FaceFinder:
    def __init__(self, detector_model: Path | None = None) -> None:
        self.name = "YuNet" if detector_model else "cascade"
        self._net = cv2.FaceDetectorYN.create(str(detector_model), "", (32, 32), 0.7) if detector_model else None
        self._cascade = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")

    def find(self, image: Image) -> list[Face]:
        """Every face in a grey or BGR picture, largest first."""
        scale = min(1.0, 200 / max(image.shape[:2]))
        small = cv2.resize(as_grey(image), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        small = cv2.copyMakeBorder(small, 24, 24, 24, 24, cv2.BORDER_REPLICATE)
        if self._net:
            self._net.setInputSize(small.shape[::-1])
            rows = self._net.detect(cv2.cvtColor(small, cv2.COLOR_GRAY2BGR))[1]
            faces = [Face((r[4:14].reshape(5, 2) - 24) / np.float32(scale)) for r in ([] if rows is None else rows)]
        else:
            faces = [
                self.from_eyes(image, tuple((v - 24) / scale for v in (x + .3 * w, y + .39 * w, x + .7 * w, y + .39 * w)))
                for x, y, w, _ in self._cascade.detectMultiScale(small, 1.15, 2, minSize=(30, 30))
            ]
        return sorted(faces, key=lambda face: -face.eye_distance_px)

    def subject(self, image: Image) -> Face | None:
        centre = np.array(image.shape[1::-1]) / 2
        return min(self.find(image), key=lambda f: np.linalg.norm(f.landmarks.mean(0) - centre), default=None)

    def from_eyes(self, image: Image, eyes: tuple[float, ...]) -> Face:
        pose = Similarity.through_eyes(MEAN_POINTS, complex(*eyes[:2]), complex(*eyes[2:]))
        return Face(as_landmarks(pose.to_picture(MEAN_POINTS)))


def open_finder(site: Any) -> FaceFinder:
    model = site.settings.detector_model
    return FaceFinder(Path(model) if model else None)
