import numpy as np
from numpy.typing import NDArray

CHANNEL_COUNT: int

def texture(face: NDArray[np.uint8]) -> NDArray[np.uint8]: ...
