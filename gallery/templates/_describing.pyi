import numpy as np
from numpy.typing import NDArray

def share_in_shadow(pixels: NDArray[np.uint8], level: float) -> float: ...
def changes(strip: NDArray[np.uint8]) -> tuple[int, int]: ...
def pack_strings(
    vertices: NDArray[np.float32],
    joined: NDArray[np.uint8],
    covered: NDArray[np.uint8],
    left: float,
    top: float,
    step: float,
) -> bytes: ...
def unpack_strings(packed: bytearray) -> tuple[NDArray[np.float32], NDArray[np.bool_]]: ...
