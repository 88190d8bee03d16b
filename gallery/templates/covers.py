"""Which blocks of an enrolled face are hidden by something else.

Two people in the same mask or sunglasses match perfectly where it lies. So a cover is left out of
the template, and wins no votes for anybody.
"""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray

WEIGHTS_FILE = files("gallery").joinpath("covers.npz")

_CELLS, _POOLED = np.s_[8:53, 11:46], (14, 18)
_INPUT_SCALE = 200
# Log-odds. A full beard can pass for a scarf, so the doubt goes to the face.
_SURE = 1.0


def cover_features(texture: NDArray[np.uint8]) -> NDArray[np.float32]:
    region = texture[_CELLS].astype(np.float32) / _INPUT_SCALE
    return np.asarray(cv2.resize(cv2.blur(region, (2, 2)), _POOLED), np.float32).ravel()


@cache
def _layers() -> list[NDArray[np.float32]]:
    """Each has its biases as a last row."""
    with WEIGHTS_FILE.open("rb") as file:
        return [weights.astype(np.float32) for weights in np.load(file).values()]


def covered_sites(texture: NDArray[np.uint8]) -> NDArray[np.bool_]:
    hidden, output = _layers()
    active = np.maximum(cover_features(texture) @ hidden[:-1] + hidden[-1], 0)
    covered: NDArray[np.bool_] = active @ output[:-1] + output[-1] > _SURE
    return covered
