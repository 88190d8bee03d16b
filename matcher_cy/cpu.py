"""Which vector instructions the kernels use: the best that this CPU has.

| Level | x86-64            | aarch64                 |
|-------|-------------------|-------------------------|
| 0     | SSE2              | NEON (Pi 4)             |
| 1     | AVX2 and FMA      | its dot products (Pi 5) |
| 2     | AVX-512 with VNNI |                         |
"""

import numpy as np
from numpy.typing import NDArray

from matcher_cy import _dsplus

BEST_LEVEL = LEVEL = _dsplus.BEST_LEVEL


def aligned(size: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size]
