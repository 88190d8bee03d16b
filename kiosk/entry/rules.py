"""Whether a known person may enter now."""

from datetime import date, datetime, timedelta

from gallery.store.calendar import HOLIDAY, MINUTES_A_DAY, Calendar, Hours
from gallery.store.records import Person, Terms
from kiosk.core.reasons import Reason


def refusal(person: Person, calendar: Calendar, now: datetime | None) -> Reason | None:
    """Why not, or None if they may. `now` is the local time, or None if it cannot be trusted."""
    if person.pending:
        return Reason.NOT_APPROVED
    if person.terms.suspended:
        return Reason(person.terms.suspended)
    if not person.terms.has_time_limits:
        return None
    if now is None:
        return Reason.CLOCK_UNTRUSTED
    return date_refusal(person.terms, now.date()) or _hours_refusal(person.terms, calendar, now)


def date_refusal(terms: Terms, today: date) -> Reason | None:
    if terms.valid_from and today < terms.valid_from:
        return Reason.NOT_YET_VALID
    if terms.valid_until and today > terms.valid_until:
        return Reason.EXPIRED
    return None


def _hours_refusal(terms: Terms, calendar: Calendar, now: datetime) -> Reason | None:
    if not terms.groups:
        return None
    spans = calendar.hours_of(terms.groups)
    if _is_open(spans, calendar, now):
        return None
    return Reason.HOLIDAY if _is_open(spans, Calendar(), now) else Reason.OUTSIDE_HOURS


def _is_open(spans: list[Hours], calendar: Calendar, now: datetime) -> bool:
    """An overnight span belongs to the day on which it starts, holidays included."""
    for days_ago in (0, 1):
        start_date = now.date() - timedelta(days_ago)
        day = HOLIDAY if calendar.is_holiday(start_date) else start_date.weekday()
        minute = days_ago * MINUTES_A_DAY + now.hour * 60 + now.minute
        if any(span.day == day and span.start <= minute < span.end for span in spans):
            return True
    return False
