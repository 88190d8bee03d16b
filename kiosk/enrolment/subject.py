"""Which face in a picture is the one to enrol."""

from collections.abc import Sequence

from kiosk.enrolment.errors import Refused
from kiosk.reasons import Reason
from kiosk.vision.face import Face
from kiosk.vision.finder import subject_of

_SIMILAR_SIZE = 0.7


class NoFace(Refused):
    def __init__(self) -> None:
        super().__init__(Reason.NO_FACE.words)


class SecondFace(Refused):
    def __init__(self) -> None:
        super().__init__("a second face of similar size; crop it out")


def sole_subject(faces: Sequence[Face], shape: tuple[int, ...]) -> Face:
    """The face that a picture of this shape is of. Raises if there is none, or any doubt."""
    subject = subject_of(faces, shape)
    if subject is None:
        raise NoFace
    if any(_rivals(face, subject, shape) for face in faces if face is not subject):
        raise SecondFace
    return subject


def _rivals(other: Face, subject: Face, shape: tuple[int, ...]) -> bool:
    return other.eye_distance_px >= _SIMILAR_SIZE * subject.eye_distance_px
