"""What is kept of one picture of a face."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SHOT_SIZE_PX = 224

# Where an average face's landmarks lie in a shot: the eye on the picture's left, the other eye,
# the tip of the nose and the mouth's corners, as (x, y).
MEAN_LANDMARKS: NDArray[np.float32] = np.array(
    [[72, 84], [152, 84], [112, 130], [77, 164], [147, 164]], dtype=np.float32
)


@dataclass(frozen=True, eq=False)
class Shot:
    """An upright grey crop with a margin round the face, and the five landmarks within it."""

    crop: NDArray[np.uint8]
    landmarks: NDArray[np.float32]
