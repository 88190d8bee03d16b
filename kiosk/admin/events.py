"""The log as other commands need it."""

import sys
from collections.abc import Iterator

from kiosk.core.site import Site
from kiosk.log.event_log import EventLog
from kiosk.log.formats import TablePrinter
from kiosk.log.query import Filter, rows
from kiosk.log.record import Record, load_names, records


def events_of(site: Site, person_id: str) -> Iterator[Record]:
    """One person's events, oldest first, with nobody else's name in them."""
    names = load_names(site.gallery_path)
    own_name = {person_id: names[person_id]} if person_id in names else {}
    with EventLog(site.events_path) as log:
        yield from records(rows(log, Filter(person_id)), own_name)


def print_log(site: Site, wanted: Filter | None = None) -> None:
    """Print events as the table of `kiosk log`."""
    with EventLog(site.events_path) as log:
        found = records(rows(log, wanted or Filter()), load_names(site.gallery_path))
        TablePrinter(sys.stdout).print(found)
