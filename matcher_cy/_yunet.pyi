from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from matcher_cy.network_file import Layer

class Units:
    def __init__(
        self, stem: Layer, units: Sequence[tuple[Layer, Layer, int, bool, int]], level: int
    ) -> None: ...
    def run(self, grey: NDArray[np.uint8], wanted: Sequence[int]) -> list[NDArray[np.float32]]: ...

def proposals(
    cells: NDArray[np.float32], stride: float, least_score: float
) -> list[list[float]]: ...
