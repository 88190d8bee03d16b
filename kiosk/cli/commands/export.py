"""`kiosk export`."""

from pathlib import Path

import click

from gallery.store import Store
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import say
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@pass_site
def command(site: Site, /, name: str, file: Path | None, force: bool) -> None:
    """Write all that is held about a person to a zip file."""
    from kiosk.admin.export import export_person
    from kiosk.core.output import check_output, private_output

    with Store(site.gallery_path) as store:
        person = store.require(name)
        file = file or Path(f"kiosk-export-{person.id}.zip")
        check_output(file, site.state_dir, force)
        with private_output(file) as out:
            export_person(site, store, person, out)
    record_change(site, Kind.EXPORTED, person.id)
    say(f"Wrote the data of {person.name} to {file}. It is not encrypted: hand it over privately.")
