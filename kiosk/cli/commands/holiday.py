"""`kiosk holiday`."""

import click
from msgspec.structs import replace

from gallery.store import Store
from gallery.store.calendar import Holiday
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import say
from kiosk.core.errors import KioskError
from kiosk.core.notation import format_holiday, parse_holiday
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@click.argument("dates", nargs=-1)
@click.option("--yearly", is_flag=True, help="The same days every year.")
@click.option("--delete", is_flag=True, help="Take the holidays away.")
@pass_site
def command(site: Site, /, dates: tuple[str, ...], yearly: bool, delete: bool) -> None:
    """Show or add holidays, on which groups are shut.

    \b
    kiosk holiday 2030-04-22 2030-08-05..2030-08-16
    kiosk holiday 2030-12-25 --yearly
    """
    if (yearly or delete) and not dates:
        raise click.UsageError("Give the dates, such as 2030-12-25.")
    named = {parse_holiday(text, yearly) for text in dates}
    with Store(site.gallery_path) as store:
        if named:
            _change(store, named, delete)
            days = ", ".join(map(format_holiday, sorted(named)))
            record_change(site, Kind.HOURS_CHANGED, detail=f"{'no ' * delete}holiday on {days}")
        holidays = store.calendar().holidays
    for line in map(format_holiday, holidays) if holidays else ["There are no holidays."]:
        say(line)


def _change(store: Store, named: set[Holiday], delete: bool) -> None:
    with store.transaction():
        calendar = store.calendar()
        holidays = set(calendar.holidays)
        if delete and (unknown := named - holidays):
            raise KioskError(
                f"{format_holiday(min(unknown))} is not one of the holidays. "
                "Give it as it was added, with --yearly if it is yearly."
            )
        holidays = holidays - named if delete else holidays | named
        store.set_calendar(replace(calendar, holidays=sorted(holidays)))
