import numpy as np
from numpy.typing import NDArray

from matcher_cy.stringface import EdgeParams

def trace(
    face: NDArray[np.uint8], params: EdgeParams
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]: ...
