"""`Access` with a gallery and clocks that a test can move."""

from kiosk.entry.access import Access
from msgspec.structs import replace

from gallery.store import Store
from kiosk.core.clock import TrustedClock
from kiosk.core.settings import Settings
from kiosk.core.site import Site
from kiosk.hardware.readers.keys import Keyed
from tests.gallery.support import enrol_noise
from tests.kiosk.entry.support import FakeSystem

PIN, CARD = "481516", "0012345678"


class Door:
    """Ada, who has a face, a PIN and a card, is enrolled. Rulings come back as (opens, reason)."""

    def __init__(self, folder):
        self.folder, self.system, self.events = folder, FakeSystem(), []
        self.system.synchronise()
        self.store = Store(folder / "gallery.db")
        self.access = None
        self.restart()
        self.wait(0)
        self.ada = self.enrol("Ada", pin=PIN, card=CARD)

    def close(self):
        self.access.__exit__()
        self.store.close()

    def restart(self, replayed=False, **sections):
        if self.access:
            self.access.__exit__()
        site = Site(self.folder, Settings(**sections))
        clock = TrustedClock(self.folder, site.settings.access, self.system)
        self.access = Access(site, clock, self.events.append, replayed=replayed)

    def enrol(self, name, **secrets):
        person_id = enrol_noise(self.store, name).id
        for kind, secret in secrets.items():
            self.store.credentials.add(person_id, kind, self.store.credentials.digest(secret))
        return person_id

    def set(self, **terms):
        self.store.set_terms(self.ada, replace(self.store.person(self.ada).terms, **terms))

    def face(self, person_id=None, live=True):
        return _short(self.access.face(person_id or self.ada, self.system.uptime, live=live))

    def key(self, secret, kinds=("pin",)):
        return _short(self.access.keyed(Keyed(secret, kinds), self.system.uptime))

    def tap(self, number=CARD):
        return self.key(number, ("card",))

    def wait(self, seconds):
        self.system.wait(seconds)
        return list(map(_short, self.access.tick(self.system.uptime)))


def _short(decision):
    return decision and (decision.opens, decision.reason)
