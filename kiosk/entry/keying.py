"""Whose PIN or card that was, with guessers slowed down."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import get_args

from gallery.store import Store
from gallery.store.credentials import CredentialKind
from gallery.store.records import Person
from kiosk.core.reasons import Reason
from kiosk.core.site import Site
from kiosk.entry.attempts import Attempts, attempts_path
from kiosk.hardware.readers.keys import SHORTEST_CARD, Keyed
from kiosk.log.event import Event, Kind

_UNKNOWN = {"pin": Reason.WRONG_PIN, "card": Reason.UNKNOWN_CARD}


class Keying:
    """Any thread may call it. `record` is given the alarm for guessing, and its end."""

    def __init__(self, site: Site, record: Callable[[Event], object]) -> None:
        self._record = record
        self._lock = threading.Lock()
        self._attempts = {
            kind: Attempts(attempts_path(site.state_dir, kind), site.settings.keypad)
            for kind in get_args(CredentialKind)
        }
        self._alarmed = False
        self._registering: list[SimpleQueue[bytes]] = []

    def holder(
        self, store: Store, keyed: Keyed, now_s: float, face_waits: Callable[[str], bool]
    ) -> tuple[Person, CredentialKind] | Reason | None:
        """The holder, or why there is none. None if the card was taken to be registered."""
        with self._lock:
            attempts = self._attempts[keyed.kinds[0]]
            if attempts.backoff.wait_s(now_s):
                return Reason.KEYPAD_LOCKED
            counted = attempts.charge(keyed.secret, now_s)
            digest = store.credentials.digest(keyed.secret)
            person_id, kind = store.credentials.holder(digest) or (None, keyed.kinds[0])
            person = store.person(person_id) if person_id and kind in keyed.kinds else None
            no_guess = person and (kind == "card" or face_waits(person.id))
            if not counted and "pin" in keyed.kinds and not no_guess:
                return Reason.ATTEMPTS_UNSAVED  # alike for right and wrong PINs
            if person:
                attempts.refund()
                return person, kind
            if self._registering and "card" in keyed.kinds and len(keyed.secret) >= SHORTEST_CARD:
                self._registering[-1].put(digest)
                attempts.refund()
                return None
            return _UNKNOWN[keyed.kinds[0]]

    @contextmanager
    def registering_cards(self) -> Iterator[SimpleQueue[bytes]]:
        """Meanwhile, the hash of each unknown card goes to the queue instead of being refused."""
        digests: SimpleQueue[bytes] = SimpleQueue()
        with self._lock:
            self._registering.append(digests)
        try:
            yield digests
        finally:
            with self._lock:
                self._registering.remove(digests)

    def tick(self, now_s: float) -> None:
        with self._lock:
            for attempts in self._attempts.values():
                attempts.tick(now_s)
        self.update_alarm()

    def update_alarm(self) -> None:
        with self._lock:
            locked = any(attempts.backoff.locked for attempts in self._attempts.values())
            if locked != self._alarmed:
                self._alarmed = locked
                kind = Kind.ALARM if locked else Kind.ALARM_CLEARED
                self._record(Event(kind, Reason.PIN_GUESSING))
