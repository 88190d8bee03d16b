"""Simulated lamps: the shading and shadows of a generic head, laid over a shot."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gallery.shot import SHOT_SIZE_PX

Floats = NDArray[np.float32]
_SIZE = (SHOT_SIZE_PX, SHOT_SIZE_PX)
CUT_OFF_SHARE = 0.3

# (height, x, y, width, depth) in shot pixels: nose, nostrils, sockets, eyeballs, lips and chin.
_BUMPS = [
    (30, 112, 126, 11, 11),
    (14, 112, 102, 7, 17),
    (7, 98, 133, 6, 6),
    (7, 126, 133, 6, 6),
    (-12, 74, 84, 19, 10),
    (-12, 150, 84, 19, 10),
    (4, 72, 84, 9, 6),
    (4, 152, 84, 9, 6),
    (7, 112, 160, 24, 12),
    (6, 112, 200, 20, 12),
]
_VARIETY = (0.25, 0.005, 0.01, 0.12, 0.12)


def _relief(rng: Generator) -> Floats:
    y, x = np.mgrid[:SHOT_SIZE_PX, :SHOT_SIZE_PX]
    relief = 85 * np.sqrt(np.maximum(1 - ((x - 112) / 96) ** 2 - ((y - 105) / 150) ** 2, 0.02))
    for height, cx, cy, sx, sy in np.array(_BUMPS) * rng.normal(1, _VARIETY, (len(_BUMPS), 5)):
        relief += height * np.exp(-(((x - cx) / sx) ** 2 + ((y - cy) / sy) ** 2) / 2)
    return relief.astype(np.float32)


def _moved(picture: Floats, dx: float, dy: float) -> Floats:
    shift = np.array([[1, 0, dx], [0, 1, dy]], np.float32)
    return cv2.warpAffine(picture, shift, _SIZE, borderMode=cv2.BORDER_REPLICATE)


def _shading(relief: Floats, rng: Generator) -> Floats:
    across, up = np.radians([rng.uniform(-95, 95), rng.uniform(-50, 70)])
    lamp = np.array([np.sin(across) * np.cos(up), -np.sin(up), np.cos(across) * np.cos(up)])
    down, right = np.gradient(cv2.GaussianBlur(relief, (0, 0), 1.5))
    facing = (lamp[2] - right * lamp[0] - down * lamp[1]) / np.sqrt(1 + right**2 + down**2)
    in_the_way = [_moved(relief, *(-step * lamp[:2])) - step * lamp[2] for step in range(3, 60, 4)]
    lit = (np.max(in_the_way, axis=0) < relief + 1).astype(np.float32)
    lit = cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.7, 3))
    return (np.maximum(facing, 0) * lit + rng.uniform(0.15, 0.6) ** 2).astype(np.float32)


class Lamps:
    def __init__(self, rng: Generator, count: int = 300) -> None:
        self._rng = rng
        self._shadings = [_shading(_relief(rng), rng) for _ in range(count)]

    def relight(self, crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The shot under one lamp, with another exposure, focus and noise."""
        rng = self._rng
        shading = _moved(self._shadings[rng.integers(len(self._shadings))], *rng.normal(0, 2, 2))
        lit = crop * shading ** np.float32(rng.uniform(0.5, 1))
        lit *= rng.uniform(50, 210) / lit[60:180, 50:170].mean()
        lit = cv2.GaussianBlur(lit, (0, 0), rng.uniform(0.3, 1.5))
        lit += cv2.resize(rng.normal(0, 1.2, (112, 112)).astype(np.float32), _SIZE)
        if rng.random() < CUT_OFF_SHARE:
            # Where a shot reaches past the picture, the last pixels are drawn out into streaks.
            top, bottom, left, right = rng.integers(0, (62, 40, 56, 56))
            inside = lit[top : SHOT_SIZE_PX - bottom, left : SHOT_SIZE_PX - right]
            lit = cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_REPLICATE)
        return np.clip(lit, 0, 255).astype(np.uint8)
