"""Simulated movement from one portrait, for the demo, the tests and the benchmarks."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from kiosk.cli.staging.head import HeadShape, Solid
from kiosk.cli.staging.scene import Overlay, Plane, Portrait, eased, wall
from kiosk.cli.staging.sheet import SheetPose, held, printed
from kiosk.faces.finding.geometry import Image

_FRAMES_A_SECOND = 15
_TIMES_S = [frame / _FRAMES_A_SECOND for frame in range(3 * _FRAMES_A_SECOND)]
_STILL_S = 1.0
_EYES_AT = complex(320, 210)
_EYE_DISTANCE_PX = 72


def turning_head(picture: Image, landmarks: Plane) -> Iterator[Image]:
    """Three seconds of BGR frames: the face on a solid head that waits, then turns 25°."""
    head = Solid.head(Portrait.of(picture, landmarks), HeadShape())
    return filmed(head.turned(25 * eased(time_s - _STILL_S)) for time_s in _TIMES_S)


def moved_print(picture: Image, landmarks: Plane) -> Iterator[Image]:
    """Three seconds of BGR frames: the face on curved paper that waits, then swings 25°."""
    sheet = printed(Portrait.of(picture, landmarks))
    swings = (math.sin(math.pi * max(time_s - _STILL_S, 0)) for time_s in _TIMES_S)
    return filmed(held(sheet, SheetPose(25 * swing, 5 * swing, 0.3)) for swing in swings)


def filmed(layers: Iterator[Overlay]) -> Iterator[Image]:
    rng = np.random.default_rng(0)
    behind = wall(rng)
    for layer in layers:
        frame = layer.placed(_EYES_AT, _EYE_DISTANCE_PX).over(behind)
        # A camera never gives the same frame twice, and the daemon knows it.
        grain = rng.integers(0, 3, frame.shape, dtype=np.uint8)
        yield np.asarray(cv2.cvtColor(cv2.add(frame, grain), cv2.COLOR_GRAY2BGR))
