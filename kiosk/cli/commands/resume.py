"""`kiosk resume`."""

import click
from msgspec.structs import replace

from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import change_terms, listed, names_argument, say, warn_if_shut_out
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@names_argument
@pass_site
def command(site: Site, /, names: tuple[str, ...]) -> None:
    """Let suspended or long-inactive people in again."""
    with Store(site.gallery_path) as store:
        with store.transaction():
            changed, unchanged = change_terms(store, names, lambda t: replace(t, suspended=None))
            for person in changed:
                store.activity.note(person.id)
        if changed:
            record_change(site, Kind.RESUMED, *(person.id for person in changed))
            say(f"Resumed {listed([person.name for person in changed])}.")
        if unchanged:
            say(f"Not suspended: {listed([person.name for person in unchanged])}.")
        warn_if_shut_out(site, store, names)
