"""Counts, and how far they can be trusted."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_Z_95 = 1.96


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, happened: Iterable[object]) -> Self:
        flags = [bool(each) for each in happened]
        return cls(sum(flags), len(flags))

    @property
    def share(self) -> float:
        return self.count / self.total

    @property
    def bounds(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest at counts of none and of all."""
        spread = _Z_95**2 / self.total
        reach = math.sqrt(spread * self.share * (1 - self.share) + spread**2 / 4)
        middle = self.share + spread / 2
        return max((middle - reach) / (1 + spread), 0), min((middle + reach) / (1 + spread), 1)
