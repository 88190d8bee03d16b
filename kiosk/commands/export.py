"""`kiosk export`."""

from pathlib import Path

import click

from gallery.store import Store
from kiosk.commands._people import say
from kiosk.events.changes import record_change
from kiosk.events.event import Kind
from kiosk.site import Site, pass_site


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@pass_site
def command(site: Site, /, name: str, file: Path | None, force: bool) -> None:
    """Write all that is held about a person to a zip file."""
    from kiosk.backup.output import check_output, private_output
    from kiosk.backup.personal import export_person

    with Store(site.gallery_path) as store:
        person = store.require(name)
        file = file or Path(f"kiosk-export-{person.id}.zip")
        check_output(file, site.state_dir, force)
        with private_output(file) as out:
            export_person(site, store, person, out)
    record_change(site, Kind.EXPORTED, person.id)
    say(f"Wrote the data of {person.name} to {file}. It is not encrypted: hand it over privately.")
