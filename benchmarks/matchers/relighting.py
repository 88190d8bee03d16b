"""Simulated lamps: the shading and shadows of a generic head, laid over a shot."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from gallery.templates import head
from gallery.templates.shot import SHOT_SIZE_PX

Floats = NDArray[np.float32]
_SIZE = (SHOT_SIZE_PX, SHOT_SIZE_PX)
CUT_OFF_SHARE = 0.3

# How much each bump's height, place and size differ from head to head.
_VARIETY = (0.25, 0.005, 0.01, 0.12, 0.12)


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
        heads = (head.BUMPS * rng.normal(1, _VARIETY, head.BUMPS.shape) for _ in range(count))
        self._shadings = [_shading(head.relief(bumps), rng) for bumps in heads]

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
