import hashlib
from contextlib import closing

import pytest

from gallery.store import credentials
from tests.gallery.support import reachable_folder
from tests.kiosk.entry.door import Door


@pytest.fixture
def door(monkeypatch):
    scrypt = hashlib.scrypt

    def quick_scrypt(secret, **costs):
        return scrypt(secret, **costs | {"n": 2})

    monkeypatch.setattr(credentials.hashlib, "scrypt", quick_scrypt)
    with reachable_folder() as folder, closing(Door(folder)) as door:
        yield door
