"""From key presses to whole PINs and card numbers."""

from dataclasses import dataclass, field

from gallery.store.credentials import CredentialKind

MAX_SECRET_LENGTH = 64
SHORTEST_CARD = 6

_ABANDONED_S = 10.0
_END_OF_CARD_S = 0.5
_SHIFTS = ("LEFTSHIFT", "RIGHTSHIFT")
# Door keypads send their # and * as a keyboard would.
_SHIFTED = {"3": "NUMERIC_POUND", "8": "NUMERIC_STAR"}
_ENTER = ("ENTER", "NUMERIC_POUND")
_CLEAR = ("ESC", "ASTERISK", "NUMERIC_STAR", "DELETE")


@dataclass(frozen=True)
class Keyed:
    """A finished entry, and what the device that it came from may deliver."""

    secret: str = field(repr=False)
    kinds: tuple[CredentialKind, ...]


class KeyBuffer:
    """One device's unfinished entry. Keys go by their evdev names, such as `KEY_KP1`."""

    def __init__(self, kinds: tuple[CredentialKind, ...]) -> None:
        self._kinds = kinds
        self._typed = ""
        self._shifted = False
        self._last_key_s = 0.0

    def key(self, name: str, down: bool, now_s: float) -> Keyed | None:
        name = name.removeprefix("KEY_").removeprefix("KP")
        if name in _SHIFTS:
            self._shifted = down
        if not down:
            return None
        self._last_key_s = now_s
        name = _SHIFTED.get(name, name) if self._shifted else name
        if name in _ENTER:
            return self._finish()
        if name in _CLEAR:
            self._typed = ""
        elif name == "BACKSPACE":
            self._typed = self._typed[:-1]
        elif len(character := name.removeprefix("NUMERIC_")) == 1:
            self._typed = (self._typed + character)[: MAX_SECRET_LENGTH + 1]
        return None

    def pause(self, now_s: float) -> Keyed | None:
        """Drop half a PIN that was left behind; finish a card whose reader sends no Enter."""
        idle_s = now_s - self._last_key_s
        if "pin" not in self._kinds and idle_s >= _END_OF_CARD_S:
            return self._finish()
        if idle_s >= _ABANDONED_S:
            self._typed = ""
        return None

    def _finish(self) -> Keyed | None:
        typed, self._typed = self._typed, ""
        return Keyed(typed, self._kinds) if typed else None
