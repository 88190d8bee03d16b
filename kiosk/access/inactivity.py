"""The daily round: suspend or erase the long inactive, and drop enrolments nobody approved."""

from collections.abc import Callable
from datetime import date

from msgspec.structs import replace

from gallery.store import Store
from kiosk.access.settings import PrivacySettings
from kiosk.events.event import Event, Kind
from kiosk.reasons import Reason

APPROVAL_DAYS = 7
_OPERATOR = "kiosk"


def daily_round(
    store: Store, settings: PrivacySettings, today: date, record: Callable[[Event], object]
) -> None:
    """`today` must come from a trusted clock. Running twice in a day does no more than once."""
    store.activity.count_day(today)
    with store.transaction():
        events = _drop_unapproved(store)
        if settings.erase_after_days:
            events += _erase_idle(store, settings.erase_after_days)
        if settings.suspend_after_days:
            events += _suspend_idle(store, settings.suspend_after_days)
    for event in events:
        record(event)


def _drop_unapproved(store: Store) -> list[Event]:
    events = []
    for person_id in store.activity.unapproved(APPROVAL_DAYS):
        store.reject(person_id)
        kind = Kind.SHOTS_CHANGED if store.person(person_id) else Kind.ERASED
        events.append(Event(kind, Reason.NOT_APPROVED, person_id, operator=_OPERATOR))
    return events


def _erase_idle(store: Store, days: int) -> list[Event]:
    idle = store.activity.idle(days)
    for person_id in idle:
        store.erase(person_id)
    return [Event(Kind.ERASED, Reason.INACTIVE, each, operator=_OPERATOR) for each in idle]


def _suspend_idle(store: Store, days: int) -> list[Event]:
    events = []
    for person in filter(None, map(store.person, store.activity.idle(days))):
        if not person.terms.suspended:
            store.set_terms(person.id, replace(person.terms, suspended="inactive"))
            events.append(Event(Kind.SUSPENDED, Reason.INACTIVE, person.id, operator=_OPERATOR))
    return events
