"""`kiosk rename`."""

import click

from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import say
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@click.argument("name")
@click.argument("new_name")
@pass_site
def command(site: Site, /, name: str, new_name: str) -> None:
    """Change a person's name, in their past events too."""
    with Store(site.gallery_path) as store, store.transaction():
        person = store.require(name)
        store.rename(person.id, new_name)
        renamed = store.require(new_name)
    record_change(site, Kind.RENAMED, person.id)
    say(f"{person.name} is now called {renamed.name}.")
