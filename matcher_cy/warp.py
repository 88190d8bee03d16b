"""Bilinear resampling of a grey picture, with its borders replicated.

The pixels are those of OpenCV's `warpAffine` and `remap`, which take three times as long.
"""

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _warp
from matcher_cy.limits import require_within

Grey = NDArray[np.uint8]

_MOST_SOURCE_PX = 32_767


def as_source(grey: Grey) -> Grey:
    """The picture as the kernels need it: contiguous, and of at least 2×2 pixels."""
    if grey.ndim != 2 or grey.dtype != np.uint8 or not grey.size:
        raise ValueError(f"a picture must be a 2-D uint8 array, not {grey.dtype} {grey.shape}")
    if max(grey.shape) > _MOST_SOURCE_PX:
        raise ValueError(f"a picture's sides may be {_MOST_SOURCE_PX} px at most")
    return np.ascontiguousarray(grey) if min(grey.shape) > 1 else np.pad(grey, (0, 1), "edge")


def sample_square(grey: Grey, factor: complex, shift: complex, side_px: int) -> Grey:
    """The square whose point x + iy lies at `factor` × (x + iy) + `shift` in the picture."""
    require_within(1, _warp.MOST_SIDE_PX, side_px=side_px)
    return _warp.square(as_source(grey), factor, shift, side_px)


def sample_relief(grey: Grey, depths: NDArray[np.float32], matrix: NDArray[np.floating]) -> Grey:
    """A picture the shape of `depths`, whose (x, y) lies at (x, y, depth, 1) @ `matrix`."""
    if depths.ndim != 2 or matrix.shape != (4, 2):
        raise ValueError("a relief needs 2-D depths and a 4×2 matrix")
    require_within(1, _warp.MOST_SIDE_PX, width_px=depths.shape[1])
    floats = (np.ascontiguousarray(each, np.float32) for each in (depths, matrix))
    return _warp.relief(as_source(grey), *floats)
