"""Which vector instructions the kernels use: the best that this CPU has.

| Level | x86-64            | aarch64 |
|-------|-------------------|---------|
| 0     | SSE2              | NEON    |
| 1     | AVX2 and FMA      |         |
| 2     | AVX-512 with VNNI |         |
"""

from matcher_cy._network import BEST_LEVEL

__all__ = ["BEST_LEVEL", "LEVEL"]

LEVEL = BEST_LEVEL
