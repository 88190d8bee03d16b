import numpy as np
import pytest

from gallery.shot import MEAN_LANDMARKS
from kiosk.enrolment.subject import NoFace, SecondFace, sole_subject
from kiosk.vision.face import Face

SQUARE, WIDE = (250, 250), (250, 400)


def face(x, y=125, eye_distance_px=42):
    centred = MEAN_LANDMARKS - MEAN_LANDMARKS.mean(axis=0)
    return Face(centred * eye_distance_px / 80 + np.float32([x, y]))


def test_a_neighbour_at_the_edge_of_a_portrait_is_a_bystander():
    subject = face(125)
    assert sole_subject([face(225, eye_distance_px=45), subject], SQUARE) is subject


@pytest.mark.parametrize(
    ("faces", "shape"),
    [([face(70), face(180)], SQUARE), ([face(200), face(360)], WIDE)],
    ids=["neither in the middle", "not a portrait"],
)
def test_otherwise_a_face_of_similar_size_leaves_doubt(faces, shape):
    with pytest.raises(SecondFace):
        sole_subject(faces, shape)


def test_a_bystander_is_not_enrolled_in_place_of_a_missed_subject():
    with pytest.raises(NoFace, match="at the edge"):
        sole_subject([face(225)], SQUARE)


def test_a_face_that_fills_a_tight_crop_is_no_bystander():
    subject = face(46, 66, 36)
    assert sole_subject([subject], (112, 92)) is subject
