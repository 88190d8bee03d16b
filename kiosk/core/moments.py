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
_DAY = r"[a-z]{3,}|\d{4}-\d\d-\d\d"
_TIME = r"\d\d?(?::\d\d){1,2}|\d\d?(?:[:.]\d\d)?[ap]m"
_DAY_AND_TIME = re.compile(rf"(?:(?P<day>{_DAY})(?: |$))?(?P<time>{_TIME})?")
_TIME_AND_DAY = re.compile(rf"(?P<time>{_TIME}) (?P<day>{_DAY})")
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00"}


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
            "Try yesterday, 'friday 6pm', 2026-03-01, '2026-03-01 18:00', 30m, 2h or 7d."
        ) from None


def _parse(text: str, now: datetime, end_of_day: bool) -> float:
    if text == "now":
        return now.timestamp()
    text = re.sub(r"(?<=\d) ?([ap])\.?m\b\.?", r"\1m", text)
    words = (word.rstrip(",") for word in text.split() if word not in ("at", "on"))
    text = " ".join(_NAMED_TIMES.get(word, word) for word in words)
    parts = _DAY_AND_TIME.fullmatch(text) or _TIME_AND_DAY.fullmatch(text)
    if not parts and (ago := _AGO.fullmatch(text)):
        return now.timestamp() - float(ago[1]) * _UNIT_S[ago[2]]
    if not text or not parts:
        return datetime.fromisoformat(text.upper()).timestamp()
    day = _day(parts["day"] or "today", now.date())
    if parts["time"] is None:
        return datetime.combine(day + timedelta(days=end_of_day), time()).timestamp()
    moment = datetime.combine(day, _time(parts["time"]))
    if parts["day"] is None and moment > now:
        moment -= timedelta(days=1)
    return moment.timestamp()


def _time(text: str) -> time:
    hour, *rest = map(int, re.findall(r"\d+", text))
    if text.endswith("m"):
        if not 1 <= hour <= 12:
            raise ValueError(text)
        hour = hour % 12 + 12 * text.endswith("pm")
    minute, second = [*rest, 0, 0][:2]
    return time(hour, minute, second)


def _day(word: str, today: date) -> date:
    days_back = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[name[:3]] = (today.weekday() - number) % 7
    return today - timedelta(days_back[word]) if word in days_back else date.fromisoformat(word)
