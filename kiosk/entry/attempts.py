"""Slowing down whoever guesses PINs or cards.

Waits run on the monotonic clock and start again in full after a restart, so neither the date nor
the power switch shortens them.
"""

from copy import copy
from pathlib import Path

from gallery.store.credentials import CredentialKind
from kiosk.core.backoff import Backoff, Policy, SavedBackoff
from kiosk.core.settings import KeypadSettings

_PAUSE_S = 1.0
_LONGEST_S = 3600.0
_FORGIVE_EVERY_S = 900.0
_SLIP_S = 30.0


def attempts_path(state_dir: Path, kind: CredentialKind) -> Path:
    return state_dir / f"{kind}-attempts.json"


class Attempts:
    """The wrong tries of one kind.

    Time forgives them. A right PIN forgives only a slip of the finger just before it, so that a
    member's entry helps no guesser.
    """

    def __init__(self, path: Path, settings: KeypadSettings) -> None:
        policy = Policy(
            _FORGIVE_EVERY_S, 1, settings.max_tries, settings.lockout_s, _LONGEST_S, _PAUSE_S
        )
        self._saved = SavedBackoff(policy, path)
        self._if_right = self.backoff
        self._last_wrong, self._last_try_s = "", 0.0

    @property
    def backoff(self) -> Backoff:
        return self._saved.backoff

    def charge(self, secret: str, now_s: float) -> bool:
        """Count a try as wrong before it is looked at. False if that could not be saved."""
        self._if_right = copy(self.backoff)
        if now_s < self._last_try_s + _SLIP_S and _one_slip_apart(secret, self._last_wrong):
            self._if_right.forgive(1)
        self._last_wrong, self._last_try_s = secret, now_s
        self.backoff.strike(now_s)
        return self._saved.save()

    def refund(self) -> None:
        """The try just charged was right. `tick` saves that, after the door has opened."""
        self._saved.backoff, self._last_wrong = self._if_right, ""

    def tick(self, now_s: float) -> None:
        if now_s >= self._last_try_s + _SLIP_S:
            self._last_wrong = ""
        self._saved.tick(now_s)


def _one_slip_apart(one: str, other: str) -> bool:
    """Whether one key was mistyped, missed or added."""
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) == len(longer):
        return sum(a != b for a, b in zip(one, other, strict=True)) == 1
    return bool(shorter) and any(
        longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer))
    )
