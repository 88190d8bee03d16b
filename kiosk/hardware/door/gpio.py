"""Real pins, through the kernel's GPIO character device."""

import errno
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

from kiosk.core.errors import KioskError
from kiosk.core.header import HEADER_LABELS
from kiosk.core.settings import Pin
from kiosk.hardware.door.pins import Input, Output

DEVICES = Path("/dev")
CONSUMER = "stringface-kiosk"

_OUTPUTS = frozenset(Output)
_NO_PERMISSION = "No permission to use the GPIO pins. Use sudo, or join the `gpio` group."


def find_chip(label: str | None) -> Path:
    """The chip with this label, by default the one behind the Pi's header."""
    found = []
    for path in sorted(DEVICES.glob("gpiochip*")):
        try:
            with gpiod.Chip(str(path)) as chip:
                found.append(chip.get_info().label)
        except PermissionError as error:
            raise KioskError(_NO_PERMISSION) from error
        if found[-1] in ((label,) if label else HEADER_LABELS):
            return path
    if not found:
        raise KioskError(
            "Pins are set, but this machine has no GPIO. To try the kiosk without a door, "
            "remove `pins` from the settings."
        )
    raise KioskError(
        f"No GPIO chip is labelled {label or 'as a Raspberry Pi header'}. "
        f"Set `pins.chip` to one of: {', '.join(found)}."
    )


def check_free(chip_path: Path, wired: Mapping[str, Pin], *, allow_kiosk: bool = False) -> None:
    """Raise unless every pin exists and is unclaimed. Drives nothing."""
    with gpiod.Chip(str(chip_path)) as chip:
        for role, pin in wired.items():
            name = f"GPIO {pin.gpio} (`pins.{role}`)"
            if pin.gpio >= chip.get_info().num_lines:
                raise KioskError(f"{name} does not exist. Use GPIO numbers, not header positions.")
            line = chip.get_line_info(pin.gpio)
            if line.used and not (allow_kiosk and line.consumer == CONSUMER):
                raise KioskError(
                    f"{name} is in use by {line.consumer or 'the kernel'}. "
                    "Stop that, or choose another pin."
                )


def claim(
    chip_label: str | None,
    wired: Mapping[str, Pin],
    line_settings: Callable[[str, Pin], gpiod.LineSettings],
    event_buffer_size: int | None = None,
) -> gpiod.LineRequest:
    path = find_chip(chip_label)
    check_free(path, wired)
    config: dict[Any, Any] = {pin.gpio: line_settings(role, pin) for role, pin in wired.items()}
    try:
        return gpiod.request_lines(str(path), config, CONSUMER, event_buffer_size)
    except OSError as error:
        cause = "another program has them" if error.errno == errno.EBUSY else error.strerror
        raise KioskError(f"The GPIO pins cannot be claimed: {cause}.") from error


class GpioPins:
    def __init__(self, chip_label: str | None, wired: Mapping[str, Pin]) -> None:
        self._outputs = {Output(role): pin.gpio for role, pin in wired.items() if role in _OUTPUTS}
        self._inputs = {Input(role): wired[role].gpio for role in wired if role not in _OUTPUTS}
        self._request = claim(chip_label, wired, _line_settings)

    @property
    def edge_fds(self) -> list[int]:
        return [self._request.fd] if self._inputs else []

    def write(self, output: Output, active: bool) -> None:
        if output in self._outputs:
            value = Value.ACTIVE if active else Value.INACTIVE
            self._request.set_value(self._outputs[output], value)

    def read(self) -> dict[Input, bool]:
        if not self._inputs:
            return {}
        if self._request.wait_edge_events(0):
            self._request.read_edge_events()
        values = self._request.get_values(list(self._inputs.values()))
        levels = (value == Value.ACTIVE for value in values)
        return dict(zip(self._inputs, levels, strict=True))

    def close(self) -> None:
        # A released line keeps its level.
        for output in self._outputs:
            self.write(output, False)
        self._request.release()


def _line_settings(role: str, pin: Pin) -> gpiod.LineSettings:
    active_low = pin.active == "low"
    if role in _OUTPUTS:
        # Polarity and level go to the kernel in one request, so the relay never twitches.
        return gpiod.LineSettings(
            direction=Direction.OUTPUT, active_low=active_low, output_value=Value.INACTIVE
        )
    # A cut wire must leave a button unpressed, but must set off a contact or a tamper switch.
    rests_active = role in (Input.DOOR_CONTACT, Input.TAMPER)
    return gpiod.LineSettings(
        direction=Direction.INPUT,
        active_low=active_low,
        edge_detection=Edge.BOTH,
        debounce_period=timedelta(milliseconds=30),
        bias=Bias.PULL_UP if active_low != rests_active else Bias.PULL_DOWN,
    )
