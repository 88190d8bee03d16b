from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from matcher_cy.network_file import Block

MAX_BLOCKS: int
MAX_CHANNELS: int
TILE_PX: int

class Program:
    scratch_size: int
    def __init__(
        self, blocks: Sequence[Block], side: int, level: int, fixed_point: bool
    ) -> None: ...
    def run(
        self, face: NDArray[np.uint8], scratch: NDArray[np.float32], out: NDArray[np.float32]
    ) -> None: ...
