"""Slowing down whoever keeps failing. Times are monotonic, so the date shortens no wait."""

import math
from dataclasses import dataclass
from typing import NamedTuple

ALL = 2**31


class Policy(NamedTuple):
    quiet_s: float  # each spell this long with no strike and no wait...
    forgives: int  # ...takes away this many strikes
    locks_at: int = ALL  # the strike that earns `first_s`; each further one doubles it
    first_s: float = 0.0
    longest_s: float = 0.0
    pause_s: float = 0.0  # after an earlier strike


@dataclass
class Backoff:
    """Made with `waiting`, as after a restart, it serves the whole wait again."""

    policy: Policy
    strikes: int = 0
    waiting: bool = False
    _wait_ends_s: float | None = None
    _forgive_at_s: float | None = None

    @property
    def locked(self) -> bool:
        return self.waiting and self.strikes >= self.policy.locks_at

    def strike(self, now_s: float) -> None:
        self.advance(now_s)
        self.strikes, self.waiting, self._wait_ends_s = self.strikes + 1, True, None
        self.advance(now_s)

    def forgive(self, strikes: int) -> None:
        self.strikes = max(self.strikes - strikes, 0)

    def wait_s(self, now_s: float) -> float:
        self.advance(now_s)
        return 0.0 if self._wait_ends_s is None else self._wait_ends_s - now_s

    def advance(self, now_s: float) -> None:
        policy = self.policy
        if self.waiting and self._wait_ends_s is None:
            doubled_s = math.ldexp(policy.first_s, min(self.strikes - policy.locks_at, 16))
            wait_s = min(doubled_s, policy.longest_s) if self.locked else policy.pause_s
            self._wait_ends_s = now_s + wait_s
            self._forgive_at_s = self._wait_ends_s + policy.quiet_s
        if self._wait_ends_s is not None and now_s >= self._wait_ends_s:
            self.waiting, self._wait_ends_s = False, None
        if self._forgive_at_s is None:
            self._forgive_at_s = now_s + policy.quiet_s
        while self.strikes and now_s >= self._forgive_at_s:
            self.forgive(policy.forgives)
            self._forgive_at_s += policy.quiet_s
