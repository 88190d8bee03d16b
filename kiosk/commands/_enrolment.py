"""The options that `enroll` and `import` share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kiosk.commands._eyes import eyes_option
from kiosk.site import Site

if TYPE_CHECKING:
    from kiosk.enrolment.request import Request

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
) -> "Request":
    from gallery.records import Consent, clean_consent
    from kiosk.enrolment.request import Request

    if add and replace:
        raise click.UsageError("Choose one of --add and --replace.")
    if consent is None:
        raise click.UsageError(
            "Nobody is enrolled without a record of their consent. Add, for example, "
            '--consent "Signed the face entry form".'
        )
    record = Consent(clean_consent(consent), site.operator)
    return Request(
        name, record, "add" if add else "replace" if replace else "new", twin, same_person
    )
