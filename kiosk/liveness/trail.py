"""Following the skin of one face from frame to frame, to find a turn that shows depth."""

from collections import deque
from dataclasses import dataclass, field

import cv2
import numpy as np

from kiosk.liveness.flow import PATCH_PX, PIXELS, Field, Flow, likeness, sample
from kiosk.liveness.relief import POINTS, ReliefGauge, least
from kiosk.liveness.sight import Keyframe, Sight

# In eye distances. A 15° turn gives about 0.04, and bent paper under 0.01.
LEAST_RELIEF = 0.02
# Frame-to-frame flow reads low, so it only nominates a turn for measuring.
_NOMINATING_RELIEF = 0.013
# A print that is flat round a hole gives about 0, and a head twice its relief.
_LEAST_ROUNDNESS = 0.012
# The root sum of squares of the steps, over their sum. It is 1 for a cut between two photos,
# 0.71 for a cut with a blended frame, more for jitter, and 0.5 for four even steps.
_MOST_ABRUPTNESS = 0.65
_LEAST_STEP_LIKENESS = 0.88
_LEAST_TURN_LIKENESS = 0.8
_TILTED_BY = 0.06

_TRACK_EVERY_S = 0.26
_LONGEST_TURN_S = 4.0
_COARSE: Field = np.asarray(cv2.resize(PIXELS, None, fx=0.25, fy=0.25), np.float32)


@dataclass(frozen=True)
class Turn:
    """Two views of one unbroken surface, between which it moved as a solid."""

    start: Keyframe
    end: Keyframe


@dataclass(eq=False)
class _Track:
    """Where the points of one earlier frame have gone since."""

    start: Keyframe
    gauge: ReliefGauge
    points: Field = field(default_factory=POINTS.copy)
    coarse: Field = field(default_factory=_COARSE.copy)
    relief: float = 0.0
    mean_bump: float = 0.0
    squared_steps: float = 0.0

    def advance(self, shifts: Field) -> None:
        self.points += sample(shifts, self.points)
        self.coarse += sample(shifts, self.coarse)
        bumps = self.gauge.bumps(self.points)
        before, self.mean_bump = self.mean_bump, float(bumps.mean())
        self.squared_steps += (self.mean_bump - before) ** 2
        self.relief = least(bumps)

    @property
    def tilted(self) -> bool:
        """Whether the face has grown narrower or wider, as a sheet swung by 20° does."""
        width, height = (self.points[0].std(axis=0) / POINTS[0].std(axis=0)).tolist()
        return bool(abs(width / height - 1) > _TILTED_BY)

    @property
    def nominated(self) -> bool:
        gradual = self.squared_steps <= (_MOST_ABRUPTNESS * self.mean_bump) ** 2
        return gradual and abs(self.relief) >= _NOMINATING_RELIEF


class Trail:
    """The last few seconds of one face. A frame unlike the one before it starts the trail anew."""

    def __init__(self) -> None:
        self.moved_without_depth = False
        self._flow = Flow()
        self._tracks: deque[_Track] = deque()
        self._last: Sight | None = None

    def add(self, sight: Sight) -> None:
        if not self._reach(sight):
            self._tracks.clear()
        self._last = sight
        while self._tracks and sight.time_s - self._tracks[0].start.time_s > _LONGEST_TURN_S:
            self._tracks.popleft()
        if not self._tracks or sight.time_s - self._tracks[-1].start.time_s >= _TRACK_EVERY_S:
            self._tracks.append(_Track(Keyframe.of(sight), ReliefGauge(sight.patch, sight.nose_px)))

    def turn(self) -> Turn | None:
        """The clearest turn that ends at the latest frame."""
        nominated = [track for track in self._tracks if track.nominated]
        if self._last is None or not nominated:
            self.moved_without_depth |= any(track.tilted for track in self._tracks)
            return None
        track = max(nominated, key=lambda track: abs(track.relief))
        return (
            Turn(track.start, Keyframe.of(self._last))
            if self._confirmed(track, self._last)
            else None
        )

    def _reach(self, sight: Sight) -> bool:
        if self._last is None:
            return False
        flow = self._flow.between(self._last.patch, sight.patch)
        if (
            likeness(self._last.patch, POINTS, sight.patch, sample(flow, POINTS))
            < _LEAST_STEP_LIKENESS
        ):
            return False
        shifts = flow - PIXELS
        for track in self._tracks:
            track.advance(shifts)
        return True

    def _confirmed(self, track: _Track, end: Sight) -> bool:
        """Measured again straight from first frame to last, so that drift adds nothing."""
        first = track.start.patch
        guess = PIXELS + cv2.resize(track.coarse - _COARSE, (PATCH_PX, PATCH_PX))
        moved = sample(self._flow.refined(first, end.patch, guess), POINTS)
        side = np.sign(track.relief)
        self.dbg = (
            side * track.relief * 40,
            track.squared_steps**0.5 / abs(track.mean_bump),
            side * track.gauge.relief(moved) * 40,
            side * track.gauge.roundness(moved) * 40,
            likeness(first, POINTS, end.patch, moved),
        )
        return bool(
            likeness(first, POINTS, end.patch, moved) >= _LEAST_TURN_LIKENESS
            and side * track.gauge.roundness(moved) >= _LEAST_ROUNDNESS
            and side * track.gauge.relief(moved) >= LEAST_RELIEF
        )
