"""The `access`, `keypad` and `privacy` sections of the settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Days = Annotated[int, Meta(ge=7, le=36_500)]


class AccessSettings(Struct, frozen=True, forbid_unknown_fields=True):
    entry: Literal["either", "both"] = "either"
    second_step_s: Annotated[float, Meta(ge=3, le=120)] = 20.0
    battery_clock: bool = False


class KeypadSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pin_device: str | None = None
    card_device: str | None = None
    max_tries: Annotated[int, Meta(ge=1, le=10)] = 5
    lockout_s: Annotated[float, Meta(ge=10, le=3600)] = 60.0


class PrivacySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`off`, which YAML reads as false, switches either rule off."""

    suspend_after_days: Days | bool | None = 365
    erase_after_days: Days | bool | None = False

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            if getattr(self, name) is True:
                raise ValueError(f"{name} needs a number of days, or off")
