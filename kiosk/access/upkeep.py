"""The writing that entries and passing days call for, kept off the way to the relay."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date

from gallery.errors import GalleryError
from gallery.store import Store
from kiosk.access.clock import TrustedClock
from kiosk.access.inactivity import daily_round
from kiosk.access.settings import PrivacySettings
from kiosk.events.event import Event

_RETRY_S = 60.0


class Upkeep:
    def __init__(
        self, settings: PrivacySettings, clock: TrustedClock, record: Callable[[Event], object]
    ) -> None:
        self._settings = settings
        self._clock = clock
        self._record = record
        self._unsaved: dict[str, date | None] = {}
        self._round_done_on: date | None = None
        self._retry_at_s = float("-inf")

    def note_entry(self, person_id: str) -> None:
        self._unsaved[person_id] = self._today()

    def tick(self, store: Store, now_s: float) -> None:
        """Raises `GalleryError` if the disk refuses, and then rests before trying again."""
        if now_s < self._retry_at_s:
            return
        self._retry_at_s = now_s + _RETRY_S
        self._save_entries(store)  # first, so that nobody who came in is taken for inactive
        today = self._today()
        if today and today != self._round_done_on:
            finished = daily_round(store, self._settings, today, self._record)
            self._round_done_on = today if finished else None
        self._retry_at_s = now_s

    def save_entries(self, store: Store) -> None:
        with suppress(GalleryError):
            self._save_entries(store)

    def _save_entries(self, store: Store) -> None:
        for person_id, entered_on in self._unsaved.copy().items():
            store.activity.note(person_id, entered_on)
            del self._unsaved[person_id]

    def _today(self) -> date | None:
        now = self._clock.now()
        return now.date() if now else None
