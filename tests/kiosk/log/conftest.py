import os
import time
from pathlib import Path

import pytest

from gallery.store import Store
from gallery.store.records import Consent
from kiosk.core.site import Site
from kiosk.log.event_log import EventLog


@pytest.fixture
def site():
    return Site(Path(os.environ["KIOSK_STATE"]))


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


@pytest.fixture
def zone():
    """Sets the local time zone."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(rule):
            patch.setenv("TZ", rule)
            time.tzset()

        yield set_zone
    time.tzset()
