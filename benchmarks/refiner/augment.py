"""What a door does to a picture: glasses, covers, harsh light, blur, noise and tight framing."""

import cmath

import cv2
import numpy as np
from numpy.random import Generator

from benchmarks.refiner.teacher import MIRRORED
from kiosk.faces.finding.geometry import Image, Points


def vary(grey: Image, points: Points, other: Image, rng: Generator) -> tuple[Image, Points]:
    """A changed copy of a picture, with its landmarks. Covers are cut from `other`."""
    if rng.random() < 0.5:
        grey, points = grey[:, ::-1], (grey.shape[1] - 1 - points.conj())[MIRRORED]
    grey, points = _stretch(grey, points, rng)
    if rng.random() < 0.25:
        _draw_glasses(grey, points, rng)
    if rng.random() < 0.35:
        _cover(grey, points, other, rng)
    if rng.random() < 0.3:
        grey, points = _crop(grey, points, rng)
    if rng.random() < 0.5:
        grey = _relight(grey, points, rng)
    return _degrade(grey, rng), points


def _pixel(point: complex) -> tuple[int, int]:
    return round(point.real), round(point.imag)


def _stretch(grey: Image, points: Points, rng: Generator) -> tuple[Image, Points]:
    """Other proportions, as more people and nearer lenses would give; also trims the margin."""
    linear = np.eye(2) * rng.uniform(0.75, 1.1) + rng.normal(0, 0.035, (2, 2))
    xy = np.column_stack([points.real, points.imag])
    shift = 88 - linear @ xy.mean(axis=0)
    matrix = np.column_stack([linear, shift])
    grey = cv2.warpAffine(grey, matrix, (176, 176), borderMode=cv2.BORDER_REPLICATE)
    return grey, ((xy @ linear.T + shift) @ [1, 1j]).astype(np.complex64)


def _draw_glasses(grey: Image, points: Points, rng: Generator) -> None:
    across = complex(points[1] - points[0])
    centres = points[:2] + across * complex(rng.normal(0, 0.03), rng.uniform(-0.03, 0.14))
    axes = _pixel(abs(across) * complex(rng.uniform(0.33, 0.45), rng.uniform(0.2, 0.38)))
    roll, shade = np.degrees(cmath.phase(across)), int(rng.choice([10, 40, 80, 200]))
    thickness = cv2.FILLED if rng.random() < 0.25 else int(rng.integers(1, 3))
    for centre in centres:
        cv2.ellipse(grey, _pixel(centre), axes, roll, 0, 360, shade, thickness, cv2.LINE_AA)
        if rng.random() < 0.3:
            glint = centre + across * complex(*rng.normal(0, 0.15, 2))
            cv2.circle(grey, _pixel(glint), int(rng.integers(1, 4)), 240, cv2.FILLED, cv2.LINE_AA)
    bridge = _pixel(centres[0] + 0.38 * across), _pixel(centres[1] - 0.38 * across)
    cv2.line(grey, *bridge, shade, 1, cv2.LINE_AA)


def _cover(grey: Image, points: Points, other: Image, rng: Generator) -> None:
    unit = abs(points[1] - points[0])
    if rng.random() < 0.25:
        centre = points[3:].mean() + 1j * unit * rng.uniform(0.1, 0.6)
        half = unit * complex(1.2, 0.7)
    else:
        centre = points.mean() + unit * complex(*rng.uniform(-0.8, 0.8, 2))
        half = unit * complex(*rng.uniform(0.2, 0.7, 2))
    left, top = np.maximum(_pixel(centre - half), 0)
    right, bottom = _pixel(centre + half)
    patch = grey[top:bottom, left:right]
    kind = rng.random()
    if kind < 0.4:
        patch[:] = rng.choice([0, 255, *rng.integers(0, 256, 3)])
    elif kind < 0.5:
        patch[:] = rng.integers(0, 256, patch.shape)
    else:
        patch[:] = other[::-1][: patch.shape[0], : patch.shape[1]]


def _crop(grey: Image, points: Points, rng: Generator) -> tuple[Image, Points]:
    unit = abs(points[1] - points[0])
    before = unit * complex(rng.uniform(0.25, 0.9), rng.uniform(0.35, 1.6))
    after = unit * complex(rng.uniform(0.25, 0.9), rng.uniform(0.25, 1.0))
    left, top = np.maximum(_pixel(complex(points.real.min(), points.imag.min()) - before), 0)
    right, bottom = _pixel(complex(points.real.max(), points.imag.max()) + after)
    if rng.random() < 0.7:
        return grey[top:bottom, left:right], points - np.complex64(complex(left, top))
    framed = np.full_like(grey, rng.integers(0, 256))
    framed[top:bottom, left:right] = grey[top:bottom, left:right]
    return framed, points


def _relight(grey: Image, points: Points, rng: Generator) -> Image:
    """A shadow with a wavering edge across the face, then another exposure."""
    coarse = 14
    x, y = np.meshgrid(*(np.linspace(0, side, coarse) for side in grey.shape[::-1]))
    towards_light = cmath.rect(1 / abs(points[1] - points[0]), rng.uniform(0, 2 * np.pi))
    depth = ((x + 1j * y - points[2]) * towards_light).real + rng.normal(0, 0.15, x.shape)
    lit = 0.5 + 0.5 * np.tanh(depth * rng.uniform(0.5, 6))
    gain = (1 - rng.uniform(0, 0.95) * lit) * np.exp(rng.uniform(-0.9, 0.5))
    curve = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** np.exp(rng.normal(0, 0.35))
    gains = cv2.resize(gain.astype(np.float32), grey.shape[::-1])
    return cv2.convertScaleAbs(cv2.LUT(grey, curve.astype(np.float32)) * gains)


def _degrade(grey: Image, rng: Generator) -> Image:
    kind = rng.random()
    if kind < 0.25:
        sigma_x, sigma_y = rng.uniform(0.3, 1.8, 2)
        grey = cv2.GaussianBlur(grey, (7, 7), sigma_x, sigmaY=sigma_y)
    elif kind < 0.55:
        # LFW is softer than a face near a camera.
        amount = rng.uniform(0.3, 1.5)
        grey = cv2.addWeighted(grey, 1 + amount, cv2.GaussianBlur(grey, (5, 5), 1.2), -amount, 0)
    if rng.random() < 0.35:
        spread = int(rng.integers(1, 9))
        noise = rng.integers(0, 2 * spread + 1, grey.shape, dtype=np.uint8)
        grey = cv2.addWeighted(grey, 1, noise, 1, -spread)
    return grey
