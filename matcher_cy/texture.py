"""A face as slope and curvature by direction, which light changes far less than grey levels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from matcher_cy import _texture
from matcher_cy.pictures import require_grey

CELL_PX = 4
CHANNELS = _texture.CHANNEL_COUNT

# Added before the logarithm, so that noise in black does not become texture.
_BLACK_LEVEL = 8
# The slope and curvature of a cell of camera noise; flatter regions are not amplified.
_NOISE = np.array([0.016, 0.02], np.float32)


def texture_of(face: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[row, column, channel], a cell for each 4×4 px."""
    require_grey(face)
    rows, cols = face.shape
    if rows % CELL_PX or cols % CELL_PX:
        raise ValueError(f"a face's sides must be multiples of {CELL_PX} px: {face.shape}")
    haar_band = cv2.resize(face, (cols // 2, rows // 2), interpolation=cv2.INTER_AREA)
    sharp = np.log(cv2.GaussianBlur(haar_band.astype(np.float32), (5, 5), 0.6) + _BLACK_LEVEL)
    cells, energy = _texture.cells_of(sharp, cv2.GaussianBlur(sharp, (5, 5), 0.8))
    surroundings = cv2.GaussianBlur(energy, (11, 11), 2) + _NOISE
    return _texture.compress(cv2.GaussianBlur(cells, (3, 3), 0.6), surroundings)
