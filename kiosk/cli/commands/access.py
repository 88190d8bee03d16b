"""`kiosk access`."""

from datetime import date
from typing import Any

import click
from msgspec.structs import replace

from gallery.store import Store
from gallery.store.records import Person, Terms
from kiosk.admin.audit import record_change
from kiosk.admin.hours import require_group
from kiosk.admin.summary import local_iso, summarise, ways_in
from kiosk.cli.terminal import change_terms, names_argument, require_all, say, warn_if_shut_out
from kiosk.core.errors import KioskError
from kiosk.core.notation import format_hours, parse_date
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@names_argument
@click.option("--from", "valid_from", metavar="DATE", help="First day (2030-01-31), or none.")
@click.option("--until", "valid_until", metavar="DATE", help="Last day, included, or none.")
@click.option("--group", metavar="GROUP", help="Whose hours apply (see `kiosk group`), or none.")
@click.option(
    "--entry",
    type=click.Choice(["either", "both", "still", "default"]),
    help="either: face, PIN or card. both: face with PIN or card. "
    "still: as both, with no head turn. default: as the setting access.entry says.",
)
@pass_site
def command(site: Site, /, names: tuple[str, ...], **options: str | None) -> None:
    """Show or change when and how people may enter.

    \b
    kiosk access Ada
    kiosk access Ada Grace --group cleaners --until 2030-06-30
    kiosk access Ada --until none --entry both
    """
    with Store(site.gallery_path) as store:
        fields = {key: _read(store, key, text) for key, text in options.items() if text is not None}
        if fields:
            changed, _ = change_terms(store, names, lambda terms: _changed(terms, fields))
            _record(site, changed, fields)
        for person in require_all(store, names):
            _show(site, store, person)
        if fields:
            warn_if_shut_out(site, store, names)


def _read(store: Store, field: str, text: str) -> date | str | None:
    if text.lower() == ("default" if field == "entry" else "none"):
        return None
    if field == "group":
        return require_group(store.calendar(), text)
    return text if field == "entry" else parse_date(text)


def _changed(terms: Terms, fields: dict[str, Any]) -> Terms:
    terms = replace(terms, **fields)
    if terms.valid_from and terms.valid_until and terms.valid_from > terms.valid_until:
        raise KioskError(
            f"Access would end on {terms.valid_until}, before it begins on {terms.valid_from}. "
            "Change both dates, or use `kiosk suspend`."
        )
    return terms


def _record(site: Site, changed: list[Person], fields: dict[str, Any]) -> None:
    if changed:
        detail = ", ".join(_in_words(field, value) for field, value in fields.items())
        record_change(site, Kind.ACCESS_CHANGED, *(person.id for person in changed), detail=detail)


def _in_words(field: str, value: object) -> str:
    # The log outlives erasure, and an owner may name a group after its only member.
    if field == "group":
        return "group set" if value else "no group"
    return f"{field.replace('_', ' ')} {value or 'unset'}"


def _show(site: Site, store: Store, person: Person) -> None:
    summary, terms = summarise(person, site.settings.access, date.today()), person.terms
    spans = store.calendar().groups.get(terms.group or "", [])
    consent = store.consents(person.id)[-1]
    say(person.name)
    for label, value in (
        ("Status", summary["status"].replace("_", " ")),
        ("Enters by", ways_in(summary)),
        ("From", terms.valid_from),
        ("Until", terms.valid_until),
        ("Hours", f"{format_hours(spans)} (group {terms.group})" if terms.group else "any time"),
        ("Last seen", person.last_seen),
        ("Consent", f"{consent.text} ({consent.operator}, {local_iso(consent.time)[:10]})"),
        ("ID", person.id),
    ):
        if value:
            say(f"  {label:<11}{value}")
