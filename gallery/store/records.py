"""What the gallery knows about a person. `Terms` is stored as JSON, so is part of the format."""

import time as clock
from datetime import date
from typing import Literal, NamedTuple

import msgspec

from gallery.store.names import clean_text

MAX_CONSENT_LENGTH = 20_000
MAX_REASON_LENGTH = 500

# either: the face, or a PIN or card. both: the face and a PIN or card.
# still: as both, but the head need not turn.
EntryRule = Literal["either", "both", "still"]


class Consent(msgspec.Struct, frozen=True):
    """What the person agreed to, which account recorded it, and when (Unix time)."""

    text: str
    operator: str
    time: float = msgspec.field(default_factory=clock.time)


def clean_consent(text: str) -> str:
    """The consent text as it is stored. An empty one is an error."""
    return clean_text(text, "consent text", MAX_CONSENT_LENGTH)


def clean_reason(text: str) -> str:
    return clean_text(text, "reason", MAX_REASON_LENGTH)


class Terms(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """When and how a person may enter. Both dates are local and inclusive.

    An unknown field is an error, so that a damaged "suspended" cannot read as no suspension.
    """

    suspended: Literal["suspended", "inactive"] | None = None
    suspended_by_list: bool = False  # by the member list, which may therefore lift it
    valid_from: date | None = None
    valid_until: date | None = None
    groups: tuple[str, ...] = ()  # the hours of any one will do; none means at any hour
    doors: tuple[str, ...] = ()  # none means every door
    entry: EntryRule | None = None  # None follows the site's setting

    @property
    def has_time_limits(self) -> bool:
        return bool(self.valid_from or self.valid_until or self.groups)


class Person(msgspec.Struct, frozen=True):
    terms: Terms
    pending: bool  # enrolled with no administrator watching, and not approved yet
    id: str
    name: str
    enrolled_at: float
    last_seen: str | None  # ISO date of their last entry
    shots: int  # enrolled and approved
    pending_shots: int
    pins: int
    cards: int
    learnt_shots: int = 0
    member_id: str | None = None
    suspension_reason: str | None = None
    listed: str | None = None  # what the member list last gave them, in its own notation


class NewPerson(msgspec.Struct, frozen=True):
    name: str
    member_id: str | None = None
    terms: Terms = Terms()
    suspension_reason: str | None = None
    listed: str | None = None  # what the member list last gave them, in its own notation


class ShotIds(NamedTuple):
    """One person's approved shots, oldest first."""

    enrolled: tuple[int, ...]
    learnt: tuple[int, ...]


class PackedShot(msgspec.Struct, frozen=True):
    """A shot as it is stored. `gallery.packing` converts both ways."""

    jpeg: bytes
    landmarks: bytes
