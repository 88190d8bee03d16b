import numpy as np
from numpy.typing import NDArray

def products(rows: NDArray[np.uint8], probe: NDArray[np.int8], level: int) -> NDArray[np.int32]: ...
def nearest(
    rows: NDArray[np.uint8],
    codes: NDArray[np.uint8],
    names: list[str],
    probe: NDArray[np.int8],
    read: int,
    wanted: int,
    level: int,
) -> dict[str, int]: ...
