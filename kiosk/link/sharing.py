"""Keeps this door's people in step with one other door's."""

import math

from gallery.store.replica import STEP_ITEMS, Lane, Place, Replica
from gallery.store.replica_clashes import Conflict
from kiosk.link.letters import Letter
from kiosk.link.peer import Peer

# One letter can catch a change half made.
DOUBTS = 3


class Sharing:
    """Made anew for each epoch of the replica."""

    def __init__(self, replica: Replica, peer: Peer, resend_s: float) -> None:
        self.their_epoch = ""
        self.their_place = Place()
        self._replica = replica
        self._peer = peer
        self._resend_s = resend_s
        self._our_place = replica.place_in(peer.door.channel)
        self._offered = -1  # the newest change when the last letter was written
        self._shots_on_the_way = (0, -math.inf)  # the last of them, and when they went
        self._owed: tuple[object, int] = (None, 0)
        self._differences = 0

    @property
    def differs(self) -> bool:
        """Though neither owes the other anything, as when a card is copied back by hand."""
        return self._differences >= DOUBTS

    @property
    def has_news(self) -> bool:
        return self._offered != self._replica.newest

    def owed(self) -> int:
        asked = self._replica.newest, self.their_place, self.their_epoch
        if asked != self._owed[0]:
            self._owed = asked, self._replica.owed(self.their_place, self.their_epoch)
        return self._owed[1]

    def read(self, letter: Letter) -> list[Conflict]:
        """Merge what a believed letter brings."""
        if not letter.epoch:
            self.their_epoch = ""
            return []
        before = self.their_place, self.their_epoch
        place = letter.place if letter.place and letter.place.epoch == self._replica.epoch else None
        self.their_place, self.their_epoch = place or Place(), letter.epoch
        if (self.their_place, self.their_epoch) != before and self.owed():
            self._peer.write_soon()
        records, shots = letter.records, letter.shots
        conflicts = self._replica.take_stops(letter.stops)
        ours = self._our_place if self._our_place.epoch == letter.epoch else Place(letter.epoch)
        if records is None or records.start > ours.records:
            return conflicts
        items, ours = records.items, ours._replace(records=records.end)
        if shots and shots.start <= ours.shots:
            items, ours = items + shots.items, ours._replace(shots=shots.end)
        if items:
            conflicts += self._replica.take(self._peer.door.channel, ours, items)
        elif letter.fingerprint is not None and not self.owed():
            same = letter.fingerprint == self._replica.fingerprint()
            self._differences = 0 if same else self._differences + 1
        if items or not records.last or (shots and not shots.last):
            self._peer.write_soon()
        self._our_place = ours
        getting_on = self.their_place != before[0] or not self.owed()
        if records.last and getting_on and not self.differs and letter.echo:
            self._peer.in_step_s = max(self._peer.in_step_s, letter.echo.time_s)
        return conflicts

    def write(self, letter: Letter, now_s: float) -> None:
        replica, place, epoch = self._replica, self.their_place, self.their_epoch
        letter.epoch, letter.place = replica.epoch, self._our_place
        quiet, self._offered = not self.has_news, replica.newest
        if not (epoch and self._peer.greeted and self._peer.in_touch(now_s)):
            return
        letter.records = replica.batch(Lane.RECORDS, place.records, epoch)
        if not letter.records.last:
            letter.stops = replica.stops(letter.records.end, epoch, STEP_ITEMS)
        last_sent, sent_s = self._shots_on_the_way
        # A shot is of no use before the record that lists it.
        if letter.records.last and (place.shots >= last_sent or now_s - sent_s > self._resend_s):
            letter.shots = replica.batch(Lane.SHOTS, place.shots, epoch)
            if letter.shots.items:
                self._shots_on_the_way = letter.shots.end, now_s
        if quiet and not self.owed():
            letter.fingerprint = replica.fingerprint()
