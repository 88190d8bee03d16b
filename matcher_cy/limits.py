"""What the matchers accept."""

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _esm

MIN_SIDE_PX = 16
MAX_SIDE_PX = 256


def require_grey(face: NDArray[np.uint8]) -> None:
    if face.ndim != 2 or face.dtype != np.uint8:
        raise ValueError(f"a face must be a 2-D uint8 array, not {face.dtype} {face.shape}")
    if min(face.shape) < MIN_SIDE_PX or max(face.shape) > MAX_SIDE_PX:
        raise ValueError(f"a face's sides must be {MIN_SIDE_PX} to {MAX_SIDE_PX} px: {face.shape}")


def are_moderate(values: NDArray[np.float32]) -> bool:
    """Whether all are numbers within ±10⁶."""
    if values.dtype != np.float32:
        values = np.clip(values, -1e7, 1e7, dtype=float).astype(np.float32)
    return _esm.are_moderate(values.ravel())


def require_within(least: float, most: float, **values: float) -> None:
    for name, value in values.items():
        if not least <= value <= most:
            raise ValueError(f"{name} must be from {least:g} to {most:g}, not {value}")
