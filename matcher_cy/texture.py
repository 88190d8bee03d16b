"""A face as slope and curvature by direction, which light changes far less than grey levels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from matcher_cy import _texture
from matcher_cy.limits import require_grey

CELL_PX = 4
CHANNELS = _texture.CHANNEL_COUNT

# Added before the logarithm, so that noise in black does not become texture.
_BLACK_LEVEL = 8
# The slope and curvature of a cell of camera noise; flatter regions are not amplified.
_NOISE = np.array([[0.016], [0.02]], np.float32)
_FULL_SCALE = 100


def texture_of(face: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[row, column, channel], a cell for each 4×4 px.

    Each value is 100 × the root of that channel's share of the slope or curvature around it.
    """
    require_grey(face)
    rows, cols = face.shape
    if rows % CELL_PX or cols % CELL_PX:
        raise ValueError(f"a face's sides must be multiples of {CELL_PX} px: {face.shape}")
    haar_band = cv2.resize(face, (cols // 2, rows // 2), interpolation=cv2.INTER_AREA)
    sharp = np.log(cv2.GaussianBlur(haar_band.astype(np.float32), (5, 5), 0.6) + _BLACK_LEVEL)
    planes = _texture.cells_of(sharp, cv2.GaussianBlur(sharp, (5, 5), 0.8))
    _, rows, cols = planes.shape
    surroundings = np.stack([cv2.GaussianBlur(each, (11, 11), 2) for each in planes[CHANNELS:]])
    # The planes' empty rims let them be blurred as one tall picture.
    tall = planes[:CHANNELS].reshape(-1, cols)
    pooled = cv2.GaussianBlur(tall, (3, 3), 0.6, borderType=cv2.BORDER_CONSTANT)
    gains = _FULL_SCALE**2 / (surroundings.reshape(2, -1) + _NOISE)
    channels = _texture.compress(pooled.reshape(CHANNELS, -1), gains)
    return np.asarray(cv2.transpose(channels), np.uint8).reshape(rows, cols, CHANNELS)
