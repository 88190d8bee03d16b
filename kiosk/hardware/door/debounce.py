"""Believes a switch only once it has stopped bouncing."""

import math
from collections.abc import Mapping

from kiosk.hardware.door.pins import Input

SETTLE_S = 0.03


class Debouncer:
    def __init__(self, levels: Mapping[Input, bool]) -> None:
        self._settled = dict(levels)
        self._settles_at_s: dict[Input, float] = {}

    def changes(self, levels: Mapping[Input, bool], now_s: float) -> dict[Input, bool]:
        """The inputs that have newly settled. Call on every edge, and at `deadline_s`."""
        changed = {}
        for role, level in levels.items():
            if level == self._settled[role]:
                self._settles_at_s.pop(role, None)
            elif now_s >= self._settles_at_s.setdefault(role, now_s + SETTLE_S):
                del self._settles_at_s[role]
                changed[role] = self._settled[role] = level
        return changed

    @property
    def deadline_s(self) -> float:
        return min(self._settles_at_s.values(), default=math.inf)
