import pytest

from gallery.store import Store
from gallery.store.records import Consent
from kiosk.log.event_log import EventLog


@pytest.fixture
def log(site):
    with EventLog(site.events_path) as log:
        yield log


@pytest.fixture
def enrol(site):
    def enrol(name):
        with Store(site.gallery_path) as store:
            return store.enrol(name, Consent("agreed", "owner")).id

    return enrol
