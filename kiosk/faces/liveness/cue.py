"""The cue to turn, which no recording can foresee, and one visitor's answers to it.

Time is cut into slots as long as people's reactions vary. In each round one slot, and one side,
is drawn. Whenever a recording turns its head, it is therefore right one time in six, and two
cues leave it one in 36.
"""

import math
import random
from collections import Counter, deque
from enum import Enum, auto
from typing import NamedTuple, Protocol

from kiosk.faces.liveness.swing import Bearing, Swing


class _Round(NamedTuple):
    slot_s: float
    slots: int


# For an owner who has chosen one quick cue; as a rule; and with longer to answer, after a miss.
_QUICK = _Round(1.3, 2)
_USUAL = _Round(1.3, 3)
_CAREFUL = _Round(1.45, 3)
_UNSIDED = _Round(1.35, 6)
# The quickest reaction.
_SOONEST_S = 0.24

# How long someone may take to face the camera and hold still, and to finish a turn.
_SETTLE_S = 5.0
_FINISH_S = 1.6
# A light that still flashed once they had begun to turn back would be taken for another cue.
_COMING_BACK_SHARE = 0.7
# A camera may be mounted to one side, so after a while any steady pose will do.
_FACING_DEG = 14.0
_BACK_AGAIN_DEG = 4.0
_ANY_POSE_AFTER_S = 2.5
_ROUNDS_UNANSWERED = 2
_MOST_FAILURES = 3  # of each kind: wrong turns, and right ones that showed no depth


class Cue(Enum):
    """Left and right are the visitor's own."""

    HOLD = auto()
    LEFT = auto()
    RIGHT = auto()
    EITHER = auto()


_SIDES = {Cue.LEFT: (1,), Cue.RIGHT: (-1,), Cue.EITHER: (1, -1)}


class Cueing(Protocol):
    """The door's part in the cued turn."""

    sided: bool
    lag_s: float  # by which the pictures are later than a wired camera's

    def show(self, cue: Cue | None) -> float:
        """Returns the time, on the frames' clock. None ends the cue."""

    def owed(self, visit_id: int, person_id: str) -> int:
        """How many right answers in a row let them in. 0: they are not to be cued just now."""

    def turned(self, person_id: str, right: bool) -> None:
        """A turn is not `right` if it came at the wrong moment, or went the wrong way."""


class Caller:
    """Calls the cues at one door. Everyone who is waiting sees the same lights, and may answer."""

    def __init__(self, cueing: Cueing, chance: random.Random | None = None) -> None:
        self.cueing = cueing
        self._chance = chance or random.SystemRandom()
        self._cues = (Cue.LEFT, Cue.RIGHT) if cueing.sided else (Cue.EITHER,)
        self._round = _CAREFUL if cueing.sided else _UNSIDED
        self.longest_round_s = self._round.slot_s * self._round.slots
        self._coming: list[Cue] = []
        self._called: deque[tuple[Cue, float, float]] = deque(maxlen=3)
        self._showing: Cue | None = None
        self._next_s = -math.inf

    def step(self, challenges: list["Challenge"], time_s: float) -> None:
        """Call after each frame, with the challenges of the faces that are there."""
        stages = {challenge.stage for challenge in challenges}
        if Stage.TURNING in stages or any(each.is_between_cues for each in challenges):
            for challenge in challenges:
                challenge.wait_in_line(time_s)
        # A cue called for a bystander would catch whoever is half-way through still turning back.
        if Stage.READY in stages and not any(each.is_between_cues for each in challenges):
            if time_s >= self._next_s:
                self._next_slot(challenges)
            return
        self._coming.clear()
        self._next_s = -math.inf
        if Stage.READY not in stages:
            self._called.clear()
        if Stage.TURNING not in stages:
            wanted = Cue.HOLD if Stage.SETTLING in stages else None
            if wanted is not self._showing:
                self._show(wanted)

    def asked_for(self, swing: Swing, last_answer: Swing | None) -> bool:
        """No cue can be answered twice."""
        return any(
            swing.side in _SIDES.get(cue, ()) and 0 <= swing.began_s - at_s - _SOONEST_S < slot_s
            for cue, at_s, slot_s in self._called
            if last_answer is None or at_s > last_answer.began_s
        )

    def _next_slot(self, challenges: list["Challenge"]) -> None:
        """Timed from when the lights really change, so that no two slots overlap."""
        if not self._coming:
            self._draw_round(challenges)
        cue = self._coming.pop(0)
        shown_s = self._show(cue)
        self._called.append((cue, shown_s + self.cueing.lag_s, self._round.slot_s))
        self._next_s = shown_s + self._round.slot_s

    def _draw_round(self, challenges: list["Challenge"]) -> None:
        if self.cueing.sided:
            self._round = min(each.round for each in challenges if each.owed)
        sides = {side for each in challenges for side in each.sides}
        cue = self._chance.choice([cue for cue in self._cues if sides & set(_SIDES[cue])])
        self._coming = [cue] + [Cue.HOLD] * (self._round.slots - 1)
        self._chance.shuffle(self._coming)

    def _show(self, cue: Cue | None) -> float:
        self._showing = cue
        return self.cueing.show(cue)


class Stage(Enum):
    WAITING = auto()  # for the door, which has no cue for them just now
    SETTLING = auto()
    READY = auto()  # only now is a turn an answer, right or wrong
    TURNING = auto()  # the last answer was right, and has yet to show depth
    OVER = auto()


class Challenge:
    """One recognised visitor. Holding still through a cue costs nothing: it is no guess."""

    def __init__(
        self, caller: Caller, bearing: Bearing, visit_id: int, person_id: str, time_s: float
    ) -> None:
        self.stage = Stage.WAITING
        self.answer: Swing | None = None
        self.missed = False
        self.owed = 0
        self._caller, self._bearing = caller, bearing
        self._visit_id, self._person_id = visit_id, person_id
        self._since_s = time_s
        self._rest_deg: float | None = None
        self._furthest_deg = 0.0
        self._right = 0
        self._failures: Counter[Stage] = Counter()

    @property
    def is_between_cues(self) -> bool:
        return self.stage is Stage.SETTLING and self._right > 0

    @property
    def round(self) -> _Round:
        return _CAREFUL if self.missed else _QUICK if self.owed == 1 else _USUAL

    @property
    def sides(self) -> tuple[int, ...]:
        """Once only depth is lacking, the other side: many a face shows it better one way."""
        return (-self.answer.side,) if self.answer and 0 < self.owed <= self._right else (1, -1)

    def step(self, time_s: float) -> None:
        """Call with each frame, once the bearing has it."""
        self.owed = owed = self._caller.cueing.owed(self._visit_id, self._person_id)
        if self.stage is not Stage.TURNING and bool(owed) == (self.stage is Stage.WAITING):
            self._enter(Stage.SETTLING if owed else Stage.WAITING, time_s)
        waited_s = time_s - self._since_s
        if self.stage is Stage.TURNING:
            if waited_s > _FINISH_S or self._is_coming_back():
                self._fail(time_s)
        elif self.stage is Stage.READY:
            if swing := self._bearing.swing():
                self._judge(swing, time_s)
            elif waited_s > _ROUNDS_UNANSWERED * self._caller.longest_round_s + _FINISH_S:
                self.stage = Stage.OVER
        elif self.stage is Stage.SETTLING and self._has_settled(waited_s):
            self._bearing.rest()
            self._rest_deg = self._bearing.yaw_deg
            self._enter(Stage.READY, time_s)
        elif waited_s > _SETTLE_S:
            self.stage = Stage.OVER

    def wait_in_line(self, time_s: float) -> None:
        """Someone else is answering, so the time is not held against this visitor."""
        if self.stage is Stage.READY:
            self._since_s = time_s

    def _has_settled(self, waited_s: float) -> bool:
        first = self._rest_deg is None
        facing = abs(self._bearing.yaw_deg) <= _FACING_DEG if first else self._is_back()
        return (facing or waited_s > _ANY_POSE_AFTER_S) and self._bearing.is_steady()

    def _is_coming_back(self) -> bool:
        aside_deg = abs(self._bearing.yaw_deg - (self._rest_deg or 0))
        self._furthest_deg = max(self._furthest_deg, aside_deg)
        return aside_deg < _COMING_BACK_SHARE * self._furthest_deg

    def _is_back(self) -> bool:
        return abs(self._bearing.yaw_deg - (self._rest_deg or 0)) <= _BACK_AGAIN_DEG

    def _judge(self, swing: Swing, time_s: float) -> None:
        right = self._caller.asked_for(swing, self.answer)
        self._caller.cueing.turned(self._person_id, right)
        if right:
            self.answer, self._right, self._furthest_deg = swing, self._right + 1, 0.0
            self._enter(Stage.TURNING if self._right >= self.owed else Stage.SETTLING, time_s)
        else:
            self.missed, self._right = True, 0
            self._fail(time_s)

    def _fail(self, time_s: float) -> None:
        self._failures[self.stage] += 1
        again = self._failures[self.stage] < _MOST_FAILURES
        self._enter(Stage.SETTLING if again else Stage.OVER, time_s)

    def _enter(self, stage: Stage, time_s: float) -> None:
        self.stage, self._since_s = stage, time_s
