"""`kiosk list`."""

import sys
from datetime import date

import click

from gallery.store import Store
from kiosk.admin.summary import Summary, summarise, ways_in
from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted, json_line, table

_HEADINGS = ("PERSON", "STATUS", "ENTERS BY", "SHOTS", "GROUP", "UNTIL", "LAST SEEN")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@pass_site
def command(site: Site, /, as_json: bool) -> None:
    """Show who is enrolled. `kiosk access NAME` shows one person in full."""
    with Store(site.gallery_path) as store:
        people = store.people()
    today = date.today()
    rows = [summarise(person, site.settings.access, today) for person in people]
    if as_json:
        sys.stdout.write("".join(f"{json_line(row)}\n" for row in rows))
    elif rows:
        sys.stdout.write("".join(f"{line}\n" for line in table(_HEADINGS, map(_cells, rows))))
        sys.stdout.flush()
        click.echo(counted(len(rows), "person", "people"), err=True)
    else:
        click.echo("Nobody is enrolled yet. Add someone with `kiosk enroll`.", err=True)


def _cells(row: Summary) -> tuple[object, ...]:
    waiting = row["pending_shots"]
    shots = f"{row['shots']} (+{waiting} to approve)" if waiting else row["shots"]
    status = row["status"].replace("_", " ")
    ways = ways_in(row)
    return row["person"], status, ways, shots, row["group"], row["valid_until"], row["last_seen"]
