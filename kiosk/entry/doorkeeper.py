"""The entry policy: every way to the relay but the exit button passes here."""

import math
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from gallery.errors import GalleryError
from gallery.store import Store
from gallery.store.credentials import CredentialKind
from gallery.store.records import Person
from kiosk.core.clock import TrustedClock
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.core.site import Site
from kiosk.entry.keying import Keying
from kiosk.entry.lockdown import Lockdown
from kiosk.entry.rules import refusal
from kiosk.entry.throttle import COUNTED, Throttle
from kiosk.entry.upkeep import Upkeep
from kiosk.faces.visit.visit import Prompt, VisitEnd
from kiosk.hardware.door import signals
from kiosk.hardware.door.door import Door
from kiosk.hardware.readers.keys import Keyed
from kiosk.log.event import Event, Kind
from kiosk.log.reporter import Reporter

_GALLERY_WAIT_S = 5.0
_WITH_FACE = {"pin": Reason.FACE_AND_PIN, "card": Reason.FACE_AND_CARD}

Half = Literal["face", "pin", "card"]  # of an entry that needs two


@dataclass
class _Shown:
    """What one member has shown so far in their visit."""

    turning_in: int | None = None  # the camera's visit in which they were asked to turn
    admitted_in: int | None = None  # the same, once a PIN or card has made the turn needless
    face: VisitEnd | None = None  # for its scores
    half: Half | None = None
    lapses_s: float = -math.inf
    lapses_as: Reason | None = None

    def half_at(self, now_s: float) -> Half | None:
        return self.half if now_s < self.lapses_s else None


class Doorkeeper:
    """Reads the gallery for each decision, so every change counts at once. Any thread may call it.

    `now_s` is monotonic. A replay follows the same rules, but changes nothing.
    """

    def __init__(
        self, site: Site, door: Door, clock: TrustedClock, reporter: Reporter, replayed: bool
    ) -> None:
        self.keying = Keying(site, reporter.record)
        self.lockdown = Lockdown(site.state_dir)
        self.face_pause_s = 0.0
        self._site = site
        self._door = door
        self._clock = clock
        self._reporter = reporter
        self._upkeep = None if replayed else Upkeep(site.settings.privacy, clock, reporter.record)
        self._lock = threading.RLock()
        self._open_store: Store | None = None
        self._throttle = Throttle()
        self._visits: defaultdict[str, _Shown] = defaultdict(_Shown)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._open_store:
            if self._upkeep:
                self._upkeep.save_entries(self._open_store)
            self._open_store.close()

    def prompted(self, prompt: Prompt, now_s: float) -> None:
        """A member is recognised, but has yet to turn their head or give a PIN or card."""
        with self._lock:
            self._visits[prompt.person_id].turning_in = prompt.visit_id
            with suppress(GalleryError):  # the end of the visit will say so
                person = self._store().person(prompt.person_id)
                # Under "both", a face that may be a photo is no half of an entry.
                counts = person and not self._refusal(person) and self._rule(person) != "both"
                if person and counts and self._add_half(person, "face", now_s):
                    return
            self._door.show(signals.ASK_TURN)

    def ended(self, end: VisitEnd, now_s: float) -> None:
        with self._lock:
            if any(visit.admitted_in == end.visit_id for visit in self._visits.values()):
                return
            if end.person_id is None:
                self._refuse_face(end, now_s)
                return
            try:
                self._judge_face(end.person_id, end, now_s)
            except GalleryError:
                self._refuse(Reason.GALLERY_DAMAGED, end.person_id, end)

    def keyed(self, keyed: Keyed, now_s: float) -> None:
        def face_waits(person_id: str) -> bool:
            return self._visits.get(person_id, _Shown()).half_at(now_s) == "face"

        try:
            found = self.keying.holder(self._store(), keyed, now_s, face_waits)
            with self._lock:
                if isinstance(found, Reason):
                    self._refuse(found)
                elif found is None or not self._judge_secret(*found, now_s):
                    self._door.show(signals.SCANNING)
        except GalleryError:
            self._refuse(Reason.GALLERY_DAMAGED)
        self.keying.update_alarm()

    def tick(self, now_s: float) -> None:
        """Call about once a second."""
        with self._lock:
            for person_id, visit in self._visits.items():
                if visit.lapses_as and not visit.half_at(now_s):
                    self._refuse(visit.lapses_as, person_id, visit.face)
                    self._visits[person_id] = _Shown(visit.turning_in)
            self.face_pause_s = self._throttle.wait_s(now_s)
            if not self.face_pause_s and Reason.REPEATED_SPOOFS in self._reporter.alarms:
                self._reporter.record(Event(Kind.ALARM_CLEARED, Reason.REPEATED_SPOOFS))
        if self._upkeep:
            self.keying.tick(now_s)
            self._clock.remember()
            with suppress(GalleryError):
                self._upkeep.tick(self._store(), now_s)

    def unlock(self, operator: str, force: bool) -> None:
        with self._lock:
            if self.lockdown.active and not force:
                raise KioskError(
                    "The door is in lockdown. Lift it with `kiosk lockdown off`, or add --force."
                )
            self._door.unlock()
            self._reporter.record(Event(Kind.UNLOCKED, Reason.ADMIN_UNLOCK, operator=operator))

    def set_lockdown(self, active: bool, operator: str) -> None:
        with self._lock:
            if active:
                self._door.lock()
            if active != self.lockdown.active:
                kind = Kind.LOCKDOWN if active else Kind.LOCKDOWN_LIFTED
                self._reporter.record(Event(kind, operator=operator))
            try:
                self.lockdown.set(active)
            except KioskError as error:
                state = "on" if active else "off"
                raise KioskError(
                    f"Lockdown is {state}, but only until the kiosk restarts. {error}"
                ) from error

    def _store(self) -> Store:
        with self._lock:
            self._open_store = self._open_store or Store(self._site.gallery_path, _GALLERY_WAIT_S)
            return self._open_store

    def _rule(self, person: Person) -> str:
        return person.terms.entry or self._site.settings.access.entry

    def _refusal(self, person: Person) -> Reason | None:
        return refusal(person, self._store().calendar(), self._clock.now())

    def _judge_face(self, person_id: str, end: VisitEnd, now_s: float) -> None:
        person = self._store().person(person_id)
        if person is None:  # erased since the templates were last read
            self._refuse(Reason.NO_MATCH, face=end)
        elif reason := self._refusal(person):
            self._refuse(reason, person_id, end)
        elif self._rule(person) != "either":
            self._visits[person_id].face = end
            if not self._add_half(person, "face", now_s):
                self._door.show(signals.ASK_PIN)
        elif self._throttle.wait_s(now_s):
            self._refuse(Reason.THROTTLED, person_id, end)
        else:
            self._admit(Reason.MATCHED, person_id, end)

    def _judge_secret(self, person: Person, kind: CredentialKind, now_s: float) -> bool:
        """Whether that decided the visit."""
        visit = self._visits[person.id]
        if reason := self._refusal(person):
            self._refuse(reason, person.id, self._visits.pop(person.id).face)
        elif self._rule(person) == "either" and visit.half_at(now_s) != "face":
            self._admit(Reason(kind), person.id)
        else:
            return self._add_half(person, kind, now_s)
        return True

    def _add_half(self, person: Person, half: Half, now_s: float) -> bool:
        """Whether that completed the entry. If not, it waits a while for the other half."""
        visit = self._visits[person.id]
        earlier = visit.half_at(now_s)
        if earlier and (earlier == "face") != (half == "face"):
            self._admit(_WITH_FACE[earlier if half == "face" else half], person.id, visit.face)
            return True
        visit.half, visit.lapses_s = half, now_s + self._site.settings.access.second_step_s
        if self._rule(person) != "either":
            visit.lapses_as = Reason.PIN_REQUIRED if half == "face" else Reason.FACE_REQUIRED
        return False

    def _refuse_face(self, end: VisitEnd, now_s: float) -> None:
        self._refuse(end.reason, face=end)
        suspect = end.nearest_id
        repeated = end.reason in COUNTED and suspect and self._throttle.refused(suspect, now_s)
        if repeated and Reason.REPEATED_SPOOFS not in self._reporter.alarms:
            self._reporter.record(Event(Kind.ALARM, Reason.REPEATED_SPOOFS, nearest_id=suspect))

    def _admit(self, reason: Reason, person_id: str, face: VisitEnd | None = None) -> None:
        visit = self._visits.pop(person_id, _Shown())
        if self.lockdown.active:
            self._refuse(Reason.LOCKDOWN, person_id, face)
            return
        self._door.unlock()
        self._door.show(signals.GRANTED)
        self._reporter.record(_event(Kind.GRANTED, reason, person_id, face))
        # Having come in by PIN or card, they must not be refused afterwards for not turning.
        self._visits[person_id] = _Shown(admitted_in=visit.turning_in or visit.admitted_in)
        self._throttle.passed(person_id)
        if self._upkeep:
            self._upkeep.note_entry(person_id)

    def _refuse(
        self, reason: Reason, person_id: str | None = None, face: VisitEnd | None = None
    ) -> None:
        self._door.show(signals.REFUSED)
        self._reporter.record(_event(Kind.DENIED, reason, person_id, face))


def _event(kind: Kind, reason: Reason, person_id: str | None, face: VisitEnd | None) -> Event:
    if face is None:
        return Event(kind, reason, person_id)
    return Event(kind, reason, person_id, None if person_id else face.nearest_id, face.esm, face.ds)
