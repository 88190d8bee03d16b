"""`kiosk backup`."""

from pathlib import Path

import click

from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import read_secret, say, warn
from kiosk.core.errors import KioskError
from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted
from kiosk.log.event import Kind

_SHORTEST_PASSPHRASE = 10


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@pass_site
def command(site: Site, /, file: Path, force: bool) -> None:
    """Write the people, log and settings to one encrypted file.

    The door can go on running. The passphrase is asked for, or read from standard input:

    \b
    kiosk backup /media/usb/door.backup --force < passphrase.txt
    """
    from kiosk.admin.backup.saving import back_up
    from kiosk.core.output import check_output

    check_output(file, site.state_dir, force)
    with Store(site.gallery_path) as store:
        people = len(store.names())
    if not people and file.exists():
        raise KioskError(f"Nobody is enrolled here, so {file} has been kept. Choose another name.")
    passphrase = read_secret("Passphrase", twice=True)
    if len(passphrase) < _SHORTEST_PASSPHRASE:
        raise KioskError(f"The passphrase needs {_SHORTEST_PASSPHRASE} characters or more.")
    back_up(site, file, passphrase, warn)
    record_change(site, Kind.BACKED_UP)
    size = f"{file.stat().st_size / 1e6:,.1f} MB"
    say(f"Backed up {counted(people, 'person', 'people')} to {file} ({size}).")
    say("Keep it away from this device. Without the passphrase it cannot be restored.")
