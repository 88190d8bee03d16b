"""A face found in a picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Face:
    """Five (x, y) landmarks in the picture's pixels, in the order of `MEAN_LANDMARKS`."""

    landmarks: NDArray[np.float32]

    @property
    def eye_distance_px(self) -> float:
        return float(np.linalg.norm(self.landmarks[1] - self.landmarks[0]))
