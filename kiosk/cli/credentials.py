"""What `kiosk pin` and `kiosk card` have in common."""

import click

from gallery.errors import NoSuchPerson
from gallery.store import Store
from gallery.store.credentials import CredentialKind
from gallery.store.records import Consent, Person, clean_consent
from kiosk.admin.audit import record_change
from kiosk.cli.terminal import say, warn, warn_if_shut_out
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.core.text import counted
from kiosk.entry.attempts import attempts_path
from kiosk.log.event import Kind

consent_option = click.option(
    "--consent", metavar="TEXT", help="Enrol a new person, with no face: what they agreed to."
)
lift_option = click.option("--lift-lockout", is_flag=True, help="Forget the wrong tries so far.")

_EVENTS = {"pin": Kind.PIN_CHANGED, "card": Kind.CARD_CHANGED}
_NOUNS = {"pin": "PIN", "card": "card"}


def find_holder(store: Store, name: str, consent: str | None) -> Person | None:
    """Who is to get the PIN or card. None if they are new, and may be enrolled."""
    if consent is not None:
        clean_consent(consent)
        return store.find(name)
    try:
        return store.require(name)
    except NoSuchPerson as error:
        raise KioskError(f"{error} To enrol them without a face, add --consent TEXT.") from None


def issue(
    site: Site,
    store: Store,
    name: str,
    consent: str | None,
    kind: CredentialKind,
    digest: bytes,
    *,
    replace: bool,
) -> Person:
    """Give a person a PIN or card, enrolling them in the same transaction if they are new."""
    with store.transaction():
        known = find_holder(store, name, consent)
        person = known or store.enrol(name, Consent(consent or "", site.operator))
        replaced = replace and store.credentials.revoke(person.id, kind)
        store.credentials.add(person.id, kind, digest)
    if not known:
        record_change(site, Kind.ENROLLED, person.id, detail="without a face")
    record_change(site, _EVENTS[kind], person.id, detail="replaced" if replaced else "added")
    if not getattr(site.settings.keypad, f"{kind}_device"):
        warn(f"the door cannot read a {_NOUNS[kind]} until keypad.{kind}_device is set.")
    warn_if_shut_out(site, store, [name])
    return person


def revoke_all(site: Site, store: Store, name: str, kind: CredentialKind) -> None:
    person = store.require(name)
    count = store.credentials.revoke(person.id, kind)
    if not count:
        say(f"{person.name} has no {_NOUNS[kind]}.")
        return
    record_change(site, _EVENTS[kind], person.id, detail="revoked")
    say(f"Revoked {counted(count, _NOUNS[kind])} of {person.name}.")
    warn_if_shut_out(site, store, [name])


def lift(site: Site, kind: CredentialKind) -> None:
    attempts_path(site.state_dir, kind).unlink(missing_ok=True)
    record_change(site, _EVENTS[kind], detail="lockout lifted")
    say(f"Wrong {_NOUNS[kind]}s so far are forgotten.")
