import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

CHANNEL_COUNT: int
CELLS_PER_SIDE: int
MOST_DIMENSIONS: int

def cells_of(sharp: MatLike, soft: MatLike) -> NDArray[np.float32]: ...
def compress(cells: MatLike, gains: MatLike) -> NDArray[np.uint8]: ...
def project(
    texture: NDArray[np.uint8],
    corners: NDArray[np.int32],
    basis: NDArray[np.int8],
    bias: NDArray[np.int32],
    length: float,
    flat: float,
) -> NDArray[np.int8]: ...
