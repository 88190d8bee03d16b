"""The options that several commands share."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kiosk.core.errors import KioskError
from kiosk.core.moments import parse_moment
from kiosk.core.site import Site

_MIN_DISTANCE_PX = 8


def _parse(
    _context: click.Context, _parameter: click.Parameter, text: str | None
) -> tuple[float, float, float, float] | None:
    if text is None:
        return None
    try:
        x1, y1, x2, y2 = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give four numbers in pixels, such as 72,84,152,84") from None
    if not _MIN_DISTANCE_PX <= math.hypot(x2 - x1, y2 - y1) < math.inf:
        raise click.BadParameter(f"the eyes must be at least {_MIN_DISTANCE_PX} pixels apart")
    # The photo is upright, so either eye may be named first.
    return (x1, y1, x2, y2) if x1 <= x2 else (x2, y2, x1, y1)


eyes_option = click.option(
    "--eyes",
    metavar="X1,Y1,X2,Y2",
    callback=_parse,
    help="Eye positions in the upright, full-size photo, used in place of face detection.",
)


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


if TYPE_CHECKING:
    from kiosk.admin.enrolment.request import Enrolment

F = TypeVar("F", bound=Callable[..., Any])

twin_option = click.option(
    "--twin", is_flag=True, help="Allow a face that is already enrolled under another name."
)
same_person_option = click.option(
    "--same-person", is_flag=True, help="Allow shots that look like different people."
)
_OPTIONS = (
    click.option(
        "--consent",
        metavar="TEXT",
        help="What was agreed to, and how. Required; kept with the time and your account.",
    ),
    click.option("--add", is_flag=True, help="Add shots to someone already enrolled."),
    click.option("--replace", is_flag=True, help="Replace the shots of someone already enrolled."),
    eyes_option,
    twin_option,
    same_person_option,
)


def enrolment_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


def make_request(
    site: Site,
    name: str,
    *,
    consent: str | None,
    add: bool,
    replace: bool,
    twin: bool,
    same_person: bool,
) -> "Enrolment":
    from gallery.store.records import Consent, clean_consent
    from kiosk.admin.enrolment.request import Enrolment

    if add and replace:
        raise click.UsageError("Choose one of --add and --replace.")
    if consent is None:
        raise click.UsageError(
            "Nobody is enrolled without a record of their consent. Add, for example, "
            '--consent "Signed the face entry form".'
        )
    record = Consent(clean_consent(consent), site.operator)
    return Enrolment(
        name, record, "add" if add else "replace" if replace else "new", twin, same_person
    )
