"""How operations log what an administrator has changed."""

from kiosk.core.clock import TrustedClock
from kiosk.core.reasons import Reason
from kiosk.core.site import Site
from kiosk.core.text import counted
from kiosk.log.event import Event, Kind, journal_line
from kiosk.log.event_log import EventLog, LogError


def record_change(
    site: Site,
    kind: Kind,
    *person_ids: str,
    detail: str | None = None,
    reason: Reason | None = None,
) -> None:
    """Log one event for each person, or one for nobody.

    A log that cannot be written only earns a warning: it must not stop a revocation.
    """
    operator, door = site.operator, site.logged_door
    trusted = TrustedClock(site.state_dir, site.settings.access).trusted()
    events = [
        Event(
            kind,
            reason,
            person_id,
            operator=operator,
            detail=detail,
            clock_trusted=trusted,
            door=door,
        )
        for person_id in person_ids or [None]
    ]
    try:
        with EventLog(site.events_path) as log:
            log.append(*events)
    except LogError as error:
        what = journal_line(events[0]) if len(events) == 1 else counted(len(events), "change")
        site.warn(f"done, but not logged: {what}. {error}")
