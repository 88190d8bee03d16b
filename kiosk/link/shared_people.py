"""The gallery's part in the link. If it cannot be used, the rest of the link goes on."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date

import msgspec

from gallery.errors import GalleryError
from gallery.store import Store
from gallery.store.replica import Item, Replica
from gallery.store.replica_clashes import Conflict
from kiosk.core.site import Site
from kiosk.link.letters import Letter
from kiosk.link.peer import Peer
from kiosk.link.sharing import Sharing
from kiosk.log.event import Event, Kind

BUSY_WAIT_S = 1.0
REST_S = 0.5
START_AGAIN_GAP_S = 600.0

logger = logging.getLogger(__name__)


class SharedPeople:
    """`main_id` is given at the main door only."""

    def __init__(
        self, site: Site, main_id: str | None, report: Callable[[Conflict], object]
    ) -> None:
        self._site = site
        self._main_id = main_id
        self._report = report
        self._replica: Replica | None = None
        self._epoch = ""
        self._sharing: dict[Peer, Sharing] = {}
        self._stops: list[Item] = []
        self._entries: dict[str, date | None] = {}
        self._works = False
        self._complaint = ""
        self._now_s = 0.0
        self._retry_at_s = -math.inf
        self._started_again_s = -math.inf

    def close(self) -> None:
        if self._replica:
            self._replica.store.close()

    def refresh(self, peers: Iterable[Peer], now_s: float) -> None:
        """Call before reading letters, and again before writing them."""
        self._now_s = now_s
        if now_s < self._retry_at_s:
            return
        with self._trying():
            if self._replica is None:
                self._replica = Replica(Store(self._site.gallery_path, BUSY_WAIT_S), self._main_id)
            self._mend_differences(self._replica)
            self._replica.refresh()
            if self._replica.epoch != self._epoch:
                self._epoch, self._sharing = self._replica.epoch, {}
            self._sharing = {peer: self._share(self._replica, peer) for peer in peers}
            self._works = True
            if self._stops:
                self._tell(self._replica.take_stops(self._stops))
                self._stops = []
            if self._entries:
                self._replica.note_entries(self._entries)
                self._entries = {}

    def read(self, peer: Peer, letter: Letter) -> None:
        # Its first letter of an epoch has yet to be answered if it has not greeted.
        if self._works and peer.greeted and peer in self._sharing:
            with self._trying():
                self._tell(self._sharing[peer].read(letter))

    def has_news_for(self, peer: Peer) -> bool:
        return self._works and self._sharing[peer].has_news

    def write(self, peer: Peer, letter: Letter) -> None:
        if self._works:
            with self._trying():
                self._sharing[peer].write(letter, self._now_s)

    def owed(self, peer: Peer) -> int:
        if self._works and peer in self._sharing:
            with self._trying():
                return self._sharing[peer].owed()
        return 0

    def progress(self, peer: Peer) -> object:
        """Changes whenever `stops_for` may."""
        if not (self._works and self._replica):
            return None
        return self._epoch, self._replica.newest, self._sharing[peer].their_place.records

    def stops_for(self, peer: Peer, most: int) -> list[Item] | None:
        if self._works and self._replica:
            sharing = self._sharing[peer]
            with self._trying():
                return self._replica.stops(sharing.their_place.records, sharing.their_epoch, most)
        return None

    def take_stops(self, stops: list[Item]) -> None:
        self._stops = stops or self._stops

    def note_entries(self, events: Iterable[Event]) -> None:
        """Somebody who uses only another door is not inactive."""
        for event in events:
            if event.kind is Kind.GRANTED and event.person_id and not event.replayed:
                day = date.fromtimestamp(event.time) if event.clock_trusted else None
                self._entries[event.person_id] = day

    def heard_every_door(self) -> None:
        if self._works and self._replica and not self._entries:
            with self._trying():
                self._replica.heard_every_door()

    def _share(self, replica: Replica, peer: Peer) -> Sharing:
        if peer in self._sharing:
            return self._sharing[peer]
        # A letter from before a restore could bring back somebody whom this gallery has forgotten.
        peer.start_again()
        return Sharing(replica, peer, self._site.settings.link.cut_off_s / 2)

    def _mend_differences(self, replica: Replica) -> None:
        """Left to the following door, as that troubles no other."""
        due = not self._main_id and self._now_s > self._started_again_s + START_AGAIN_GAP_S
        if due and any(sharing.differs for sharing in self._sharing.values()):
            logger.warning("This door's people differ from the main door's; merging them all.")
            replica.start_again()
            self._started_again_s = self._now_s

    def _tell(self, conflicts: Iterable[Conflict]) -> None:
        for conflict in conflicts:
            self._report(conflict)

    @contextmanager
    def _trying(self) -> Iterator[None]:
        try:
            yield
        except (GalleryError, OSError, msgspec.ValidationError) as error:
            later = isinstance(error, msgspec.ValidationError)
            complaint = "another door runs a later release." if later else str(error)
            if complaint != self._complaint:
                logger.warning("People cannot be shared just now: %s", complaint)
            self._works, self._complaint, self._retry_at_s = False, complaint, self._now_s + REST_S
