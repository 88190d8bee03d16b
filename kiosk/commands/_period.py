"""--since and --until, shared by `log` and `report`."""

from datetime import datetime

import click

from kiosk.errors import KioskError
from kiosk.events.when import parse_moment


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return parse_moment(text, datetime.now(), end_of_day=option.name == "until")
    except KioskError as error:
        raise click.BadParameter(str(error)) from None


since_option = click.option(
    "--since",
    callback=_moment,
    metavar="WHEN",
    help="From: yesterday, 'friday 18:00', 2026-03-01, 2h, 7d...",
)
until_option = click.option(
    "--until", callback=_moment, metavar="WHEN", help="Up to. A day alone includes all of that day."
)


def check_period(since: float | None, until: float | None) -> None:
    if since is not None and until is not None and since >= until:
        raise click.UsageError("--since must be earlier than --until.")
