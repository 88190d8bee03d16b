"""`kiosk demo`."""

import sys
import tempfile
from pathlib import Path

import click

from kiosk.admin.events import load_names
from kiosk.core.site import Site
from kiosk.log.event_log import EventLog
from kiosk.log.formats import TablePrinter
from kiosk.log.query import Filter, rows
from kiosk.log.record import records


@click.command()
def demo_command() -> None:
    """Watch members get in, and strangers and a photo stay out.

    Enrols sample people in a throwaway state and replays staged visits through the real daemon at
    its default settings. It needs no camera, and touches none of your people, settings or pins.
    """
    from kiosk.cli import demo as show
    from kiosk.cli.demo import CREDIT
    from kiosk.daemon.service import replay
    from kiosk.faces.finding.finder import FaceFinder

    finder = FaceFinder()
    with tempfile.TemporaryDirectory(prefix="kiosk-demo-") as folder:
        site = Site(Path(folder))
        show.enrol_members(site, finder)
        click.echo(
            f"Enrolled {len(show.MEMBERS)} members from {show.ENROLLED_PICTURES} pictures each. "
            "The photo check (liveness) is on.\n"
            "All movement is simulated, from one still that was not enrolled. At the door:\n"
        )
        replay(site, show.film(finder, lambda scene: click.echo(f"  - {scene.caption}")))
        click.echo("\nThe door's log:\n")
        with EventLog(site.events_path) as log:
            TablePrinter(sys.stdout).print(records(rows(log, Filter()), load_names(site)))
    click.echo(f"\n{CREDIT}")
