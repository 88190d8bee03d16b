"""The one object that the daemon asks whether a face, PIN or card opens the door."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, get_args

from gallery.errors import GalleryError
from gallery.store import Store
from gallery.store.credentials import CredentialKind
from gallery.store.records import EntryRule, Person
from kiosk.admin.credentials import SHORTEST_CARD
from kiosk.core.clock import TrustedClock
from kiosk.core.reasons import Reason
from kiosk.core.site import Site
from kiosk.entry.attempts import Attempts, attempts_path
from kiosk.entry.card_capture import offer_card
from kiosk.entry.rules import refusal
from kiosk.entry.upkeep import Upkeep
from kiosk.hardware.readers.keys import Keyed
from kiosk.log.event import Event, Kind

_GALLERY_WAIT_S = 5.0
_ALONE = {"pin": Reason.PIN, "card": Reason.CARD}
_WITH_FACE = {"pin": Reason.FACE_AND_PIN, "card": Reason.FACE_AND_CARD}
_UNKNOWN = {"pin": Reason.WRONG_PIN, "card": Reason.UNKNOWN_CARD}


@dataclass(frozen=True)
class Decision:
    """A final answer, for the caller to act on and to log as granted or denied."""

    opens: bool
    reason: Reason
    person_id: str | None = None


class Access:
    """Reads the gallery for each ruling, so every change counts at once. Any thread may call it.

    `now_s` is monotonic. `record` is given alarms and automatic changes, but not the rulings.
    A replay follows the same rules, but is nobody's visit and changes nothing.
    """

    def __init__(
        self,
        site: Site,
        clock: TrustedClock,
        record: Callable[[Event], object],
        *,
        replayed: bool = False,
    ) -> None:
        self._replayed = replayed
        self._site = site
        self._clock = clock
        self._record = record
        self._lock = threading.Lock()
        self._open_store: Store | None = None
        self._upkeep = Upkeep(site.settings.privacy, clock, record)
        self._attempts = {
            kind: Attempts(attempts_path(site.state_dir, kind), site.settings.keypad)
            for kind in get_args(CredentialKind)
        }
        self._alarmed = False
        # The halves of two-step entries, by person, with the times at which they lapse.
        self._faces: dict[str, float] = {}
        self._still_faces: dict[str, float] = {}
        self._secrets: dict[str, tuple[float, CredentialKind]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._open_store:
            self._upkeep.save_entries(self._open_store)
            self._open_store.close()

    def face(self, person_id: str, now_s: float, *, live: bool = True) -> Decision | None:
        """Rule on a recognised face. None means that the answer depends on what comes next.

        `live` is False for a face that has not passed the photo check. It never opens alone.
        """
        with self._lock:
            try:
                return self._rule_on_face(person_id, now_s, live)
            except GalleryError:
                return Decision(False, Reason.GALLERY_DAMAGED, person_id) if live else None

    def keyed(self, keyed: Keyed, now_s: float) -> Decision | None:
        """Rule on a PIN or card. None: it waits for the face, or `kiosk card` took it."""
        with self._lock:
            try:
                return self._rule_on_keyed(keyed, now_s)
            except GalleryError:
                return Decision(False, Reason.GALLERY_DAMAGED)

    def tick(self, now_s: float) -> list[Decision]:
        """Call about once a second. Returns the refusals of entries left half done."""
        with self._lock:
            lapsed = self._lapse(now_s)
            if self._replayed:
                return lapsed
            for attempts in self._attempts.values():
                attempts.tick(now_s)
            self._update_alarm()
        self._clock.remember()
        with suppress(GalleryError):
            self._upkeep.tick(self._store(), now_s)
        return lapsed

    def _store(self) -> Store:
        if self._open_store is None:
            self._open_store = Store(self._site.gallery_path, _GALLERY_WAIT_S)
        return self._open_store

    def _rule_on_face(self, person_id: str, now_s: float, live: bool) -> Decision | None:
        person = self._store().person(person_id)
        if person is None:  # erased since the templates were last read
            return Decision(False, Reason.NO_MATCH) if live else None
        if reason := self._refusal(person):
            return Decision(False, reason, person_id) if live else None
        rule = self._entry_rule(person)
        if live and rule == "either":
            return self._admit(person_id, Reason.MATCHED)
        if not live and rule == "both":
            return None
        if person_id in self._secrets and now_s < self._secrets[person_id][0]:
            return self._admit(person_id, _WITH_FACE[self._secrets[person_id][1]])
        waiting = self._still_faces if rule == "either" else self._faces
        waiting[person_id] = now_s + self._site.settings.access.second_step_s
        return None

    def _rule_on_keyed(self, keyed: Keyed, now_s: float) -> Decision | None:
        attempts = self._attempts[keyed.kinds[0]]
        if attempts.must_wait(now_s):
            return Decision(False, Reason.KEYPAD_LOCKED)
        credentials = self._store().credentials
        counted = attempts.charge(keyed.secret, now_s)
        digest = credentials.digest(keyed.secret)
        person_id, kind = credentials.holder(digest) or (None, keyed.kinds[0])
        person = self._store().person(person_id) if person_id and kind in keyed.kinds else None
        with_face = person is not None and self._face_waits(person.id, now_s)
        if not counted and "pin" in keyed.kinds and not (with_face or (person and kind == "card")):
            return Decision(False, Reason.ATTEMPTS_UNSAVED)  # alike for right and wrong PINs
        if person:
            attempts.refund()
            return self._rule_on_holder(person, kind, with_face, now_s)
        could_be_card = "card" in keyed.kinds and len(keyed.secret) >= SHORTEST_CARD
        if could_be_card and offer_card(self._site.state_dir, digest):
            attempts.refund()
            return None
        self._update_alarm()
        return Decision(False, _UNKNOWN[keyed.kinds[0]])

    def _rule_on_holder(
        self, person: Person, kind: CredentialKind, with_face: bool, now_s: float
    ) -> Decision | None:
        if reason := self._refusal(person):
            self._forget(person.id)
            return Decision(False, reason, person.id)
        if with_face:
            return self._admit(person.id, _WITH_FACE[kind])
        if self._entry_rule(person) == "either":
            return self._admit(person.id, _ALONE[kind])
        self._secrets[person.id] = now_s + self._site.settings.access.second_step_s, kind
        return None

    def _face_waits(self, person_id: str, now_s: float) -> bool:
        return any(
            now_s < faces.get(person_id, now_s) for faces in (self._faces, self._still_faces)
        )

    def _entry_rule(self, person: Person) -> EntryRule:
        return person.terms.entry or self._site.settings.access.entry

    def _refusal(self, person: Person) -> Reason | None:
        return refusal(person, self._store().calendar(), self._clock.now())

    def _admit(self, person_id: str, reason: Reason) -> Decision:
        self._forget(person_id)
        if not self._replayed:
            self._upkeep.note_entry(person_id)
        return Decision(True, reason, person_id)

    def _forget(self, person_id: str) -> None:
        for halves in (self._faces, self._still_faces, self._secrets):
            halves.pop(person_id, None)

    def _lapse(self, now_s: float) -> list[Decision]:
        faces = [each for each, ends_s in self._faces.items() if now_s >= ends_s]
        secrets = [each for each, (ends_s, _) in self._secrets.items() if now_s >= ends_s]
        for person_id in faces + secrets:
            self._forget(person_id)
        self._still_faces = {each: s for each, s in self._still_faces.items() if now_s < s}
        return [Decision(False, Reason.PIN_REQUIRED, each) for each in faces] + [
            Decision(False, Reason.FACE_REQUIRED, each) for each in secrets
        ]

    def _update_alarm(self) -> None:
        locked_out = any(attempts.locked_out for attempts in self._attempts.values())
        if locked_out != self._alarmed:
            self._alarmed = locked_out
            self._record(
                Event(Kind.ALARM if locked_out else Kind.ALARM_CLEARED, Reason.PIN_GUESSING)
            )
