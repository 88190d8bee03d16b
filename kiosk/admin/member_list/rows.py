"""What each row of a member list says, in the gallery's own terms."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any, TypeVar

from gallery.errors import GalleryError
from gallery.store.calendar import Calendar
from gallery.store.names import clean_member_id, clean_name, name_key
from gallery.store.records import Person
from kiosk.admin.hours import read_groups
from kiosk.admin.member_list.dates import DateColumn
from kiosk.admin.member_list.table import Table
from kiosk.admin.people import read_doors
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.core.text import counted, from_spreadsheet_cell, spreadsheet_cell
from kiosk.hardware.readers.keys import SHORTEST_CARD, card_number

ACTIVE, SUSPENDED = "active", "suspended"
_ADMITTING = {"", ACTIVE, "current", "paid", "paid up", "valid", "live", "enabled", "ok", "trial"}
_ADMITTING |= {"trialing", "yes", "y", "true", "1"}
_SUSPENDING = {SUSPENDED, "inactive", "frozen", "paused", "hold", "on hold", "pending", "expired"}
_SUSPENDING |= {"lapsed", "overdue", "past due", "unpaid", "cancelled", "canceled", "terminated"}
_SUSPENDING |= {"ended", "left", "banned", "blocked", "disabled", "no", "n", "false", "0"}

_NO_CARD = ("", "-", "0", "none", "n/a", "null")
_MOST_CARDS = 10
_MOST_PROBLEMS_SHOWN = 20
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")
_WITH_POINT = re.compile(r"(\d[\d, ]*)[.,]00?")
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*")
# 12E45678 is a card's number in hexadecimal; a spreadsheet writes a point or a plus sign.
_EXPONENT = re.compile(r"\d([.,]\d+[eE]\+?|[eE]\+)\d{1,3}")

T = TypeVar("T")


@dataclass(slots=True)
class Row:
    """None, or a field missing from `terms`, stands for a column that the list does not have."""

    line: int
    member_id: str  # empty for someone enrolled by hand, as `kiosk list --csv` writes them
    name: str
    terms: dict[str, Any]
    status: str | None  # ACTIVE, or the list's own word for why they are shut out
    cards: dict[str, str] | None  # as each is written, by the one form of its number
    photo: str | None


@dataclass
class Problems:
    """Gathers what is wrong, so that one run shows all there is to mend."""

    found: list[tuple[int, str]] = field(default_factory=list)

    def add(self, line: int, problem: str) -> None:
        self.found.append((line, problem))

    def raise_any(self) -> None:
        if self.found:
            shown = sorted(self.found)[:_MOST_PROBLEMS_SHOWN]
            lines = [f"Line {line}: {problem}" for line, problem in shown]
            if more := len(self.found) - len(shown):
                lines.append(f"And {counted(more, 'more problem')}.")
            raise KioskError("\n  ".join(["Nothing was changed. Mend the list first:", *lines]))


def read_rows(table: Table, site: Site, calendar: Calendar, people: Sequence[Person]) -> list[Row]:
    problems = Problems()

    def column(heading: str, read: Callable[[str], T]) -> list[Any]:
        """Each different cell is read, and complained of, once."""
        if heading not in table.columns:
            return [None] * len(table.lines)
        values: dict[str, T | None] = {}
        for line, cell in zip(table.lines, table.columns[heading], strict=True):
            if cell not in values:
                try:
                    if cell.startswith("#") and _SPREADSHEET_ERROR.fullmatch(cell):
                        raise KioskError(f"the spreadsheet left the error {cell} here.")
                    values[cell] = read(cell)
                except (KioskError, GalleryError) as error:
                    values[cell] = None
                    problems.add(line, f"{heading}: {error}")
        return [values[cell] for cell in table.columns[heading]]

    def dates(heading: str) -> list[Any]:
        found = DateColumn(table.columns[heading])
        if found.looks_half_converted():
            raise KioskError(
                f"{heading} has dates in two forms, as when a spreadsheet has swapped some days "
                "and months. Use the file as it was exported, or write them all as year-month-day."
            )
        return column(heading, found.read)

    def names(heading: str, read: Callable[[list[str]], T]) -> list[Any]:
        return column(heading, lambda cell: read([from_spreadsheet_cell(cell)] if cell else []))

    doors_in_use = {door for person in people for door in person.terms.doors}
    readers: dict[str, tuple[str, Callable[[str], list[Any]]]] = {
        "Group": ("groups", partial(names, read=partial(read_groups, calendar))),
        "From": ("valid_from", dates),
        "Until": ("valid_until", dates),
        "Doors": ("doors", partial(names, read=partial(read_doors, site, also=doors_in_use))),
    }
    terms = {key: read(each) for each, (key, read) in readers.items() if each in table.columns}
    own_ids = _as_written([person.member_id or "" for person in people])
    own_names = _as_written([person.name for person in people])
    rows = [
        Row(line, member_id, name, dict(zip(terms, values, strict=True)), status, cards, photo)
        for line, member_id, name, status, cards, photo, *values in zip(
            table.lines,
            column("Member ID", lambda cell: own_ids.get(cell) or _member_id(cell)),
            column("Name", lambda c: own_names.get(c) or clean_name(from_spreadsheet_cell(c))),
            column("Status", _status),
            column("Card", _cards),
            column("Photo", from_spreadsheet_cell),
            *terms.values(),
            strict=True,
        )
    ]
    problems.raise_any()
    return rows


def _as_written(texts: Sequence[str]) -> dict[str, str]:
    """What is stored needs no cleaning, and must read back the same from `kiosk list --csv`."""
    return {text if text.isalnum() else spreadsheet_cell(text): text for text in texts}


def _member_id(cell: str) -> str:
    return cell and clean_member_id(_number(cell))


def _number(cell: str) -> str:
    """The cell as it was before a spreadsheet took it for a quantity."""
    if cell.isdecimal():
        return cell
    text = from_spreadsheet_cell(cell).removeprefix("'")
    if _EXPONENT.fullmatch(text):
        number = Decimal(text.replace(",", "."))
        if number.as_tuple().exponent != 0 and number.adjusted() >= len(number.as_tuple().digits):
            raise KioskError(
                f"a spreadsheet has shortened this to {text}, and digits are lost. "
                "Export the list again, and keep the column as text."
            )
        text = f"{number:f}"
    if found := _WITH_POINT.fullmatch(text):
        text = found[1]
    return re.sub(r"\D", "", text) if _IN_THOUSANDS.fullmatch(text) else text


def _status(cell: str) -> str:
    word = " ".join(re.sub(r"[-_.]", " ", name_key(cell)).split())
    if word in _ADMITTING and (word or not cell):
        return ACTIVE
    if word in _SUSPENDING:
        return word if len(word) > 2 and word != "false" else SUSPENDED
    raise KioskError(
        f"{cell!r} does not say whether they may enter. "
        "Write active, or a word such as suspended, frozen, overdue or cancelled."
    )


def _cards(cell: str) -> dict[str, str]:
    if cell.lower() in _NO_CARD:
        return {}
    if cell.isdecimal() and int(cell[:100]) and (plain := card_number(cell)):
        return {plain: cell}
    numbers = {}
    for part in filter(None, map(str.strip, re.split(r"[;|\n]", cell))):
        # Commas and spaces also stand within one number, but then between shorter runs.
        runs = re.split(r"[\s,/]+", part)
        for text in map(_number, runs if min(map(len, runs)) >= SHORTEST_CARD else [part]):
            written = text.zfill(SHORTEST_CARD) if text.isdecimal() else text
            number = card_number(written)
            if number is None or not (
                re.search("[1-9]", number) or re.fullmatch("[0A-F]+", number)
            ):
                raise KioskError(f"{text!r} is not a card's number.")
            numbers[number] = written
    if len(numbers) > _MOST_CARDS:
        raise KioskError(f"one person may have {_MOST_CARDS} cards on the list at most.")
    return numbers
