"""A face as slope and curvature by direction, which light changes far less than grey levels."""

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _texture
from matcher_cy.limits import require_grey

CELL_PX = 4
CHANNELS = _texture.CHANNEL_COUNT
# What each channel becomes in a mirror: slopes, then valleys and ridges, by direction.
_MIRRORED = np.array([4, 3, 2, 1, 0, 7, 6, 5, 8, 11, 10, 9, 12, 15, 14, 13])


def texture_of(face: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[row, column, channel], a cell for each 4×4 px.

    Each value is 100 × the root of that channel's share of the slope or curvature around it.
    """
    require_grey(face)
    rows, cols = face.shape
    if rows % CELL_PX or cols % CELL_PX:
        raise ValueError(f"a face's sides must be multiples of {CELL_PX} px: {face.shape}")
    return _texture.texture(np.ascontiguousarray(face))


def mirrored(texture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The texture of the face's mirror image."""
    return texture[:, ::-1].take(_MIRRORED, axis=2)
