"""Looking people up, changing their access and renaming them."""

from collections.abc import Sequence
from datetime import date
from typing import Any, NamedTuple

from msgspec.structs import replace

from gallery.store import Store
from gallery.store.calendar import Hours
from gallery.store.records import Consent, Person, Terms
from kiosk.admin.audit import record_change
from kiosk.admin.hours import require_group
from kiosk.admin.summary import Summary, summarise, ways_in
from kiosk.core.clock import TrustedClock
from kiosk.core.errors import KioskError
from kiosk.core.notation import parse_date
from kiosk.core.site import Site
from kiosk.log.event import Kind


class Changed(NamedTuple):
    """The people as they were before."""

    changed: list[Person]
    unchanged: list[Person]


class Details(NamedTuple):
    summary: Summary
    hours: list[Hours]
    consent: Consent  # the latest


def everyone(site: Site) -> list[Summary]:
    with Store(site.gallery_path) as store:
        today = date.today()
        return [summarise(person, site.settings.access, today) for person in store.people()]


def details(site: Site, names: Sequence[str]) -> list[Details]:
    with Store(site.gallery_path) as store:
        return [
            Details(
                summarise(person, site.settings.access, date.today()),
                store.calendar().hours_of(person.terms.groups),
                store.consents(person.id)[-1],
            )
            for person in _require_all(store, names)
        ]


def suspend(site: Site, names: Sequence[str]) -> Changed:
    with Store(site.gallery_path) as store:
        result = _change_terms(store, names, suspended="suspended")
    _record(site, Kind.SUSPENDED, result)
    return result


def resume(site: Site, names: Sequence[str]) -> Changed:
    with Store(site.gallery_path) as store:
        with store.transaction():
            result = _change_terms(store, names, suspended=None)
            for person in result.changed:
                store.activity.note(person.id)
        _record(site, Kind.RESUMED, result)
        warn_if_shut_out(site, store, names)
    return result


def set_access(site: Site, names: Sequence[str], **typed: str) -> Changed:
    """`typed` holds any of valid_from, valid_until, group and entry, as a person writes them."""
    with Store(site.gallery_path) as store:
        fields: dict[str, Any] = {field: _read(store, field, text) for field, text in typed.items()}
        detail = ", ".join(_in_words(field, value) for field, value in fields.items())
        if "group" in fields:
            fields["groups"] = tuple(filter(None, [fields.pop("group")]))
        result = _change_terms(store, names, **fields)
        _record(site, Kind.ACCESS_CHANGED, result, detail)
        warn_if_shut_out(site, store, names)
    return result


def rename(site: Site, name: str, new_name: str) -> tuple[Person, Person]:
    """The person before and after."""
    with Store(site.gallery_path) as store, store.transaction():
        person = store.require(name)
        store.rename(person.id, new_name)
        renamed = store.require(new_name)
    record_change(site, Kind.RENAMED, person.id)
    return person, renamed


def warn_if_shut_out(site: Site, store: Store, names: Sequence[str]) -> None:
    """Say so when a change leaves somebody outside in a way the owner may not expect."""
    people = _require_all(store, names)
    for person in people:
        summary = summarise(person, site.settings.access, date.today())
        if summary["status"] != "active":
            site.warn(f"{person.name} cannot enter now: {summary['status'].replace('_', ' ')}.")
        elif (ways := ways_in(summary)).startswith("nothing"):
            site.warn(f"{person.name} can enter by {ways}. `kiosk access --help` gives the rules.")
    limited = any(person.terms.has_time_limits for person in people)
    if limited and not TrustedClock(site.state_dir, site.settings.access).trusted():
        site.warn(
            "people with dates or hours are refused until the time is trusted: see `kiosk clock`."
        )


def _require_all(store: Store, names: Sequence[str]) -> list[Person]:
    """Each named person, once. One unknown name stops the operation before it changes anything."""
    return list({person.id: person for person in map(store.require, names)}.values())


def _change_terms(store: Store, names: Sequence[str], **fields: Any) -> Changed:
    result = Changed([], [])
    with store.transaction():
        for person in _require_all(store, names):
            terms = _checked(replace(person.terms, **fields))
            if terms != person.terms:
                store.set_terms(person.id, terms)
            (result.unchanged if terms == person.terms else result.changed).append(person)
    return result


def _checked(terms: Terms) -> Terms:
    if terms.valid_from and terms.valid_until and terms.valid_from > terms.valid_until:
        raise KioskError(
            f"Access would end on {terms.valid_until}, before it begins on {terms.valid_from}. "
            "Change both dates, or use `kiosk suspend`."
        )
    return terms


def _record(site: Site, kind: Kind, result: Changed, detail: str | None = None) -> None:
    if result.changed:
        record_change(site, kind, *(person.id for person in result.changed), detail=detail)


def _read(store: Store, field: str, text: str) -> date | str | None:
    if text.lower() == ("default" if field == "entry" else "none"):
        return None
    if field == "group":
        return require_group(store.calendar(), text)
    return text if field == "entry" else parse_date(text)


def _in_words(field: str, value: object) -> str:
    # The log outlives erasure, and an owner may name a group after its only member.
    if field == "group":
        return "group set" if value else "no group"
    return f"{field.replace('_', ' ')} {value or 'unset'}"
