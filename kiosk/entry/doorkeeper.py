"""The entry policy: every way to the relay but the exit button passes here."""

import math
import threading
from collections import defaultdict, deque
from contextlib import suppress
from typing import NamedTuple, Self

from msgspec.structs import replace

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
from kiosk.entry.shown import Half, Shown
from kiosk.entry.throttle import SPOOFS, Throttle
from kiosk.entry.upkeep import Upkeep
from kiosk.faces.recognition.match import NearMisses
from kiosk.faces.visit.visit import Prompt, VisitEnd
from kiosk.hardware.door import signals
from kiosk.hardware.door.door import Door
from kiosk.hardware.readers.keys import Keyed
from kiosk.log.event import Event, Kind
from kiosk.log.reporter import Reporter

_GALLERY_WAIT_S = 5.0
# Chores can wait for another program to finish with the gallery; the next visitor cannot.
_CHORE_WAIT_S = 0.05
# The next cue waits this long, so that whoever was let in sees the green light.
_GREEN_S = 1.5
_UNANSWERED = (Reason.NO_TURN, Reason.WRONG_TURN)
_NEARLY = (Reason.NOT_CONFIRMED, Reason.NEAR_TIE, Reason.LEFT_EARLY)
_FIXED = "never moved, so ignored until it does"
_FOLLOWED = "the door was open"
_WITH_FACE = {"pin": Reason.FACE_AND_PIN, "card": Reason.FACE_AND_CARD}


class Entry(NamedTuple):
    """Someone who was let in, and their face if it had a part in that."""

    person_id: str
    face: VisitEnd | None
    by_credential: bool


class Doorkeeper:
    """Reads the gallery for each decision, so every change counts at once. Any thread may call it.

    `now_s` is monotonic. A replay follows the same rules, but changes nothing. With
    `outruns_latch`, `now_s` is a recording's time, while the latch keeps real time.
    """

    def __init__(
        self,
        site: Site,
        door: Door,
        clock: TrustedClock,
        reporter: Reporter,
        replayed: bool,
        *,
        outruns_latch: bool = False,
    ) -> None:
        self.keying = Keying(site, reporter.record)
        self.lockdown = Lockdown(site.state_dir)
        self.face_pause_s = 0.0
        self.entries: deque[Entry] = deque(maxlen=8)  # for whoever learns from them to take
        self.near_misses = NearMisses(None if replayed else site.state_dir)
        self._throttle = Throttle(None if replayed else site.state_dir)
        self._site = site
        self._outruns_latch = outruns_latch
        self._door = door
        self._clock = clock
        self._reporter = reporter
        self._upkeep = None if replayed else Upkeep(site.settings.privacy, clock, reporter.record)
        self._lock = threading.RLock()
        self._stores: dict[float, Store] = {}
        self._visits: defaultdict[str, Shown] = defaultdict(Shown)
        # The camera's visits that have had their answer, so that no turn is needed or missed.
        self._answered: deque[int] = deque(maxlen=64)
        self._admitted_s = self._way_open_s = -math.inf
        self._ticked_s = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            for visit in self._visits.values():
                self._log(visit.release())
                self._log(visit.lapse())
            self._save_counts(self._ticked_s)
        if self._upkeep and self._stores:
            with suppress(GalleryError):
                self._upkeep.save_entries(self._store())
        for store in self._stores.values():
            store.close()

    def prompted(self, prompt: Prompt, now_s: float) -> None:
        """A member is recognised, but has yet to turn their head or give a PIN or card."""
        with self._lock:
            visit = self._visits[prompt.person_id]
            self._log(visit.release())
            visit.turning_in, visit.asked_s = prompt.visit_id, now_s
            if visit.is_going_in(now_s, self._site.settings.door.unlock_s):
                self._answered.append(prompt.visit_id)
                return
            with suppress(GalleryError):  # the end of the visit will say so
                if person := self._store().person(prompt.person_id):
                    self._judge_prompt(person, prompt, now_s)
            if prompt.visit_id not in self._answered and not prompt.cued:
                self._door.show(signals.ASK_TURN)

    def cues_owed(self, visit_id: int, person_id: str, now_s: float) -> int:
        """How many cues they must answer; 0 if they are to have none just now."""
        usual = 1 if self._site.settings.turn == "once" else 2
        with self._lock:
            busy = visit_id in self._answered or now_s < self._admitted_s + _GREEN_S
            if busy or self._is_paused(person_id, now_s):
                return 0
            return self._throttle.cues_owed(person_id, usual)

    def turned(self, person_id: str, right: bool, now_s: float) -> None:
        with self._lock:
            if not self._way_is_open(now_s):
                self._throttle.turned(person_id, right, now_s)
                self._update_alarm(now_s)

    def ended(self, end: VisitEnd, now_s: float) -> None:
        with self._lock:
            if end.visit_id in self._answered:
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
            return self._visits.get(person_id, Shown()).half_at(now_s) == "face"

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
            for person_id, visit in list(self._visits.items()):
                self._log(visit.release(now_s))
                if self._log(visit.lapse(now_s)):
                    self._door.show(signals.REFUSED)
                if visit.is_over(now_s):
                    del self._visits[person_id]
            self._way_is_open(now_s)
            self._ticked_s, self.face_pause_s = now_s, self._throttle.longest_wait_s(now_s)
            self._update_alarm(now_s)
            self._save_counts(now_s)
        if self._upkeep:
            self.keying.tick(now_s)
            self._clock.remember()
            with suppress(GalleryError):
                self._upkeep.tick(self._store(_CHORE_WAIT_S), now_s)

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

    def _store(self, wait_s: float = _GALLERY_WAIT_S) -> Store:
        with self._lock:
            if wait_s not in self._stores:
                self._stores[wait_s] = Store(self._site.gallery_path, wait_s)
            return self._stores[wait_s]

    def _rule(self, person: Person) -> str:
        return person.terms.entry or self._site.settings.access.entry

    def _refusal(self, person: Person) -> Reason | None:
        calendar, door = self._store().calendar(), self._site.settings.door.name
        now, earliest = self._clock.now(), self._clock.earliest()
        return refusal(person, calendar, now, door=door, earliest=earliest)

    def _save_counts(self, now_s: float) -> None:
        self._throttle.tick(now_s, self._is_enrolled)
        self.near_misses.tick(now_s, self._is_enrolled)

    def _is_enrolled(self, person_id: str) -> bool:
        """In doubt they are, so that a busy gallery forgives nobody."""
        with suppress(GalleryError):
            return self._store(_CHORE_WAIT_S).person(person_id) is not None
        return True

    def _is_paused(self, person_id: str, now_s: float) -> bool:
        """A pause is for entry by face alone."""
        if not self._throttle.wait_s(person_id, now_s):
            return False
        with suppress(GalleryError):
            person = self._store().person(person_id)
            return person is None or self._rule(person) == "either"
        return True

    def _way_is_open(self, now_s: float) -> bool:
        """Then anyone may walk in, so whatever a face does meanwhile is no attack."""
        is_open = self._door.unlocked or self._door.open
        if self._outruns_latch:
            is_open = now_s < self._admitted_s + self._site.settings.door.unlock_s
        if is_open:
            self._way_open_s = now_s
            self._throttle.way_was_open(now_s)
        return is_open

    def _judge_prompt(self, person: Person, prompt: Prompt, now_s: float) -> None:
        rule = self._rule(person)
        # Under "both", a face that may be a photo is no half of an entry.
        if self._refusal(person) or rule == "both":
            return
        self._visits[person.id].face = prompt.so_far
        if self._add_half(person, "face", now_s):
            return
        if rule == "still":
            self._answered.append(prompt.visit_id)
            self._door.show(signals.ASK_PIN)
        elif self._is_paused(person.id, now_s):
            self._door.show(signals.REFUSED)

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
        elif self._throttle.wait_s(person_id, now_s):
            self._refuse(Reason.THROTTLED, person_id, end)
        else:
            self._admit(Reason.MATCHED, person_id, now_s, end)

    def _judge_secret(self, person: Person, kind: CredentialKind, now_s: float) -> bool:
        """Whether that decided the visit."""
        visit = self._visits[person.id]
        if reason := self._refusal(person):
            self._refuse(reason, person.id, self._close(person.id).face)
        elif self._rule(person) == "either" and visit.half_at(now_s) != "face":
            self._admit(Reason(kind), person.id, now_s)
        else:
            return self._add_half(person, kind, now_s)
        return True

    def _add_half(self, person: Person, half: Half, now_s: float) -> bool:
        """Whether that completed the entry. If not, it waits a while for the other half."""
        visit = self._visits[person.id]
        earlier = visit.half_at(now_s)
        if earlier and (earlier == "face") != (half == "face"):
            reason = _WITH_FACE[earlier if half == "face" else half]
            self._admit(reason, person.id, now_s, visit.face)
            return True
        visit.half, visit.lapses_s = half, now_s + self._site.settings.access.second_step_s
        if self._rule(person) != "either":
            reason = Reason.PIN_REQUIRED if half == "face" else Reason.FACE_REQUIRED
            visit.lapses_as = _event(Kind.DENIED, reason, person.id, visit.face)
        return False

    def _refuse_face(self, end: VisitEnd, now_s: float) -> None:
        suspect, way_is_open = end.nearest_id, self._way_is_open(now_s)
        visit = self._visits.get(suspect or "", Shown())
        going_in = visit.is_going_in(now_s, self._site.settings.door.unlock_s)
        if going_in and end.reason is not Reason.NO_MATCH:  # which may be a stranger behind them
            return
        prompted = visit.turning_in == end.visit_id
        followed = way_is_open or (prompted and self._way_open_s >= visit.asked_s)
        if suspect and end.reason in _UNANSWERED and self._is_paused(suspect, now_s):
            refusal = _event(Kind.DENIED, Reason.THROTTLED, suspect, end)
        else:
            detail = _FIXED if end.fixed else _FOLLOWED if followed else None
            refusal = replace(_event(Kind.DENIED, end.reason, None, end), detail=detail)
        if not (end.left or way_is_open):  # or the red light would seem to be for someone else
            self._door.show(signals.REFUSED)
        may_key = visit.half_at(now_s) if prompted else end.reason in _NEARLY
        if suspect and may_key and self._has_secret(suspect):
            self._log(visit.release())
            self._visits[suspect].hold(refusal, now_s)
        else:
            self._reporter.record(refusal)
        counts = end.reason in SPOOFS or (end.reason in _UNANSWERED and not end.left)
        if suspect and counts and not (followed or end.fixed):
            self._throttle.failed(suspect, end.reason, now_s)
            self._update_alarm(now_s)

    def _has_secret(self, person_id: str) -> bool:
        with suppress(GalleryError):
            person = self._store().person(person_id)
            return bool(person and (person.pins or person.cards))
        return False

    def _log(self, event: Event | None) -> bool:
        if event:
            self._reporter.record(event)
        return event is not None

    def _update_alarm(self, now_s: float) -> None:
        suspect = self._throttle.suspect(now_s)
        if bool(suspect) != (Reason.REPEATED_SPOOFS in self._reporter.alarms):
            kind = Kind.ALARM if suspect else Kind.ALARM_CLEARED
            self._reporter.record(Event(kind, Reason.REPEATED_SPOOFS, nearest_id=suspect))

    def _close(self, person_id: str) -> Shown:
        """Their visit is getting its answer, so they must not be refused later for not turning."""
        visit = self._visits.pop(person_id, Shown())
        if visit.turning_in is not None:
            self._answered.append(visit.turning_in)
        return visit

    def _admit(
        self, reason: Reason, person_id: str, now_s: float, face: VisitEnd | None = None
    ) -> None:
        visit = self._close(person_id)
        if reason is Reason.MATCHED:
            self._log(visit.release())
        self._door.clear(signals.Layer.CUE)
        if self.lockdown.active:
            self._refuse(Reason.LOCKDOWN, person_id, face)
            return
        self._door.unlock()
        self._door.show(signals.GRANTED)
        self._reporter.record(_event(Kind.GRANTED, reason, person_id, face))
        self.entries.append(Entry(person_id, face, by_credential=reason is not Reason.MATCHED))
        if reason is not Reason.MATCHED:
            self._visits[person_id].keyed_in_s = now_s
        self._admitted_s = self._way_open_s = now_s
        self._throttle.passed(person_id)
        self._throttle.way_was_open(now_s)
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
    nearest_id = None if person_id else face.nearest_id
    return Event(
        kind, reason, person_id, nearest_id, face.esm, face.ds, network=face.network, way=face.way
    )
