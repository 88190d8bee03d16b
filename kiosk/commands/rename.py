"""`kiosk rename`."""

import click

from gallery.store import Store
from kiosk.commands._people import say
from kiosk.events.changes import record_change
from kiosk.events.event import Kind
from kiosk.site import Site, pass_site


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
