"""When to run the detector, which costs a hundred times more than noticing movement."""

import cv2
import numpy as np

from kiosk.faces.finding.geometry import Image, shrunk_grey

_THUMBNAIL = (48, 36)
_CHANGED_LEVELS = 8
_CHANGED_PIXELS = 4

# Someone who has stopped moving is still sought this many times, once at each tilt.
_SEARCHES_AFTER_MOVEMENT = 4
# Nor does a missed face stay missed for want of movement.
_IDLE_INTERVAL_S = 1.0
# A view that has not changed through this many searches has little left to give.
_SEARCHES_UNTIL_SETTLED, _SETTLED_INTERVAL_S = 16, 4.0
# An arrival gets a burst of searches; endless movement, such as a tree, gets a trickle.
_BURST = 10
_BURST_INTERVAL_S = 0.1
_SUSTAINED_PER_S = 3
_SEARCHES_UNTIL_RESTLESS = 20


class SearchGate:
    def __init__(self) -> None:
        self._searched_view: Image | None = None
        self._searched_s = 0.0
        self._allowance = float(_BURST)
        self._searches_unchanged = _SEARCHES_AFTER_MOVEMENT
        self._searches_in_vain = 0

    @property
    def is_restless(self) -> bool:
        """Whether the view has long kept changing, with no face in it."""
        return self._searches_in_vain > _SEARCHES_UNTIL_RESTLESS

    def wake(self) -> None:
        """Search as if something had moved."""
        self._searches_unchanged = 0

    def opens(self, image: Image, time_s: float, *, following: bool = False) -> bool:
        """Whether to search this frame. A face that is being followed earns no burst by moving."""
        first = self._searched_view is None
        waited_s = 0.0 if first else time_s - self._searched_s
        allowance = min(self._allowance + waited_s * _SUSTAINED_PER_S, _BURST)
        gap_s = 1 / _SUSTAINED_PER_S if following else _BURST_INTERVAL_S
        if not first and (waited_s < gap_s or allowance < 1):
            return False
        view = shrunk_grey(image, *_THUMBNAIL)
        if self._has_changed(view):
            self.wake()
        if waited_s < self._interval_s():
            return False
        self._searched_view, self._searched_s = view, time_s
        self._allowance = allowance - 1
        self._searches_unchanged += 1
        has_settled = self._searches_unchanged >= _SEARCHES_AFTER_MOVEMENT
        self._searches_in_vain = 0 if following or has_settled else self._searches_in_vain + 1
        return True

    def _interval_s(self) -> float:
        if self._searches_unchanged < _SEARCHES_AFTER_MOVEMENT:
            return 0.0
        settled = self._searches_unchanged >= _SEARCHES_UNTIL_SETTLED
        return _SETTLED_INTERVAL_S if settled else _IDLE_INTERVAL_S

    def _has_changed(self, view: Image) -> bool:
        """Compares with the last view searched, not the last frame, so that creeping adds up."""
        if self._searched_view is None:
            return True
        changed = cv2.absdiff(view, self._searched_view) > _CHANGED_LEVELS
        return bool(np.count_nonzero(changed) >= _CHANGED_PIXELS)
