"""`kiosk pin`."""

import click

from gallery.store import Store
from kiosk.admin.credentials import checked_pin, pin_length, random_pin
from kiosk.cli import credentials
from kiosk.cli.terminal import read_secret, say
from kiosk.core.site import Site, pass_site


@click.command()
@click.argument("name", required=False)
@click.option("--choose", is_flag=True, help="Type the PIN, or give it on standard input.")
@click.option("--revoke", is_flag=True, help="Take their PIN away.")
@credentials.consent_option
@credentials.lift_option
@pass_site
def command(
    site: Site,
    /,
    name: str | None,
    choose: bool,
    revoke: bool,
    consent: str | None,
    lift_lockout: bool,
) -> None:
    """Give a person a new, random PIN in place of any they had.

    It is shown once. At the door they type it and press Enter.
    """
    if lift_lockout and not (name or choose or revoke or consent):
        credentials.lift(site, "pin")
        return
    if name is None or lift_lockout or (revoke and (choose or consent)):
        raise click.UsageError("Give a NAME and at most one thing to do, or --lift-lockout alone.")
    with Store(site.gallery_path) as store:
        if revoke:
            credentials.revoke_all(site, store, name, "pin")
        else:
            _set(site, store, name, consent, choose)


def _set(site: Site, store: Store, name: str, consent: str | None, choose: bool) -> None:
    known = credentials.find_holder(store, name, consent)
    length = pin_length(store.credentials.count("pin") - (known.pins if known else 0))
    pin = checked_pin(read_secret("PIN", twice=True), length) if choose else random_pin(length)
    digest = store.credentials.digest(pin)
    person = credentials.issue(site, store, name, consent, "pin", digest, replace=True)
    say(f"The PIN of {person.name} is {'set' if choose else pin}")
