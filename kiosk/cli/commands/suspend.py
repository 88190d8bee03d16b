"""`kiosk suspend`."""

import click
from msgspec.structs import replace

from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import change_terms, listed, names_argument, say
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@names_argument
@pass_site
def command(site: Site, /, names: tuple[str, ...]) -> None:
    """Shut people out, by face, PIN and card, until `kiosk resume`."""
    with Store(site.gallery_path) as store:
        changed, unchanged = change_terms(store, names, lambda t: replace(t, suspended="suspended"))
    if changed:
        record_change(site, Kind.SUSPENDED, *(person.id for person in changed))
        say(f"Suspended {listed([person.name for person in changed])}.")
    if unchanged:
        say(f"Already suspended: {listed([person.name for person in unchanged])}.")
