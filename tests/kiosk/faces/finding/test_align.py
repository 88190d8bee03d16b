import cmath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gallery.templates.shot import MEAN_LANDMARKS, SHOT_SIZE_PX
from kiosk.faces.finding.align import MEAN_POINTS, cut_shot
from kiosk.faces.finding.face import Face
from kiosk.faces.finding.geometry import Similarity, as_landmarks


def average_face(factor, shift):
    return Face(as_landmarks(Similarity(factor, shift).to_picture(MEAN_POINTS)))


@given(st.floats(0.4, 4.5), st.floats(-1, 1))
def test_landmarks_land_on_the_average_face_at_any_size_and_roll(scale, roll):
    factor = cmath.rect(scale, roll)
    face = average_face(factor, 400 + 400j - factor * (112 + 112j))
    picture = np.zeros((800, 800), np.uint8)
    eye_in_sixteenths = (face.landmarks[0] * 16).round().astype(int).tolist()
    cv2.circle(picture, eye_in_sixteenths, round(160 * scale), 255, cv2.FILLED, cv2.LINE_AA, 4)
    shot = cut_shot(picture, face)
    moments = cv2.moments(shot.crop)
    spot = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    assert spot == pytest.approx(MEAN_LANDMARKS[0], abs=0.8)
    np.testing.assert_allclose(shot.landmarks, MEAN_LANDMARKS, atol=0.01)


@pytest.mark.parametrize("shrink", [1.7, 2.3, 4.1])
def test_fine_stripes_do_not_alias(shrink):
    stripes = np.tile(np.array([0, 255], np.uint8), (1000, 500))
    assert cut_shot(stripes, average_face(shrink, 20 + 20j)).crop.std() < stripes.std() / 8


@pytest.mark.parametrize("shift", [-80 - 80j, 5000 + 5000j, -5000 + 0j])
def test_the_edge_is_continued_beyond_the_picture(shift):
    crop = cut_shot(np.full((100, 100, 3), 90, np.uint8), average_face(1, shift)).crop
    assert crop.shape == (SHOT_SIZE_PX, SHOT_SIZE_PX)
    assert (crop == 90).all()
