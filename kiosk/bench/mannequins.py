"""Frames of drawn heads, so that timing needs no camera and nobody's picture."""

import cv2
import numpy as np

from gallery.head import relief
from gallery.shot import MEAN_LANDMARKS, SHOT_SIZE_PX
from kiosk.vision.face import Face
from kiosk.vision.geometry import Image

_LEFT, _TOP = 208, 128


def mannequins(count: int) -> list[tuple[Image, Face]]:
    """640×480 frames. The mottled skin gives about as many edges as a real face has."""
    rng = np.random.default_rng(0)
    head = 70 + relief()
    for x in (72, 152):
        cv2.ellipse(head, (x, 84), (15, 7), 0, 0, 360, 40, -1)
        cv2.ellipse(head, (x, 68), (22, 8), 0, 180, 360, 60, 5)
    cv2.ellipse(head, (112, 164), (34, 6), 0, 0, 360, 80, -1)
    face = Face(MEAN_LANDMARKS + np.array([_LEFT, _TOP], np.float32))
    frames = []
    for _ in range(count):
        frame = cv2.resize(rng.uniform(40, 200, (12, 16)).astype(np.float32), (640, 480))
        mottle = cv2.resize(rng.normal(0, 6, (36, 36)), head.shape, interpolation=cv2.INTER_CUBIC)
        frame[_TOP : _TOP + SHOT_SIZE_PX, _LEFT : _LEFT + SHOT_SIZE_PX] = head + mottle
        colour = cv2.cvtColor(frame.astype(np.uint8), cv2.COLOR_GRAY2BGR)
        frames.append((np.asarray(colour, np.uint8), face))
    return frames
