"""Finding a group by its name."""

from gallery.store.calendar import Calendar
from gallery.store.names import clean_name, name_key
from kiosk.core.errors import KioskError


def find_group(calendar: Calendar, name: str) -> str | None:
    """The group's name as it is stored, whatever capitals it was typed with."""
    key = name_key(clean_name(name))
    return next((group for group in calendar.groups if name_key(group) == key), None)


def require_group(calendar: Calendar, name: str) -> str:
    if group := find_group(calendar, name):
        return group
    known = ", ".join(calendar.groups) or "none yet"
    raise KioskError(
        f"There is no group {name!r} (groups: {known}). "
        "Make one with `kiosk group NAME 'mon-fri 08:00-18:00'`."
    )
