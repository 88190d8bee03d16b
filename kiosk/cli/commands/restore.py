"""`kiosk restore`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gallery.errors import GalleryUnreadable
from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import confirm, listed, read_secret, say, warn, yes_option
from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted
from kiosk.log.event import Kind

if TYPE_CHECKING:
    from kiosk.admin.backup.restoring import Restored


@click.command()
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@yes_option
@pass_site
def command(site: Site, /, file: Path, yes: bool) -> None:
    """Bring back a backup, on this device or a new one.

    The door can go on running. What is replaced is set aside in a folder; give that folder as FILE
    to undo. Erasures, revocations and changes of access made here since the backup still hold.
    """
    from kiosk.admin.backup.cipher import check_first_line
    from kiosk.admin.backup.restoring import restore_backup, restore_set_aside

    if not file.is_dir():
        with file.open("rb") as source:
            check_first_line(source)
    if people := _enrolled(site):
        confirm(f"Replace the {counted(people, 'person', 'people')} enrolled here?", yes)
    if file.is_dir():
        restored = restore_set_aside(site, file)
    else:
        restored = restore_backup(site, file, read_secret("Passphrase"))
    record_change(site, Kind.RESTORED, detail=counted(restored.people, "person", "people"))
    _report(restored)


def _enrolled(site: Site) -> int:
    if site.gallery_path.exists():
        with suppress(GalleryUnreadable), Store(site.gallery_path) as store:
            return len(store.names())
    return 0


def _report(restored: "Restored") -> None:
    log = ", and the log" if restored.log_restored else "; the log here is kept"
    say(f"Restored {counted(restored.people, 'person', 'people')}{log}.")
    if restored.kept_changes:
        changes = counted(len(restored.kept_changes), "later change")
        say(f"Kept {changes}: erasures, revocations and changes of access are not undone.")
    if restored.set_aside:
        say(f"What was replaced is in {restored.set_aside}.")
    if restored.settings_file:
        say(f"The backup's settings are in {restored.settings_file}; they have not been applied.")
    if restored.left_out:
        warn(f"not in the backup, so no longer enrolled: {listed(restored.left_out)}.")
