"""The conversation with one paired door: which letters to believe, and when to write.

Every time here is on this door's monotonic clock, so no date can make an old letter look new.
"""

import math
import secrets
import time

from kiosk.link.letters import Action, Letter, Order, Stamp
from kiosk.link.roster import Lockdown, Paired
from kiosk.link.state import DoorState

HEARTBEATS_PER_CUT_OFF = 4
ORDER_LIFE_S = 3.0
MOST_ANSWERS = 100
GREETING_GAP_S = 0.2  # a replayed letter earns an answer too


class Peer:
    def __init__(self, door: Paired, cut_off_s: float, now_s: float) -> None:
        self.door = door
        self.state: DoorState | None = None
        self.heard_s: float | None = None
        self.in_step_s = now_s  # when neither was last behind with a suspension
        self.answers: dict[int, str] = {}  # to this door's orders
        self._cut_off_s = cut_off_s
        self._orders: list[tuple[Order, float]] = []
        self._obeyed: dict[Order, str] = {}
        self._written_s = -math.inf
        self._write_at_s = now_s
        self.start_again()

    def start_again(self) -> None:
        """From now on, believe only letters that are written in answer to new ones."""
        self.greeted = False  # what it last said still holds
        self._run, self._count = secrets.randbits(63), 0
        self._echo: Stamp | None = None
        self._believed = (0, 0)
        self._clock: tuple[Stamp, float] | None = None  # its clock, and this one on hearing it
        self.write_soon()

    @property
    def has_yet_to_obey(self) -> bool:
        unanswered = any(order.id not in self.answers for order, _ in self._orders)
        return unanswered or self.door.lockdown_owed is not None

    def in_touch(self, now_s: float) -> bool:
        return self.heard_s is not None and now_s - self.heard_s < self._cut_off_s

    def cut_off(self, now_s: float) -> bool:
        return now_s - self.in_step_s >= self._cut_off_s

    def believes(self, letter: Letter, now_s: float) -> bool:
        """Whether the letter answers a recent one of this run's, and is the latest to do so.

        One that the broker has held back may admit somebody who has been shut out since.
        """
        stamp, echo = letter.stamp, letter.echo
        if echo is None or echo.run != self._run or now_s - echo.time_s >= self._cut_off_s:
            if not (self._echo and stamp.run == self._echo.run and stamp.count <= self._echo.count):
                self._echo, self.greeted = stamp, False
                self._write_at_s = min(self._write_at_s, self._written_s + GREETING_GAP_S)
            return False
        if (echo.count, stamp.count) <= self._believed:
            return False
        if not (self.greeted and self.in_touch(now_s)) or (
            self._echo and stamp.run != self._echo.run
        ):
            self.write_soon()
        self._believed, self._echo, self._clock = (echo.count, stamp.count), stamp, (stamp, now_s)
        self.greeted, self.heard_s, self.state = True, echo.time_s, letter.state
        self.answers = dict([*(self.answers | letter.answers).items()][-MOST_ANSWERS:])
        return True

    def write_soon(self) -> None:
        self._write_at_s = -math.inf

    def letter_due(self, now_s: float) -> bool:
        return now_s >= self._write_at_s

    def begin_letter(self, name: str, state: DoorState | None, now_s: float) -> Letter:
        self._count += 1
        self._written_s = now_s
        self._orders = [
            (order, ends_s)
            for order, ends_s in self._orders
            if now_s < ends_s and order.id not in self.answers
        ]
        pause_s = self._cut_off_s / HEARTBEATS_PER_CUT_OFF
        self._write_at_s = now_s + (min(pause_s, ORDER_LIFE_S / 4) if self._orders else pause_s)
        self._obeyed = {
            order: answer
            for order, answer in self._obeyed.items()
            if now_s <= order.deadline_s + ORDER_LIFE_S
        }
        return Letter(
            Stamp(self._run, self._count, now_s),
            self._echo,
            name,
            state,
            lockdown=self.door.lockdown_owed,
            lockdown_obeyed=self.door.lockdown_obeyed,
            orders=[order for order, _ in self._orders],
            answers={order.id: answer for order, answer in self._obeyed.items()},
        )

    def give_order(self, action: Action, operator: str, now_s: float) -> int | None:
        """The ID that its answer will bear, or None if the door cannot be reached."""
        if not (self._clock and self.in_touch(now_s)):
            return None
        # Its clock is at least this far on. A broker that held that letter only shortens the life.
        stamp, heard_at_s = self._clock
        deadline_s = stamp.time_s + (now_s - heard_at_s) + ORDER_LIFE_S
        order = Order(secrets.randbits(63), action, operator, stamp.run, deadline_s)
        self._orders.append((order, now_s + ORDER_LIFE_S))
        self.write_soon()
        return order.id

    def live_orders(self, letter: Letter, now_s: float) -> list[Order]:
        return [
            order
            for order in letter.orders
            if order.run == self._run and now_s <= order.deadline_s and order not in self._obeyed
        ]

    def answer(self, order: Order, refusal: str) -> None:
        self._obeyed[order] = refusal
        self.write_soon()

    def owe_lockdown(self, operator: str) -> None:
        # The date only keeps the numbers rising at a door whose whole card was put back.
        number = max(self.door.lockdown_given + 1, int(time.time()))
        self.door.lockdown_given, self.door.lockdown_owed = number, Lockdown(number, operator)
        self._orders.clear()
        self.write_soon()
