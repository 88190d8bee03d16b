"""Shots to and from their stored form."""

import cv2
import numpy as np

from gallery.records import PackedShot
from gallery.shot import Shot

_JPEG_QUALITY = 95
_LANDMARK_TYPE = "<f4"


def pack_shot(shot: Shot) -> PackedShot:
    _, jpeg = cv2.imencode(".jpg", shot.crop, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return PackedShot(jpeg.tobytes(), shot.landmarks.astype(_LANDMARK_TYPE).tobytes())


def unpack_shot(packed: PackedShot) -> Shot:
    """The shot as every later reading will see it. Raises ValueError if it is damaged."""
    crop = cv2.imdecode(np.frombuffer(packed.jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    if crop is None:
        raise ValueError("a shot is not a JPEG picture")
    landmarks = np.frombuffer(packed.landmarks, _LANDMARK_TYPE).reshape(5, 2)
    return Shot(np.asarray(crop, np.uint8), landmarks.astype(np.float32))
