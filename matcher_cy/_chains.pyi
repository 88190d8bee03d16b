import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

def trace(
    edge_map: MatLike,
    dx: NDArray[np.int16],
    dy: NDArray[np.int16],
    shortest_chain: int,
    tolerance: float,
    longest: float,
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]: ...
