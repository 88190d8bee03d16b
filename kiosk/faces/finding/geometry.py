"""Similarity transforms between landmarks, and resampling a picture through one.

Points are complex numbers here (x + iy), so that a similarity is one product and one sum.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
Points = NDArray[np.complex64]

# The nose stands out of the face and swings with every turn, so it has little say.
_WEIGHTS = (1.0, 1.0, 0.2, 0.7, 0.7)
_TOTAL_WEIGHT = sum(_WEIGHTS)
# Up to this much shrinking, bilinear interpolation smooths enough by itself.
_HARMLESS_SHRINK = 1.25


def as_points(landmarks: NDArray[np.float32]) -> Points:
    return np.ascontiguousarray(landmarks, dtype=np.float32).view(np.complex64)[:, 0]


def as_landmarks(points: Points) -> NDArray[np.float32]:
    return np.ascontiguousarray(points, dtype=np.complex64).view(np.float32).reshape(-1, 2)


def as_grey(image: Image) -> Image:
    return image if image.ndim == 2 else np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))


def shrunk_grey(image: Image, width: int, height: int) -> Image:
    """A small grey copy, at a cost that does not grow with the picture."""
    double = as_grey(np.asarray(cv2.resize(image, (2 * width, 2 * height))))
    return np.asarray(cv2.resize(double, (width, height), interpolation=cv2.INTER_AREA))


class Similarity(NamedTuple):
    """Takes a point z of an upright face to `factor` * z + `shift` in a picture."""

    factor: complex
    shift: complex

    @classmethod
    def fit(cls, upright: Points, seen: Points) -> "Similarity":
        """The weighted least-squares placing of five landmarks `seen` onto `upright`."""
        rows = list(zip(_WEIGHTS, upright.tolist(), seen.tolist(), strict=True))
        upright_centre = sum(weight * u for weight, u, _ in rows) / _TOTAL_WEIGHT
        seen_centre = sum(weight * s for weight, _, s in rows) / _TOTAL_WEIGHT
        covariance, variance = 0j, 0.0
        for weight, u, s in rows:
            covariance += weight * (u - upright_centre).conjugate() * (s - seen_centre)
            variance += weight * abs(u - upright_centre) ** 2
        factor = covariance / variance
        return cls(factor, seen_centre - factor * upright_centre)

    @classmethod
    def through_eyes(cls, upright: Points, left: complex, right: complex) -> "Similarity":
        factor = (right - left) / complex(upright[1] - upright[0])
        return cls(factor, left - factor * complex(upright[0]))

    def to_picture(self, points: Points) -> Points:
        return points * np.complex64(self.factor) + np.complex64(self.shift)

    def to_upright(self, points: Points) -> Points:
        return (points - np.complex64(self.shift)) / np.complex64(self.factor)


class Region:
    """The grey part of a picture round one face, smoothed for being sampled at `pose`'s scale."""

    def __init__(self, image: Image, pose: Similarity, size_px: int, slack: float = 1.0) -> None:
        shrink = abs(pose.factor)
        centre = pose.factor * complex(size_px, size_px) / 2 + pose.shift
        reach = slack * size_px / 2 * (abs(pose.factor.real) + abs(pose.factor.imag))
        reach += 3 * shrink + 2
        top, bottom = _span(centre.imag, reach, image.shape[0])
        left, right = _span(centre.real, reach, image.shape[1])
        pixels: cv2.typing.MatLike = as_grey(image[top:bottom, left:right])
        self._origin = complex(left, top)
        self._step = 1
        while shrink / self._step >= 2:
            pixels = cv2.pyrDown(pixels)
            self._step *= 2
        if (rest := shrink / self._step) > _HARMLESS_SHRINK:
            pixels = cv2.GaussianBlur(pixels, (3, 3), 0.5 * math.sqrt(rest**2 - 1))
        self._pixels = pixels

    def sample(self, pose: Similarity, size_px: int) -> Image:
        """The upright square that `pose` places in the picture; borders are replicated."""
        factor, shift = pose.factor / self._step, (pose.shift - self._origin) / self._step
        matrix = np.array(
            [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
        )
        square = cv2.warpAffine(
            self._pixels,
            matrix,
            (size_px, size_px),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(square)


def _span(centre: float, reach: float, length: int) -> tuple[int, int]:
    """The pixels within `reach` of `centre`; never none, even for a face outside the picture."""
    start = min(max(int(centre - reach), 0), length - 1)
    return start, min(max(int(centre + reach) + 1, start + 1), length)
