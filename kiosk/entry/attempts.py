"""Slowing down whoever guesses PINs or cards.

Waits run on the monotonic clock and start again in full after a restart, so neither the date nor
the power switch shortens them.
"""

from pathlib import Path

import msgspec

from gallery.files import save_json
from gallery.store.credentials import CredentialKind
from kiosk.core.settings import KeypadSettings

_PAUSE_S = 1.0
_LONGEST_LOCKOUT_S = 3600.0
_FORGIVE_EVERY_S = 900.0
_SLIP_S = 30.0


class _Count(msgspec.Struct, frozen=True):
    strikes: int = 0
    waiting: bool = False


def attempts_path(state_dir: Path, kind: CredentialKind) -> Path:
    return state_dir / f"{kind}-attempts.json"


class Attempts:
    """The wrong tries of one kind.

    Time forgives them. A right PIN forgives only a slip of the finger just before it, so that a
    member's entry helps no guesser.
    """

    def __init__(self, path: Path, settings: KeypadSettings) -> None:
        self._path = path
        self._settings = settings
        self._on_disk = self._read()
        self._count = self._on_disk or _Count()
        self._wait_ends_s: float | None = None
        self._forgive_at_s: float | None = None
        self._if_right: tuple[_Count, float | None] = _Count(), None
        self._last_wrong, self._last_try_s = "", 0.0

    @property
    def locked_out(self) -> bool:
        return self._count.waiting and self._count.strikes >= self._settings.max_tries

    def must_wait(self, now_s: float) -> bool:
        self._advance(now_s)
        return self._count.waiting

    def charge(self, secret: str, now_s: float) -> bool:
        """Count a try as wrong before it is looked at. False if that could not be saved."""
        slip = now_s < self._last_try_s + _SLIP_S and _one_slip_apart(secret, self._last_wrong)
        self._if_right = _Count(max(self._count.strikes - slip, 0)), self._forgive_at_s
        self._last_wrong, self._last_try_s = secret, now_s
        self._count = _Count(self._count.strikes + 1, waiting=True)
        self._advance(now_s)
        return self._save()

    def refund(self) -> None:
        """The try just charged was right. `tick` saves that, after the door has opened."""
        self._count, self._forgive_at_s = self._if_right
        self._wait_ends_s, self._last_wrong = None, ""

    def tick(self, now_s: float) -> None:
        if self._on_disk and not self._path.exists():  # an administrator lifted the lockout
            self._on_disk, self._count, self._wait_ends_s = None, _Count(), None
        if now_s >= self._last_try_s + _SLIP_S:
            self._last_wrong = ""
        self._advance(now_s)
        if self._count != (self._on_disk or _Count()):
            self._save()

    def _advance(self, now_s: float) -> None:
        strikes, waiting = self._count.strikes, self._count.waiting
        if waiting and self._wait_ends_s is None:
            self._wait_ends_s = now_s + self._wait_s()
        if self._wait_ends_s is not None and now_s >= self._wait_ends_s:
            waiting, self._wait_ends_s = False, None
        if waiting or not strikes or self._forgive_at_s is None:
            self._forgive_at_s = now_s + _FORGIVE_EVERY_S
        while strikes and now_s >= self._forgive_at_s:
            strikes -= 1
            self._forgive_at_s += _FORGIVE_EVERY_S
        self._count = _Count(strikes, waiting)

    def _wait_s(self) -> float:
        excess = self._count.strikes - self._settings.max_tries
        if excess < 0:
            return _PAUSE_S
        return min(self._settings.lockout_s * 2.0 ** min(excess, 16), _LONGEST_LOCKOUT_S)

    def _read(self) -> _Count | None:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=_Count)
        except FileNotFoundError:
            return None
        except (OSError, ValueError):  # the count is lost, so assume a lockout
            return _Count(self._settings.max_tries, waiting=True)

    def _save(self) -> bool:
        try:
            save_json(self._path, self._count)
        except OSError:
            return False
        self._on_disk = self._count
        return True


def _one_slip_apart(one: str, other: str) -> bool:
    """Whether one key was mistyped, missed or added."""
    shorter, longer = sorted((one, other), key=len)
    if len(shorter) == len(longer):
        return sum(a != b for a, b in zip(one, other, strict=True)) == 1
    return bool(shorter) and any(
        longer[:i] + longer[i + 1 :] == shorter for i in range(len(longer))
    )
