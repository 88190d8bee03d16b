"""Times as people type them: `yesterday`, `friday 18:00`, `2026-03-01`, `2h`."""

import re
from datetime import date, datetime, time, timedelta

from kiosk.core.errors import KioskError

_UNITS = {"seconds": 1, "minutes": 60, "hours": 3_600, "days": 86_400, "weeks": 604_800}
_UNIT_S = {
    spelling: seconds
    for unit, seconds in _UNITS.items()
    for spelling in (unit, unit[:-1], unit[:3], unit[0])
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?([a-z]+)(?: ago)?")
_DAY_AND_TIME = re.compile(r"(?:([a-z]+|\d{4}-\d\d-\d\d)(?: |$))?(?:(\d\d?):(\d\d)(?::(\d\d))?)?")


def parse_moment(text: str, now: datetime, *, end_of_day: bool = False) -> float:
    """The POSIX time that `text` means, given the local time `now`.

    A day alone means its start, or with `end_of_day` its end. A weekday or a time of day alone
    means the latest one so far.
    """
    try:
        return _parse(" ".join(text.lower().split()), now, end_of_day)
    except (ValueError, KeyError, OverflowError):
        raise KioskError(
            f"Cannot read {text!r} as a time. "
            "Try yesterday, 'friday 18:00', 2026-03-01, '2026-03-01 18:00', 30m, 2h or 7d."
        ) from None


def _parse(text: str, now: datetime, end_of_day: bool) -> float:
    if text == "now":
        return now.timestamp()
    if ago := _AGO.fullmatch(text):
        return now.timestamp() - float(ago[1]) * _UNIT_S[ago[2]]
    parts = _DAY_AND_TIME.fullmatch(text)
    if not text or not parts:
        return datetime.fromisoformat(text.upper()).timestamp()
    day = _day(parts[1] or "today", now.date())
    if parts[2] is None:
        return datetime.combine(day + timedelta(days=end_of_day), time()).timestamp()
    moment = datetime.combine(day, time(int(parts[2]), int(parts[3]), int(parts[4] or 0)))
    if parts[1] is None and moment > now:
        moment -= timedelta(days=1)
    return moment.timestamp()


def _day(word: str, today: date) -> date:
    days_back = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[name[:3]] = (today.weekday() - number) % 7
    return today - timedelta(days_back[word]) if word in days_back else date.fromisoformat(word)
