"""`kiosk remove`."""

import click

from gallery.store import Store
from gallery.store.copies import set_aside_copies
from gallery.store.records import Person
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import confirm, listed, names_argument, say, warn, yes_option
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@names_argument
@click.option("--face-only", is_flag=True, help="Erase their face; keep their PIN and cards.")
@yes_option
@pass_site
def command(site: Site, /, names: tuple[str, ...], face_only: bool, yes: bool) -> None:
    """Erase people for good. Their events stay in the log, with no name.

    To shut someone out for a while, use `kiosk suspend`.
    """
    with Store(site.gallery_path) as store:
        people = {person.id: person.name for person in (_find(store, name) for name in names)}
        whom = ("the face of " if face_only else "") + listed(list(people.values()))
        confirm(f"Erase {whom} for good?", yes)
        copies = set_aside_copies(site.gallery_path)
        with store.transaction():
            for person_id in people:
                (store.erase_face if face_only else store.erase)(person_id)
    if face_only:
        record_change(site, Kind.SHOTS_CHANGED, *people, detail="all shots erased")
    else:
        record_change(site, Kind.ERASED, *people)
    say(f"Erased {whom} from this device. Backups made earlier still hold a copy.")
    for copy in copies:
        if not copy.exists():
            warn(f"{copy} has been deleted: it was unreadable, so nobody could be erased from it.")


def _find(store: Store, name: str) -> Person:
    return store.find(name) or store.find_set_aside(name) or store.require(name)
