import numpy as np
import pytest

from gallery.templates.shot import MEAN_LANDMARKS
from kiosk.admin.enrolment.subject import NoFace, SecondFace, face_to_enrol
from kiosk.faces.finding.face import Face

SQUARE, WIDE = (250, 250), (250, 400)


def face(x, y=125, eye_distance_px=42):
    centred = MEAN_LANDMARKS - MEAN_LANDMARKS.mean(axis=0)
    return Face(centred * eye_distance_px / 80 + np.float32([x, y]))


def test_a_neighbour_at_the_edge_of_a_portrait_is_a_bystander():
    subject = face(125)
    assert face_to_enrol([face(225, eye_distance_px=45), subject], SQUARE) is subject


@pytest.mark.parametrize(
    ("faces", "shape"),
    [([face(70), face(180)], SQUARE), ([face(200), face(360)], WIDE)],
    ids=["neither in the middle", "not a portrait"],
)
def test_otherwise_a_face_of_similar_size_leaves_doubt(faces, shape):
    with pytest.raises(SecondFace):
        face_to_enrol(faces, shape)


def test_a_bystander_is_not_enrolled_in_place_of_a_missed_subject():
    with pytest.raises(NoFace, match="at the edge"):
        face_to_enrol([face(225)], SQUARE)


def test_a_face_that_fills_a_tight_crop_is_no_bystander():
    subject = face(46, 66, 36)
    assert face_to_enrol([subject], (112, 92)) is subject
