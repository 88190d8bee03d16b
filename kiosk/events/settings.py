"""The `log` section of the settings."""

from typing import Annotated

import msgspec


class LogSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How long events are kept, and how many of each series (entries, refusals and so on)."""

    keep_days: Annotated[int, msgspec.Meta(ge=1, le=36_500)] = 365
    max_events: Annotated[int, msgspec.Meta(ge=1_000, le=100_000_000)] = 1_000_000
