"""One picture from a source, with its time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Frame:
    image_bgr: Image
    """Rows × columns × 3."""
    time_s: float
    """The monotonic clock for a camera; seconds from the start for a replay."""
