"""How far the nose has moved against the face round it, beyond what any sheet could do.

A turn shifts each point sideways in proportion to its depth. Paper bends but does not stretch,
so through each of its points runs one straight line, and along that line nothing stands out.
The sideways shifts are therefore fitted with a nose-shaped bump plus a sheet bent in one
direction, for eight directions in turn, and the relief is the smallest of the eight bumps.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from kiosk.liveness.flow import EYE_DISTANCE_PX, Field, sample, smoothed
from kiosk.vision.geometry import Image

Values = NDArray[np.float64]

_BETWEEN_EYES = np.array([39.5, 19.5])
_BENDS_RAD = np.arange(8)[:, None] * np.pi / 8
_NOSE_SPREAD = (0.18, 0.2)
_RIDGE_SPREAD = 0.2
_CHEEK_AT = 0.6
# Shifts this far (in eye distances) off the fit count half: blinks, lips and lost tracks.
_OUTLIER = 0.015


def _face_grid() -> Values:
    x, y = np.meshgrid(np.linspace(-0.675, 0.675, 19), np.arange(-0.3, 1.3, 0.075))
    inside = np.abs(x) < 0.72 - 0.3 * np.clip(y - 0.4, 0, 1)
    return np.stack([x[inside], y[inside]], axis=1)


_GRID = _face_grid()
# The points that are followed, in patch pixels, as one row.
POINTS: Field = (_GRID * EYE_DISTANCE_PX + _BETWEEN_EYES).astype(np.float32)[None]


class ReliefGauge:
    """Measures against one patch, in eye distances. Positive is a turn to the picture's right."""

    def __init__(self, patch: Image, nose_px: complex) -> None:
        nose = (np.array([nose_px.real, nose_px.imag]) - _BETWEEN_EYES) / EYE_DISTANCE_PX
        x, y = (_GRID - nose + (0, 0.05)).T
        bump = np.exp(-0.5 * ((x / _NOSE_SPREAD[0]) ** 2 + (y / _NOSE_SPREAD[1]) ** 2))
        along = x * np.cos(_BENDS_RAD) + y * np.sin(_BENDS_RAD)
        square = along * along
        bend = [square, square * along, np.exp(-0.5 * square / _RIDGE_SPREAD**2)]
        self._terms = np.stack(np.broadcast_arrays(bump, 1, x, y, x * y, *bend), axis=1)
        self._texture = _sideways_texture(patch)
        self._bump_weights = _solver(self._terms, self._texture)[:, 0]

    def bumps(self, moved: Field) -> Values:
        """The eight bumps by plain least squares, which is cheap enough for every frame."""
        return self._bump_weights @ _sideways(moved)

    def relief(self, moved: Field) -> float:
        return least(_robust_fit(self._terms, self._texture, _sideways(moved))[:, 0])

    def roundness(self, moved: Field) -> float:
        """How far the middle of the face, nose left out, has moved against the cheeks."""
        bump, one, x, y = self._terms[0, :4]
        terms = np.stack([-((x / _CHEEK_AT) ** 2), one, x, y])[None]
        return float(_robust_fit(terms, self._texture * (bump < 0.1), _sideways(moved))[0, 0])


def least(bumps: Values) -> float:
    """The bump nearest to none; none if the fits disagree about its side."""
    return float(max(bumps.min(), 0) + min(bumps.max(), 0))


def _sideways(moved: Field) -> Values:
    return np.asarray((moved[0, :, 0] - POINTS[0, :, 0]) / EYE_DISTANCE_PX, np.float64)


def _sideways_texture(patch: Image) -> Values:
    """How well a sideways shift can be seen at each point."""
    slope = cv2.Sobel(smoothed(patch), -1, 1, 0)
    energy = sample(cv2.blur(slope * slope, (7, 7)), POINTS)[0].astype(np.float64) + 1
    return np.asarray(np.minimum(energy / energy.mean(), 2))


def _robust_fit(terms: Values, texture: Values, shifts: Values) -> Values:
    weights = texture
    for _ in range(3):
        fits = _solver(terms, weights) @ shifts
        misses = shifts - (fits[:, None] @ terms)[:, 0]
        weights = (texture / (1 + (misses / _OUTLIER) ** 2))[:, None]
    return np.asarray(fits)


def _solver(terms: Values, weights: Values) -> Values:
    weighted = terms * weights
    return np.asarray(np.linalg.inv(weighted @ terms.swapaxes(1, 2)) @ weighted)
