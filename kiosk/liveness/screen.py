"""Signs that a face is on a screen: straight edges that move with it, or a bezel all round it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from kiosk.liveness.flow import within
from kiosk.liveness.sight import Keyframe
from kiosk.vision.geometry import Image, Region, Similarity

Mask = NDArray[np.bool_]
Shares = NDArray[np.float64]

# The surroundings are an upright square of ten eye distances, centred on the nose.
_EYE_DISTANCE_PX = 24
_SIZE_PX = 240
_MIDDLE = _SIZE_PX // 2
_SHRINK = 80 / _EYE_DISTANCE_PX
_IN_SHOT = Similarity(_SHRINK, complex(112, 116) - _SHRINK * complex(_MIDDLE, _MIDDLE))
# A line must run past the whole head, which hair and collars do not, and clear of the face.
_ALONG = np.arange(-36, 37, 2)
_CLEAR_PX = 26
_SLOPES = np.tan(np.radians(np.arange(-14, 15)))
_LINE_ROWS = (_MIDDLE + _ALONG)[:, None, None]
_LINE_COLUMNS = np.clip(
    np.rint(np.outer(_ALONG, _SLOPES)).astype(int)[:, :, None] + np.arange(_SIZE_PX),
    0,
    _SIZE_PX - 1,
)
_PARALLEL_DEG = 4

_EDGE_STEP = 24
_BEZEL_DARKER_BY = 20
_WIDEST_BEZEL_PX = 15
_PRESENT = 0.9
_ABSENT = 0.6


def on_a_screen(earlier: Keyframe, later: Keyframe) -> bool:
    """The camera is fixed, so a door frame behind a member stands still, and is open below."""
    before, after = (_surroundings(frame, later.in_scene) for frame in (earlier, later))
    return _edges_moved(before, after) or _edges_moved(before.T, after.T) or _has_bezel(after)


def _surroundings(frame: Keyframe, shot: Similarity) -> Image:
    pose = within(shot, _IN_SHOT)
    return Region(frame.scene, pose, _SIZE_PX).sample(pose, _SIZE_PX)


def _edges_moved(before: Image, after: Image) -> bool:
    """Whether upright edges on both sides of the face have left one place for another."""
    slopes = [cv2.Sobel(picture, cv2.CV_32F, 1, 0) for picture in (before, after)]
    was, now = (
        np.stack([_line_shares(slope > _EDGE_STEP), _line_shares(slope < -_EDGE_STEP)])
        for slope in slopes
    )
    gone = ((was >= _PRESENT) & (now < _ABSENT)).any(axis=0)
    come = ((now >= _PRESENT) & (was < _ABSENT)).any(axis=0)
    return _on_both_sides(gone) and _on_both_sides(come)


def _has_bezel(picture: Image) -> bool:
    return _on_both_sides(_dark_bands(picture)) and _on_both_sides(_dark_bands(picture.T))


def _dark_bands(picture: Image) -> Mask:
    across = np.ones((1, _WIDEST_BEZEL_PX), np.uint8)
    darkness = cv2.morphologyEx(picture, cv2.MORPH_BLACKHAT, across)
    return _line_shares(darkness > _BEZEL_DARKER_BY) >= _PRESENT


def _line_shares(marked: Mask) -> Shares:
    """For each slope and each place across the picture, how much of that line is marked."""
    return np.asarray(marked[_LINE_ROWS, _LINE_COLUMNS].mean(axis=0))


def _on_both_sides(lines: Mask) -> bool:
    left = np.flatnonzero(lines[:, : _MIDDLE - _CLEAR_PX].any(axis=1))
    right = np.flatnonzero(lines[:, _MIDDLE + _CLEAR_PX :].any(axis=1))
    return bool((np.abs(left[:, None] - right) <= _PARALLEL_DEG).any())
