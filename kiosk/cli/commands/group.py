"""`kiosk group`."""

from collections import Counter

import click
from msgspec.structs import replace

from gallery.store import Store
from gallery.store.names import clean_name
from kiosk.admin.audit import record_change
from kiosk.admin.hours import find_group, require_group
from kiosk.cli.terminal import listed, say
from kiosk.core.errors import KioskError
from kiosk.core.notation import format_hours, parse_hours
from kiosk.core.site import Site, pass_site
from kiosk.core.text import table
from kiosk.log.event import Kind


@click.command()
@click.argument("name", required=False)
@click.argument("hours", nargs=-1)
@click.option("--delete", is_flag=True, help="Delete a group that has no members.")
@pass_site
def command(site: Site, /, name: str | None, hours: tuple[str, ...], delete: bool) -> None:
    """Show the groups, or set one's weekly hours.

    A group is shut on holidays unless it has hours for the day `holiday`. Put people in a group
    with `kiosk access NAME --group GROUP`; people in none may enter at any time.

    \b
    kiosk group staff 'mon-fri 08:00-18:00' 'sat 09:00-13:00'
    kiosk group cleaners 'sun-thu,holiday 22:00-02:00'
    """
    if delete and (name is None or hours):
        raise click.UsageError("--delete takes the name of a group, and no hours.")
    with Store(site.gallery_path) as store:
        if name is not None and delete:
            _delete(site, store, name)
        elif name is not None and hours:
            _set(site, store, name, " ".join(hours))
        else:
            _show(store, name)


def _set(site: Site, store: Store, name: str, hours: str) -> None:
    spans = parse_hours(hours)
    if clean_name(name).lower() == "none":
        raise KioskError("`--group none` means no group, so a group needs another name.")
    with store.transaction():
        calendar = store.calendar()
        group = find_group(calendar, name) or clean_name(name)
        store.set_calendar(replace(calendar, groups={**calendar.groups, group: spans}))
    record_change(site, Kind.HOURS_CHANGED, detail=f"a group's hours: {format_hours(spans)}")
    say(f"{group}: {format_hours(spans)}")


def _delete(site: Site, store: Store, name: str) -> None:
    with store.transaction():
        calendar = store.calendar()
        group = require_group(calendar, name)
        if members := _members(store, group):
            raise KioskError(
                f"{group} still has {listed(members)}. Move them with `kiosk access NAME --group`."
            )
        others = {other: spans for other, spans in calendar.groups.items() if other != group}
        store.set_calendar(replace(calendar, groups=others))
    record_change(site, Kind.HOURS_CHANGED, detail="a group deleted")
    say(f"Deleted the group {group}.")


def _show(store: Store, name: str | None) -> None:
    calendar = store.calendar()
    if name is not None:
        group = require_group(calendar, name)
        say(f"{group}: {format_hours(calendar.groups[group])}")
        for member in _members(store, group):
            say(f"  {member}")
    elif calendar.groups:
        sizes = Counter(person.terms.group for person in store.people())
        rows = ((each, sizes[each], format_hours(spans)) for each, spans in calendar.groups.items())
        click.echo("\n".join(table(("GROUP", "PEOPLE", "HOURS"), sorted(rows))))
    else:
        say("There are no groups, so no hours apply. `kiosk group --help` shows how to make one.")


def _members(store: Store, group: str) -> list[str]:
    return [person.name for person in store.people() if person.terms.group == group]
