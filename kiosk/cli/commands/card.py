"""`kiosk card`."""

import click

from gallery.store import Store
from kiosk.admin.credentials import checked_card
from kiosk.admin.door import request
from kiosk.cli import credentials
from kiosk.cli.terminal import read_secret, say
from kiosk.core.errors import KioskError
from kiosk.core.site import Site, hand_over, pass_site
from kiosk.core.text import counted
from kiosk.entry.card_capture import listening_for_card

_WAIT_AT_DOOR_S = 30
_DIGEST_BUFFER = 256


@click.command()
@click.argument("name", required=False)
@click.option("--at-door", is_flag=True, help="Take the next unknown card at the door's reader.")
@click.option("--replace", is_flag=True, help="Revoke their other cards.")
@click.option("--revoke", is_flag=True, help="Revoke all their cards, and add none.")
@credentials.consent_option
@credentials.lift_option
@pass_site
def command(
    site: Site, /, name: str | None, consent: str | None, lift_lockout: bool, **flags: bool
) -> None:
    """Give a person a card, or revoke theirs.

    Type its number, tap it on a reader plugged into your own computer, give it on standard input,
    or use --at-door.
    """
    if lift_lockout and not (name or consent or any(flags.values())):
        credentials.lift(site, "card")
        return
    if name is None or lift_lockout or (flags["revoke"] and (consent or sum(flags.values()) > 1)):
        raise click.UsageError("Give a NAME and at most one thing to do, or --lift-lockout alone.")
    with Store(site.gallery_path) as store:
        if flags["revoke"]:
            credentials.revoke_all(site, store, name, "card")
            return
        credentials.find_holder(store, name, consent)
        digest = _from_door(site) if flags["at_door"] else _typed(store)
        credentials.issue(site, store, name, consent, "card", digest, replace=flags["replace"])
        person = store.require(name)
    say(f"{person.name} now has {counted(person.cards, 'card')}.")


def _typed(store: Store) -> bytes:
    return store.credentials.digest(checked_card(read_secret("Card number")))


def _from_door(site: Site) -> bytes:
    if not site.settings.keypad.card_device:
        raise KioskError("The door has no reader: set keypad.card_device.")
    request(site, "status")  # says so if the daemon, which holds the reader, is not running
    with listening_for_card(site.state_dir) as listener:
        hand_over(site.state_dir)
        click.echo(f"Hold the card to the reader within {_WAIT_AT_DOOR_S} s.", err=True)
        listener.settimeout(_WAIT_AT_DOOR_S)
        try:
            return listener.recv(_DIGEST_BUFFER)
        except TimeoutError:
            raise KioskError("No new card was read. Is it somebody's already?") from None
