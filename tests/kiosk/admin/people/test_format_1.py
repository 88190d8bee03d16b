"""What the first release wrote, which every later one must open. Never make these files again.

The faces are `drawn_shot(1)` to `drawn_shot(4)`. After the backup was taken, one person was erased,
one suspended and a card replaced.
"""

import io
import shutil
from pathlib import Path

import pytest

from gallery.errors import GalleryUnwritable
from gallery.store import Store
from gallery.templates import members as templates
from kiosk.admin.backup.saving import write_backup
from kiosk.core.site import Site
from kiosk.faces.recognition.recogniser import Recogniser
from kiosk.log.event import Event, Kind
from kiosk.log.event_log import EventLog, LogError
from kiosk.log.verify import verify
from tests.gallery.drawn_faces import drawn_shot
from tests.gallery.support import full_disk, reachable_folder, read_only
from tests.support import json_rows, kiosk, listed_people

FORMAT_1 = Path(__file__).with_name("format_1")
PASSPHRASE = "format one passphrase"
STATUSES = {
    "Card Only": "active",
    "Drawn One": "active",
    "Drawn Pending": "pending",
    "Drawn Zoë 李": "suspended",
}


@pytest.fixture
def store(site):
    shutil.copytree(FORMAT_1 / "state", site.state_dir, dirs_exist_ok=True)
    with Store(site.gallery_path) as store:
        yield store


def statuses():
    return {name: row["status"] for name, row in listed_people().items()}


def test_people_and_their_rules_are_read(store):
    store.check()
    assert statuses() == STATUSES
    shown = kiosk("access", "Drawn One").stdout
    for fact in (
        "face with PIN",
        "2099-12-31",
        "mon-thu,sun,holiday 22:00-02:00",
        "Agreed to face",
    ):
        assert fact in shown
    assert kiosk("holiday").stdout == "25 December every year\n"


def test_pins_and_cards_still_match(store):
    for name, kind, secret in (("Drawn One", "pin", "481516"), ("Card Only", "card", "0087654321")):
        holder = store.credentials.holder(store.credentials.digest(secret))
        assert holder == (store.require(name).id, kind)


def test_the_log_is_read_and_carries_on(store):
    assert [row["person"] for row in json_rows("log", "--event", "granted")] == [
        "Drawn Zoë 李",
        None,
    ]
    kiosk("resume", "Drawn Zoë 李")
    assert "intact" in kiosk("log", "--verify").stdout


def test_templates_rebuild_from_the_shots_and_recognise_the_faces(store):
    loaded = templates.Templates()
    loaded.sync(store)
    assert len(list(store.cached_templates(templates.TEMPLATE_KEY))) == 2
    assert list(store.cached_templates("earlier")) == []
    for seed, name in ((1, "Drawn One"), (2, "Drawn Zoë 李")):
        best = Recogniser(loaded).look(drawn_shot(seed)).candidates[0]
        assert best.person_id == store.require(name).id


def test_the_backup_restores_on_a_fresh_device():
    kiosk("restore", FORMAT_1 / "door.backup", stdin=PASSPHRASE)
    assert statuses() == STATUSES | {"Drawn Erased": "active", "Drawn Zoë 李": "active"}


def test_the_ledger_still_guards_a_restore(store):
    kiosk("restore", FORMAT_1 / "door.backup", "--yes", stdin=PASSPHRASE)
    assert statuses() == STATUSES
    assert store.require("Card Only").cards == 0


@pytest.mark.parametrize("ledger", [b"", b"\0", None])
def test_a_ledger_that_was_lost_before_the_upgrade_revives_nobody(site, ledger):
    shutil.copytree(FORMAT_1 / "state", site.state_dir, dirs_exist_ok=True)
    path = site.state_dir / "gallery.ledger"
    if ledger is None:
        path.unlink()
    else:
        path.write_bytes(ledger and path.read_bytes().replace(b"erased", b"er\0sed"))
    kiosk("restore", FORMAT_1 / "door.backup", "--yes", stdin=PASSPHRASE)
    assert statuses() == STATUSES
    assert listed_people()["Card Only"]["cards"] == 0


def test_the_ledger_alone_guards_a_restore_over_a_damaged_gallery(site):
    shutil.copytree(FORMAT_1 / "state", site.state_dir, dirs_exist_ok=True)
    site.gallery_path.write_bytes(b"damaged")
    kiosk("restore", FORMAT_1 / "door.backup", stdin=PASSPHRASE)
    assert statuses() == STATUSES


def test_the_gallerys_list_of_changes_may_be_garbled_before_the_upgrade(site):
    shutil.copytree(FORMAT_1 / "state", site.state_dir, dirs_exist_ok=True)
    content = site.gallery_path.read_bytes()
    for change_id in (b"d543eaeaf8d1d771", b"b97881b802cf654a"):  # the erasure, the suspension
        content = content.replace(change_id, change_id[:-1] + b"0")
    site.gallery_path.write_bytes(content)
    assert statuses() == STATUSES
    site.gallery_path.write_bytes(b"damaged")
    kiosk("restore", FORMAT_1 / "door.backup", stdin=PASSPHRASE)
    assert statuses() == STATUSES


def test_a_line_that_was_never_committed_lifts_no_suspension(site):
    shutil.copytree(FORMAT_1 / "state", site.state_dir, dirs_exist_ok=True)
    with (site.state_dir / "gallery.ledger").open("a") as ledger:
        ledger.write(
            '\n{"id":"0123456789abcdef","gallery_id":"c60fad719f9cb4d3","change":'
            '{"type":"terms","person_id":"f352daa9b9c40909","terms":{}}}'
        )
    kiosk("restore", FORMAT_1 / "door.backup", "--yes", stdin=PASSPHRASE)
    assert statuses() == STATUSES


@pytest.mark.parametrize("fault", [lambda folder: full_disk(), read_only])
def test_a_disk_that_will_not_take_the_migration_still_admits_and_backs_up(fault):
    with reachable_folder() as state:
        shutil.copytree(FORMAT_1 / "state", state, dirs_exist_ok=True)
        site, loaded = Site(state, warn=lambda _: None), templates.Templates()
        before = site.gallery_path.read_bytes(), site.events_path.read_bytes()
        with fault(state), Store(site.gallery_path) as store, EventLog(site.events_path) as log:
            loaded.sync(store)
            assert store.require("Drawn One").id in loaded
            holder, _ = store.credentials.holder(store.credentials.digest("0087654321"))
            assert store.person(holder).name == "Card Only"
            assert verify(log).checked > 0
            with pytest.raises(GalleryUnwritable):
                store.erase(holder)
            with pytest.raises(LogError):
                log.append(Event(Kind.STARTED))
            if fault is read_only:
                assert write_backup(site, io.BytesIO(), PASSPHRASE) == 4
        assert (site.gallery_path.read_bytes(), site.events_path.read_bytes()) == before


def test_a_reader_of_an_unmigrated_gallery_follows_once_the_disk_is_mended(site):
    shutil.copytree(FORMAT_1 / "state", site.state_dir, dirs_exist_ok=True)
    with full_disk():
        door = Store(site.gallery_path)
        assert not door.require("Drawn One").terms.suspended
    with door:
        kiosk("suspend", "Drawn One")
        assert door.require("Drawn One").terms.suspended
