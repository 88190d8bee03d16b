import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

def gradients(grey: MatLike) -> NDArray[np.float32]: ...
def quantise(dx: MatLike, dy: MatLike, contrast: MatLike, unit: float) -> NDArray[np.int16]: ...
def trace(
    edge_map: MatLike,
    dx: NDArray[np.int16],
    dy: NDArray[np.int16],
    shortest_chain: int,
    tolerance: float,
    longest: float,
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]: ...
