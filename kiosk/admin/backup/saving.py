"""Making a backup, while the door goes on running."""

import io
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from gallery.errors import GalleryUnreadable
from gallery.store import Store
from gallery.store.copies import scratch_folder
from kiosk.admin.audit import record_change
from kiosk.admin.backup import archive
from kiosk.core.errors import KioskError
from kiosk.core.output import check_output, private_output
from kiosk.core.site import Site
from kiosk.log.event import Kind
from kiosk.log.event_log import EventLog, LogError

_SHORTEST_PASSPHRASE = 10
_SPARE_BYTES = 16 << 20


def back_up(site: Site, path: Path, ask_passphrase: Callable[[], str], *, force: bool) -> int:
    """Returns how many people it holds. A damaged gallery never takes a good backup's place."""
    check_output(path, site.state_dir, force)
    with Store(site.gallery_path) as store:
        people = len(store.names())
    if not people and path.exists():
        raise KioskError(f"Nobody is enrolled here, so {path} has been kept. Choose another name.")
    if len(passphrase := ask_passphrase()) < _SHORTEST_PASSPHRASE:
        raise KioskError(f"The passphrase needs {_SHORTEST_PASSPHRASE} characters or more.")
    with private_output(path) as out, archive.packing(out, passphrase) as add:
        with _steady_gallery(site) as gallery, gallery.open("rb") as file:
            add(archive.GALLERY, file)
        try:
            with _steady_log(site) as log, log.open("rb") as file:
                add(archive.EVENTS, file)
        except LogError as error:
            site.warn(f"the log is not in the backup. {error}")
        add(archive.SETTINGS, io.BytesIO(msgspec.yaml.encode(site.settings)))
    record_change(site, Kind.BACKED_UP)
    return people


@contextmanager
def _steady_gallery(site: Site) -> Iterator[Path]:
    with Store(site.gallery_path) as store:
        if not _has_room_to_copy(site.gallery_path):
            with store.database.unchanging():
                store.check()
                yield site.gallery_path
            return
        with scratch_folder(site.gallery_path) as scratch:
            store.database.copy_to(scratch / archive.GALLERY)
            try:
                with Store(scratch / archive.GALLERY, create=False) as copy:
                    copy.check()
            except GalleryUnreadable as error:
                raise store.database.damaged("a copy of it fails its check") from error
            yield scratch / archive.GALLERY


@contextmanager
def _steady_log(site: Site) -> Iterator[Path]:
    with EventLog(site.events_path) as log:
        if not _has_room_to_copy(site.events_path):
            with log.unchanging():
                log.check()
                yield site.events_path
            return
        with scratch_folder(site.gallery_path) as scratch:
            log.copy_to(scratch / archive.EVENTS)
            with EventLog(scratch / archive.EVENTS) as copy:
                copy.check()
            yield scratch / archive.EVENTS


def _has_room_to_copy(path: Path) -> bool:
    """A quick copy spares the door a long lock, but a full or failing disk needs a backup most."""
    needed = path.stat().st_size + _SPARE_BYTES
    return os.access(path.parent, os.W_OK) and shutil.disk_usage(path.parent).free > needed
