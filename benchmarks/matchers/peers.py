"""dlib's ResNet and OpenCV's LBPH, given the faces that the kiosk found."""

import io
import subprocess
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import cv2
import dlib
import numpy as np
from numpy.typing import NDArray

from benchmarks.matchers.datasets import Still
from gallery.templates.describing import FACE
from kiosk.faces.finding.align import cut_shot, shot_pose
from kiosk.faces.finding.geometry import Image

Floats = NDArray[np.float32]


def as_rgb(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB)


class Dlib:
    name = "dlib"

    def __init__(self) -> None:
        # Importing the package needs pkg_resources, which setuptools has dropped.
        models = Path(find_spec("face_recognition_models").origin).parent / "models"
        self._landmarks = dlib.shape_predictor(str(models / "shape_predictor_5_face_landmarks.dat"))
        resnet = models / "dlib_face_recognition_resnet_model_v1.dat"
        self._network = dlib.face_recognition_model_v1(str(resnet))

    def embed(self, rgb: Image, box: dlib.rectangle) -> Floats:
        return np.float32(self._network.compute_face_descriptor(rgb, self._landmarks(rgb, box)))

    def describe(self, stills: Sequence[Still]) -> Floats:
        return np.array([self.embed(as_rgb(each.image), self._box(each)) for each in stills])

    @staticmethod
    def _box(still: Still) -> dlib.rectangle:
        """Where dlib's own detector would put it: brows to chin."""
        pose = shot_pose(still.face)
        centre, half = pose.factor * complex(112, 122) + pose.shift, 92 * abs(pose.factor)
        corners = (centre.real - half, centre.imag - half, centre.real + half, centre.imag + half)
        return dlib.rectangle(*map(round, corners))

    @staticmethod
    def distances(probes: Floats, enrolled: Floats) -> Floats:
        return np.array([np.linalg.norm(enrolled - probe, axis=1) for probe in probes])


class Lbph:
    name = "LBPH"

    def __init__(self, python: Path) -> None:
        self._command = [str(python), "-P", str(Path(__file__).with_name("lbph.py"))]

    def describe(self, stills: Sequence[Still], *arguments: str) -> Floats:
        np.save(faces := io.BytesIO(), [cut_shot(*still).crop[FACE] for still in stills])
        answer = subprocess.check_output([*self._command, *arguments], input=faces.getvalue())
        return np.load(io.BytesIO(answer))

    def predict_s(self, stills: Sequence[Still], shots: int) -> float:
        return float(self.describe(stills, str(shots)))

    @staticmethod
    def distances(probes: Floats, enrolled: Floats) -> Floats:
        """The measure that `predict` uses."""
        return np.array(
            [[cv2.compareHist(a, b, cv2.HISTCMP_CHISQR_ALT) for b in enrolled] for a in probes]
        )
