import pytest

from kiosk.admin.backup import cipher
from tests.kiosk.admin.people.conftest import store
from tests.support import kiosk

__all__ = ["store"]

PASSPHRASE = "crème brûlée at noon\n"


@pytest.fixture(autouse=True)
def _quick_keys(monkeypatch):
    monkeypatch.setattr(cipher, "_MEMORY_BYTES", 8192)


@pytest.fixture
def backup(store, tmp_path):
    kiosk("card", "Bo Chan", stdin="0012345678\n")
    kiosk("backup", tmp_path / "door.backup", stdin=PASSPHRASE)
    return tmp_path / "door.backup"


def restore(backup, *arguments):
    return kiosk("restore", backup, "--yes", *arguments, stdin=PASSPHRASE)
