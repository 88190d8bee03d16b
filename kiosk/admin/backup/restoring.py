"""Putting a backup in the place of the present state, which is set aside."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from gallery.errors import GalleryUnreadable
from gallery.files import move_durably
from gallery.store import Store
from gallery.store.copies import SET_ASIDE, scratch_folder
from gallery.store.ledger import Change
from kiosk.admin.audit import record_change
from kiosk.admin.backup import archive
from kiosk.admin.backup.cipher import check_first_line
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.core.site import Site, hand_over
from kiosk.core.text import counted
from kiosk.log.event import Kind
from kiosk.log.event_log import EventLog, LogError


@dataclass(frozen=True)
class Restored:
    people: int
    left_out: list[str]  # enrolled here, but not in the backup
    kept_changes: list[Change]
    log_restored: bool
    set_aside: Path | None
    settings_file: Path | None


def restore(
    site: Site, path: Path, confirm: Callable[[str], None], ask_passphrase: Callable[[], str]
) -> Restored:
    """From a backup, or from the folder in which a restore left what it replaced."""
    if not path.is_dir():
        with path.open("rb") as source:
            check_first_line(source)
    if people := _enrolled(site):
        confirm(f"Replace the {counted(people, 'person', 'people')} enrolled here?")
    if path.is_dir():
        restored = _restore_set_aside(site, path)
    else:
        restored = _restore_backup(site, path, ask_passphrase())
    record_change(site, Kind.RESTORED, detail=counted(restored.people, "person", "people"))
    return restored


def _enrolled(site: Site) -> int:
    if site.gallery_path.exists():
        with suppress(GalleryUnreadable), Store(site.gallery_path) as store:
            return len(store.names())
    return 0


def _restore_backup(site: Site, path: Path, passphrase: str) -> Restored:
    with scratch_folder(site.gallery_path) as scratch, path.open("rb") as source:
        archive.unpack(source, passphrase, scratch)
        return _install(site, scratch)


def _restore_set_aside(site: Site, folder: Path) -> Restored:
    if not (folder / archive.GALLERY).exists():
        raise KioskError(f"{folder} holds no gallery. Give a backup file, or a set-aside folder.")
    with scratch_folder(site.gallery_path) as scratch:
        with Store(folder / archive.GALLERY, create=False) as store:
            store.database.copy_to(scratch / archive.GALLERY)
        if (folder / archive.EVENTS).exists():
            with suppress(LogError), EventLog(folder / archive.EVENTS) as log:
                log.copy_to(scratch / archive.EVENTS)
        return _install(site, scratch)


def _install(site: Site, scratch: Path) -> Restored:
    incoming = scratch / archive.GALLERY
    _check(incoming)
    takes_log = _takes_log(scratch / archive.EVENTS, site.events_path)
    aside = _unused_folder(site.state_dir / SET_ASIDE)
    with _without_writers(site.gallery_path) as present_names:
        with Store(incoming, create=False) as store:
            kept_changes = store.prepare_to_replace(site.gallery_path)
            names = store.names()
        hand_over(site.state_dir)  # a running daemon opens the new files at once
        _swap(incoming, site.gallery_path, aside)
    if takes_log:
        with _without_log_writers(site.events_path):
            _swap(scratch / archive.EVENTS, site.events_path, aside)
    return Restored(
        people=len(names),
        left_out=sorted(name for each, name in present_names.items() if each not in names),
        kept_changes=kept_changes,
        log_restored=takes_log,
        set_aside=aside if aside.exists() else None,
        settings_file=_offer_settings(scratch / archive.SETTINGS, site.state_dir),
    )


def _check(incoming: Path) -> None:
    try:
        with Store(incoming, create=False) as store:
            store.check()
    except GalleryUnreadable as error:
        raise KioskError(
            "The gallery in that backup is damaged, or from a later release. Nothing has been "
            "changed. Install the latest release, or try another backup."
        ) from error


@contextmanager
def _without_writers(gallery_path: Path) -> Iterator[dict[str, str]]:
    """Let no revocation slip in before the swap. Yields the names, if they can still be read."""
    with ExitStack() as held:
        names = {}
        if gallery_path.exists():
            with suppress(GalleryUnreadable):
                store = held.enter_context(Store(gallery_path))
                held.enter_context(store.database.transaction())
                names = store.names()
        yield names


@contextmanager
def _without_log_writers(events_path: Path) -> Iterator[None]:
    with ExitStack() as held:
        if events_path.exists():
            with suppress(LogError):
                held.enter_context(held.enter_context(EventLog(events_path)).transaction())
        yield


def _takes_log(incoming: Path, present: Path) -> bool:
    """The device keeps its own log if that carries on from the backup's."""
    if not incoming.exists():
        return False
    with EventLog(incoming) as log:
        last_id = log.newest_id()
        last_hash = _hash_of(log, last_id)
    if not present.exists():
        return True
    try:
        with EventLog(present) as log:
            log.check()
            # No hash means that retention has dropped the event since.
            return log.newest_id() < last_id or _hash_of(log, last_id) not in (last_hash, None)
    except LogError as error:
        return error.reason is Reason.LOG_DAMAGED


def _hash_of(log: EventLog, event_id: int) -> object:
    return log.value("SELECT hash FROM events WHERE id = ?", event_id)


def _swap(incoming: Path, present: Path, aside: Path) -> None:
    """At every moment `present` is a whole file, the old one or the new."""
    if present.exists():
        aside.parent.mkdir(0o700, exist_ok=True)
        aside.mkdir(0o700, exist_ok=True)
        os.link(present, aside / present.name)
    # SQLite would play a journal left by the old file into the new one.
    journal = Path(f"{present}-journal")
    if journal.exists() and aside.exists():
        journal.rename(aside / journal.name)
    journal.unlink(missing_ok=True)
    move_durably(incoming, present)


def _unused_folder(parent: Path) -> Path:
    stamp = f"{datetime.now():%Y-%m-%d}"
    return next(path for n in count(1) if not (path := parent / f"{stamp}-{n}").exists())


def _offer_settings(incoming: Path, state_dir: Path) -> Path | None:
    """Never applied unasked: another device may be wired differently."""
    return incoming.replace(state_dir / "settings-from-backup.yaml") if incoming.exists() else None
