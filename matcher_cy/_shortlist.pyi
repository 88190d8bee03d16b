import numpy as np
from numpy.typing import NDArray

def correlate(
    rows: NDArray[np.int8], chosen: NDArray[np.intp], probe: NDArray[np.int16]
) -> NDArray[np.int32]: ...
def estimate(
    codes: NDArray[np.uint8], probe: NDArray[np.int8], level: int
) -> NDArray[np.int32]: ...
