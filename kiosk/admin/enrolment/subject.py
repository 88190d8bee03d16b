"""Which face in a picture is the one to enrol."""

from collections.abc import Sequence

import numpy as np

from kiosk.admin.enrolment.request import Refused
from kiosk.core.reasons import Reason
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.finder import FaceFinder, subject_of
from kiosk.faces.finding.geometry import Image

_SIMILAR_SIZE = 0.7
# In eye distances.
_CENTRED_WITHIN = 0.7
_EDGE_WITHIN = 2.0
# The refiner's log-odds. It half believes in some faces that lie on their side or head.
_UPRIGHT_ABOVE = 4.0


class NoFace(Refused):
    def __init__(self, cause: str = Reason.NO_FACE.words) -> None:
        super().__init__(cause)


class SecondFace(Refused):
    def __init__(self) -> None:
        super().__init__("a second face of similar size; crop it out")


def upright_face(image: Image, finder: FaceFinder) -> tuple[Image, Face]:
    """The picture, turned if it was scanned sideways or upside down, and the face to enrol."""

    def confidence(faces: Sequence[Face]) -> float:
        return max((face.confidence for face in faces), default=-np.inf)

    best = image, finder.find(image)
    if confidence(best[1]) < _UPRIGHT_ABOVE:
        for quarters in (1, 3, 2):
            turned = np.ascontiguousarray(np.rot90(image, quarters))
            faces = finder.find(turned)
            if confidence(faces) >= max(_UPRIGHT_ABOVE, confidence(best[1])):
                best = turned, faces
    return best[0], face_to_enrol(best[1], best[0].shape)


def face_to_enrol(faces: Sequence[Face], shape: tuple[int, ...]) -> Face:
    """The face that a picture of this shape is of. Raises if there is none, or any doubt."""
    subject = subject_of(faces, shape)
    if subject is None:
        raise NoFace
    if _is_bystander(subject, shape):  # the detector has missed the real subject
        raise NoFace("no face found but one at the edge; crop the photo to the person")
    others = [face for face in faces if face is not subject]
    if _off_centre(subject, shape) <= _CENTRED_WITHIN:
        others = [face for face in others if not _is_at_portrait_edge(face, shape)]
    if any(face.eye_distance_px >= _SIMILAR_SIZE * subject.eye_distance_px for face in others):
        raise SecondFace
    return subject


def _is_bystander(face: Face, shape: tuple[int, ...]) -> bool:
    sideways = abs(face.centre.real - shape[1] / 2) / face.eye_distance_px
    return sideways > _EDGE_WITHIN and _is_at_portrait_edge(face, shape)


def _is_at_portrait_edge(face: Face, shape: tuple[int, ...]) -> bool:
    """An upright or square picture is framed round one person, and cuts into their neighbours."""
    (height, width), x, y = shape[:2], face.centre.real, face.centre.imag
    margin_px = min(x, y, width - x, height - y)
    return width <= height and margin_px < _EDGE_WITHIN * face.eye_distance_px


def _off_centre(face: Face, shape: tuple[int, ...]) -> float:
    return abs(face.centre - complex(shape[1], shape[0]) / 2) / face.eye_distance_px
