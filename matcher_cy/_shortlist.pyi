import numpy as np
from numpy.typing import NDArray

def products(
    rows: NDArray[np.uint8], chosen: NDArray[np.intp] | None, probe: NDArray[np.int8], level: int
) -> NDArray[np.int32]: ...
