"""What can be wired to a Raspberry Pi's 40-pin header."""

# Pi 3, 4 and 5. The chips' numbers have changed between kernels; their labels have not.
HEADER_LABELS = ("pinctrl-bcm2835", "pinctrl-bcm2711", "pinctrl-rp1")

# The chips have more lines, which work the Ethernet, Bluetooth and Wi-Fi.
_LAST_GPIO = 27
_GPIO_AT_POSITION = {28: 1, 29: 5, 31: 6, 32: 12, 33: 13, 35: 19, 36: 16, 37: 26, 38: 20, 40: 21}
# By 1.8 kΩ on the board, for I²C.
_HELD_HIGH = (2, 3)
_ROLES_THAT_UNLOCK = ("relay", "exit_button")


def is_pi_header(chip_label: str | None) -> bool:
    return not chip_label or chip_label in HEADER_LABELS


def check_pi_pin(role: str, gpio: int, active_high: bool) -> None:
    """Raises `ValueError` with what to do instead."""
    if gpio > _LAST_GPIO:
        meant = _GPIO_AT_POSITION.get(gpio)
        advice = f"; header position {gpio} is GPIO {meant}" if meant else ""
        raise ValueError(
            f"pins.{role} is {gpio}, but a Pi's header has GPIO 0 to {_LAST_GPIO}. "
            f"Use GPIO numbers, not header positions{advice}"
        )
    if gpio in _HELD_HIGH and active_high and role in _ROLES_THAT_UNLOCK:
        raise ValueError(
            f"pins.{role} is active high on GPIO {gpio}, which the board's own resistor holds "
            "high, so the door would unlock by itself. Move it to one of GPIO 9 to 27"
        )
