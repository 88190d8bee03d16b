"""What the running daemon says of itself."""

import msgspec

from kiosk.reasons import Reason


class Status(msgspec.Struct, frozen=True, kw_only=True):
    pid: int
    uptime_s: float
    source: str | None
    frames: int
    brightness: int | None
    """Of the newest frame, from 0 to 255."""
    replayed: bool
    detector: str
    liveness: bool
    people: int
    relay: bool
    """False while the relay is only simulated."""
    unlocked: bool
    door_open: bool | None
    """None with no door contact."""
    lockdown: bool
    face_pause_s: float
    enrolment: str | None
    clock: str
    alarms: list[Reason]
    faults: list[Reason]
