"""Whether a picture of a face is good enough to decide on."""

import cv2
import numpy as np

from gallery.shot import Shot
from kiosk.reasons import Reason
from kiosk.vision.face import Face
from kiosk.vision.geometry import Image


def flaw(image: Image, face: Face, shot: Shot) -> Reason | None:
    return None
