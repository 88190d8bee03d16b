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
_AT_A_TIME = 20  # the door is waiting meanwhile


def daily_round(
    store: Store, settings: PrivacySettings, today: date, record: Callable[[Event], object]
) -> bool:
    """Do some of the day's work, and say whether it is finished. `today` must be trusted."""
    store.activity.count_day(today)
    with store.transaction():
        events = _drop_unapproved(store)
        if settings.erase_after_days:
            events += _erase_idle(store, settings.erase_after_days)
        if settings.suspend_after_days:
            events += _suspend_idle(store, settings.suspend_after_days)
    for event in events:
        record(event)
    return not events


def _drop_unapproved(store: Store) -> list[Event]:
    events = []
    for person_id in store.activity.unapproved(APPROVAL_DAYS)[:_AT_A_TIME]:
        store.reject(person_id)
        kind = Kind.SHOTS_CHANGED if store.person(person_id) else Kind.ERASED
        events.append(Event(kind, Reason.NOT_APPROVED, person_id, operator=_OPERATOR))
    return events


def _erase_idle(store: Store, days: int) -> list[Event]:
    idle = store.activity.idle(days, suspended_too=True)[:_AT_A_TIME]
    for person_id in idle:
        store.erase(person_id)
    return [Event(Kind.ERASED, Reason.INACTIVE, each, operator=_OPERATOR) for each in idle]


def _suspend_idle(store: Store, days: int) -> list[Event]:
    idle = store.activity.idle(days, suspended_too=False)[:_AT_A_TIME]
    for person in filter(None, map(store.person, idle)):
        store.set_terms(person.id, replace(person.terms, suspended="inactive"))
    return [Event(Kind.SUSPENDED, Reason.INACTIVE, each, operator=_OPERATOR) for each in idle]
