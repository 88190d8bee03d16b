"""What the picture itself hides of a face: deep shadow, and the picture's edge."""

import cv2
import numpy as np
from numpy.typing import NDArray

# Deep shadow is under this share of the face's own highlights, so skin tone plays little part.
_SHADOW_LEVEL = 0.3
# Something shows even there, so it counts for less than a cover.
_SHADOW_WEIGHT = 0.7
# The power that grey levels are raised to, by the share of the face in deep shadow.
_LIFT_FROM, _FULL_LIFT_AT, _FULL_LIFT = 0.22, 0.35, 0.55
_LEVELS = np.arange(256) / 255
# Where a shot reaches past its picture, the last pixels are drawn out into streaks.
_STREAK_RATIO, _EACH_STREAKED_SIDE = 0.04, 0.055


def shadow_share(crop: NDArray[np.uint8]) -> float:
    inner = np.sort(crop[58:184:4, 50:176:4], axis=None, kind="stable")
    highlight = int(inner[len(inner) * 9 // 10])
    return np.count_nonzero(inner < _SHADOW_LEVEL * highlight) / len(inner)


def lift_shadows(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """In harsh light, what lies in shadow is otherwise taken for camera noise."""
    share = shadow_share(crop)
    if share <= _LIFT_FROM:
        return crop
    power = np.interp(share, (_LIFT_FROM, _FULL_LIFT_AT), (1, _FULL_LIFT))
    return np.asarray(cv2.LUT(crop, np.rint(255 * _LEVELS**power).astype(np.uint8)), np.uint8)


def unseen_share(crop: NDArray[np.uint8]) -> float:
    small = cv2.resize(crop, (56, 56), interpolation=cv2.INTER_AREA).astype(np.float32)
    sides = (small[:9, 12:44], small.T[:8, 14:46], small.T[-8:, 14:46])
    return _SHADOW_WEIGHT * shadow_share(crop) + _EACH_STREAKED_SIDE * sum(map(_is_streaked, sides))


def _is_streaked(strip: NDArray[np.float32]) -> bool:
    along, across = strip[1:] - strip[:-1], strip[:, 1:] - strip[:, :-1]
    return bool(np.vdot(along, along) < _STREAK_RATIO * np.vdot(across, across))
