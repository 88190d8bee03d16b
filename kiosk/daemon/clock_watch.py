"""Notices the clock jumping, and says whether an event's time can be believed."""

import time

from kiosk.core.clock import Standing, TrustedClock

JUMP_S = 120.0


def _offset_s() -> float:
    return time.time() - time.monotonic()


class ClockWatch:
    def __init__(self, clock: TrustedClock) -> None:
        self._clock = clock
        self._offset_s = _offset_s()
        self.standing = Standing.UNCHECKED
        self.jumped = False
        self.check()

    def check(self) -> None:
        """Reads the disk. The first synchronisation is a jump too, but a trusted one."""
        offset_s = _offset_s()
        self.standing = self._clock.standing()
        moved = abs(offset_s - self._offset_s) > JUMP_S
        self._offset_s = offset_s
        if self.standing is Standing.UNCHECKED:
            self.jumped = self.jumped or moved
        else:
            self.jumped = self.standing is not Standing.TRUSTED

    def trusted(self) -> bool:
        """Touches no disk, so the door's thread may ask; yet it sees a jump at once."""
        return abs(_offset_s() - self._offset_s) <= JUMP_S and self.standing is Standing.TRUSTED
