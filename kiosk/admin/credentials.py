"""What makes an acceptable PIN or card number."""

import re
import secrets
from itertools import pairwise

from kiosk.core.errors import KioskError
from kiosk.hardware.readers.keys import MAX_SECRET_LENGTH, SHORTEST_CARD

_SHORTEST_PIN = 6
_LONGEST_PIN = 16


def pin_length(other_pins: int) -> int:
    """A guess may hit anybody's PIN, so each tenfold of PINs in use calls for another digit."""
    return _SHORTEST_PIN - 1 + len(str(other_pins))


def random_pin(length: int) -> str:
    while True:
        pin = f"{secrets.randbelow(10**length):0{length}}"
        if not _is_obvious(pin):
            return pin


def checked_pin(typed: str, shortest: int) -> str:
    pin = "".join(typed.split())
    if not re.fullmatch(f"[0-9]{{{shortest},{_LONGEST_PIN}}}", pin):
        raise KioskError(f"A PIN needs {shortest} to {_LONGEST_PIN} digits, and nothing else.")
    if _is_obvious(pin):
        raise KioskError("That PIN is a run or a repeat, which guessers try first. Choose another.")
    return pin


def checked_card(typed: str) -> str:
    """The number as the door will see it: letters and digits, without separators."""
    number = re.sub(r"[\s:,.;?-]", "", typed).upper()
    if not re.fullmatch(f"[0-9A-Z]{{{SHORTEST_CARD},{MAX_SECRET_LENGTH}}}", number):
        raise KioskError(
            f"A card's number needs {SHORTEST_CARD} to {MAX_SECRET_LENGTH} digits or letters, "
            "exactly as the reader sends them, leading zeros included."
        )
    return number


def _is_obvious(pin: str) -> bool:
    steps = {(int(b) - int(a)) % 10 for a, b in pairwise(pin)}
    return len(steps) == 1 or len(set(pin)) <= 2 or pin in (pin + pin)[1:-1]
