"""How operations log what an administrator has changed."""

from kiosk.core.clock import TrustedClock
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.core.site import Site
from kiosk.core.text import counted
from kiosk.log.event import Event, Kind, journal_line
from kiosk.log.event_log import EventLog, LogError

_SHUTS_OUT = (
    Kind.SUSPENDED,
    Kind.ERASED,
    Kind.ACCESS_CHANGED,
    Kind.HOURS_CHANGED,
    Kind.PIN_CHANGED,
    Kind.CARD_CHANGED,
)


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
    if kind in _SHUTS_OUT and site.door_names()[1:] and _a_door_is_cut_off(site):
        site.warn("a door is cut off, and goes on as before until it is back. See `kiosk doors`.")


def _a_door_is_cut_off(site: Site) -> bool:
    from kiosk.admin.door import status  # which logs through this module

    try:
        return bool({Reason.LINK_LOST, Reason.DOOR_SILENT} & {*status(site, limit_s=2).faults})
    except KioskError:
        return True
