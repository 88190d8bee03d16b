"""A column of dates, in whichever way one program writes them."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

from kiosk.core.errors import KioskError

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    spelling: number
    for number, month in enumerate(_MONTHS.split(), 1)
    for spelling in (month, month[:3])
}
_NO_DATE = ("", "-", "none", "never", "n/a", "null")
_TIME_OF_DAY = re.compile(r"[t ,]+\d\d?:\d\d(:[\d.]+)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)\.?|(\d{4})(\d\d)(\d\d)")
# With dashes, a year of two digits could as well be the first number.
_YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)(?:[-/. ]+(?=\d{4})|[/.])(\d{4}|\d\d)")
_DAY, _MONTH, _YEAR = (
    r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    r"(?P<month>[a-z]+)",
    r"(?P<year>\d\d|\d{4})",
)
_NAMED_MONTH = [
    re.compile(r"[-/., ]+".join(parts)) for parts in ((_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR))
]
_SERIAL = re.compile(r"([2-7]\d{4})([.,]\d+)?")  # a spreadsheet's count of days, 1954 to 2119
_SERIAL_ZERO = date(1899, 12, 30)
_CENTURY_TURNS_AT = 70
_ADVICE = "Write dates as year-month-day, such as 2030-12-31."


class DateColumn:
    """Whether day or month comes first is settled by the dates that can be read only one way."""

    def __init__(self, cells: Sequence[str]) -> None:
        self._day_first = self._month_first = ""  # a cell that proves it
        self._could_be_swapped, self._could_not = "", False
        for cell in dict.fromkeys(cells):
            text = _without_time(cell)
            if found := _YEAR_LAST.fullmatch(text):
                first, second = int(found[1]), int(found[2])
                if second <= 12 < first:
                    self._day_first = self._day_first or cell
                elif first <= 12 < second:
                    self._month_first = self._month_first or cell
            elif found := _YEAR_FIRST.fullmatch(text):
                _, month, day = map(int, filter(None, found.groups()))
                self._could_not |= day > 12
                self._could_be_swapped = cell if month != day <= 12 else self._could_be_swapped

    def looks_half_converted(self) -> bool:
        """A spreadsheet set for another country swaps the days and months that it can, and leaves
        the other dates as text."""
        proof = self._day_first or self._month_first
        return bool(proof and self._could_be_swapped and not self._could_not)

    def read(self, cell: str) -> date | None:
        text = _without_time(cell)
        if text in _NO_DATE:
            return None
        if found := _SERIAL.fullmatch(text):
            return _SERIAL_ZERO + timedelta(int(found[1]))
        try:
            return date(*self._numbers(cell, text))
        except ValueError:
            raise KioskError(f"there is no such date as {cell!r}. {_ADVICE}") from None

    def _numbers(self, cell: str, text: str) -> tuple[int, int, int]:
        if found := _YEAR_FIRST.fullmatch(text):
            year, month, day = map(int, filter(None, found.groups()))
            return year, month, day
        if found := _YEAR_LAST.fullmatch(text):
            day, month = int(found[1]), int(found[2])
            if day != month and self._is_month_first(cell):
                day, month = month, day
            return _year(found[3]), month, day
        for pattern in _NAMED_MONTH:
            if (found := pattern.fullmatch(text)) and found["month"] in _MONTH_NUMBERS:
                return _year(found["year"]), _MONTH_NUMBERS[found["month"]], int(found["day"])
        raise KioskError(f"{cell!r} is not a date. {_ADVICE}")

    def _is_month_first(self, cell: str) -> bool:
        if self._day_first and self._month_first:
            raise KioskError(
                f"{self._day_first!r} has the day first, and {self._month_first!r} the month. "
                + _ADVICE
            )
        if not (self._day_first or self._month_first):
            raise KioskError(
                f"{cell!r} is ambiguous, and no other date in the column shows whether the day or "
                f"the month comes first. {_ADVICE}"
            )
        return bool(self._month_first)


def _without_time(cell: str) -> str:
    return _WEEKDAY.sub("", _TIME_OF_DAY.sub("", " ".join(cell[:100].lower().split())))


def _year(digits: str) -> int:
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < _CENTURY_TURNS_AT else 1900)
