"""`kiosk report`."""

from pathlib import Path

import click

from kiosk.cli.options import check_period, since_option, until_option
from kiosk.core.errors import KioskError
from kiosk.core.site import Site, pass_site
from kiosk.core.text import printable


@click.command()
@click.argument("page", metavar="FILE.html", type=click.Path(dir_okay=False, path_type=Path))
@since_option
@until_option
@pass_site
def command(site: Site, page: Path, since: float | None, until: float | None) -> None:
    """Write the log as one web page that reads well on a phone.

    It shows entries by day and hour, refusals by reason, alarms, outages, and members whose
    scores are sinking. The page names people, so share it with care.
    """
    from kiosk.core.output import private_output
    from kiosk.log.event_log import EventLog
    from kiosk.log.query import Filter
    from kiosk.log.record import load_names
    from kiosk.reports.log.page import render_report

    check_period(since, until)
    # Also keeps a slip of the keyboard from overwriting a database or a backup.
    if page.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("The report's file name must end in .html.")
    if not page.parent.is_dir():
        raise KioskError(f"There is no folder {page.parent}.")
    with private_output(page) as file, EventLog(site.events_path) as log:
        names = load_names(site.gallery_path)
        file.write(render_report(log, names, Filter(since=since, until=until)).encode())
    click.echo(printable(f"Wrote {page}."))
