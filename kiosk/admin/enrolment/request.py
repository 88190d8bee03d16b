"""What an administrator asked for, and its refusal."""

from typing import Literal

import msgspec

from gallery.store import Store
from gallery.store.records import Consent, Person, clean_consent
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.core.text import counted


class Refused(KioskError):
    """These pictures are not enrolled, and nothing was stored. The message says why."""


Mode = Literal["new", "add", "replace"]


class Enrolment(msgspec.Struct, frozen=True):
    name: str
    consent: Consent
    mode: Mode = "new"  # what becomes of the shots of someone already enrolled
    twin: bool = False  # allow a face that is enrolled under another name
    same_person: bool = False  # allow shots that look like different people

    @classmethod
    def of(
        cls, site: Site, name: str, consent: str, mode: Mode = "new", **overrides: bool
    ) -> "Enrolment":
        return cls(name, Consent(clean_consent(consent), site.operator), mode, **overrides)

    def target(self, store: Store) -> Person | None:
        """Who gets the shots: None for a new person. Raises if the mode does not suit the name."""
        person = store.find(self.name) if self.mode == "new" else store.require(self.name)
        if person and (person.pending or person.pending_shots):
            raise Refused(
                f"Shots of {person.name!r} await approval. See to them first with `kiosk approve`."
            )
        if person and person.shots and self.mode == "new":
            raise Refused(
                f"{person.name!r} is already enrolled. Use --add for more shots, --replace for "
                "new ones, or another name for another person."
            )
        return person

    def summary(self, person: Person) -> str:
        """For the log, so without the name, but with any check that was overridden."""
        verb = {"new": "", "add": "now ", "replace": "replaced by "}[self.mode]
        return verb + counted(person.shots, "shot") + self.overrides

    @property
    def overrides(self) -> str:
        return " --twin" * self.twin + " --same-person" * self.same_person
