from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from matcher_cy.network_file import Block, Layer

MAX_BLOCKS: int
MAX_CHANNELS: int
TILE_PX: int

class Units:
    def __init__(
        self, stem: Layer, units: Sequence[tuple[Layer, Layer, int, bool, int]], level: int
    ) -> None: ...
    def run(self, grey: NDArray[np.uint8], wanted: Sequence[int]) -> list[NDArray[np.float32]]: ...

class Program:
    scratch_size: int
    def __init__(
        self, blocks: Sequence[Block], side: int, level: int, fixed_point: bool
    ) -> None: ...
    def run(
        self, face: NDArray[np.uint8], scratch: NDArray[np.float32], out: NDArray[np.float32]
    ) -> None: ...

def proposals(
    cells: NDArray[np.float32], stride: float, least_score: float
) -> list[list[float]]: ...
