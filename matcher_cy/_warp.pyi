import numpy as np
from numpy.typing import NDArray

MOST_SIDE_PX: int

def square(
    grey: NDArray[np.uint8], factor: complex, shift: complex, side: int
) -> NDArray[np.uint8]: ...
def relief(
    grey: NDArray[np.uint8], depths: NDArray[np.float32], matrix: NDArray[np.float32]
) -> NDArray[np.uint8]: ...
