import cv2
import numpy as np
import pytest

from gallery.templates.shot import MEAN_LANDMARKS
from kiosk.faces.finding.face import Face
from kiosk.faces.liveness.patch import FacePatch, KeptFrame
from kiosk.faces.liveness.screen import on_a_screen

EYES_AT = np.float32([320, 200])


def view(*rectangles, shift=0, thickness=cv2.FILLED):
    """Dark rectangles, measured from between the eyes, which are 40 px apart."""
    image = np.full((480, 640), 150, np.uint8)
    for left, top, right, bottom in rectangles:
        corners = (320 + left, 200 + top), (320 + right, 200 + bottom)
        cv2.rectangle(image, *corners, 30, thickness)
    face = Face((MEAN_LANDMARKS - np.float32([112, 84])) / 2 + EYES_AT + np.float32([shift, 0]))
    return KeptFrame.of(FacePatch.of(image, face, 0.0))


def test_edges_that_move_with_the_face_are_a_screen():
    assert on_a_screen([view((-80, -300, 80, 300))], view((-72, -300, 88, 300), shift=8))


def test_a_door_frame_behind_a_swaying_member_is_not():
    frame = (-110, -120, 110, 400)
    assert not on_a_screen([view(frame, thickness=8)], view(frame, shift=8, thickness=8))


def test_a_door_opening_on_one_side_is_not():
    assert not on_a_screen([view((-400, -300, -80, 300))], view((-400, -300, -100, 300)))


def test_long_straight_hair_is_not():
    assert not on_a_screen([view((-58, -30, 58, 200))], view((-50, -30, 66, 200), shift=8))


@pytest.mark.parametrize("thickness", [3, 16])
def test_a_bezel_that_closes_below_the_chin_is_a_screen_even_at_rest(thickness):
    phone = view((-80, -110, 80, 130), thickness=thickness)
    assert on_a_screen([phone], phone)
