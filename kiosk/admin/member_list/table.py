"""Finds the table of members in a CSV file or a workbook."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from gallery.store.names import name_key
from kiosk.core.errors import KioskError
from kiosk.core.text import listed

MAX_FILE_MB = 20
MAX_ROWS = 100_000

# A bare "ID", "Expiry" or "Card number" is left out: in a billing export it may be about payment.
_HEADINGS = {
    "Member ID": "memberid membershipid memberno membernumber membershipno membershipnumber",
    "Name": "name fullname membername",
    "First name": "firstname givenname forename",
    "Last name": "lastname familyname surname",
    "Group": "group groups",
    "From": "from validfrom startdate",
    "Until": "until validuntil validto enddate",
    "Card": "card cards",
    "Status": "status memberstatus membershipstatus",
    "Doors": "doors door",
    "Photo": "photo",
}
_MOST_LINES_ABOVE = 50
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Table:
    """Cells as text, by column. A workbook's dates are written year first."""

    lines: list[int]  # of each row, counted from 1 as a spreadsheet does
    columns: dict[str, list[str]]  # only those that the file has
    ignored: list[str]  # the other headings


def read_table(content: bytes) -> Table:
    if len(content) > MAX_FILE_MB * 1e6:
        raise KioskError(f"The file is larger than the limit of {MAX_FILE_MB} MB.")
    if not content.strip():
        raise KioskError("The file is empty. Export the list again.")
    return _from_workbook(content) if content.startswith(_WORKBOOK_STARTS) else _from_csv(content)


def _from_workbook(content: bytes) -> Table:
    from kiosk.admin.member_list.workbook import sheets_of

    sheets = sheets_of(content)
    lists = [name for name, rows in sheets.items() if _headings_at(rows) is not None]
    if len(lists) > 1:
        raise KioskError(f"Several sheets hold a list ({listed(lists)}). Save one by itself.")
    if not lists:
        raise _no_headings(row for rows in sheets.values() for row in rows[:_MOST_LINES_ABOVE])
    return _table(sheets[lists[0]])


def _from_csv(content: bytes) -> Table:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise KioskError(
            f"Line {line} is not UTF-8 text. Save the list as 'CSV UTF-8' or as xlsx."
        ) from None
    tops = {each: list(islice(_records(text, each), _MOST_LINES_ABOVE)) for each in ",;\t|"}
    separator = next((each for each, top in tops.items() if _headings_at(top) is not None), None)
    if separator is None:
        raise _no_headings(row for top in tops.values() for row in top)
    rows = list(islice(_records(text, separator, strict=True), 2 * MAX_ROWS))
    table = _table(rows)
    if table.lines and table.lines[-1] == len(rows) and not text.endswith(("\n", "\r")):
        # Some programs leave out the empty cells that end a row, but then do so throughout.
        others = (len(rows[line - 1]) for line in table.lines[:-1])
        if len(rows[-1]) < min(others, default=len(rows[_headings_at(rows) or 0])):
            raise KioskError(f"Line {len(rows)} stops halfway, so the file was probably cut short.")
    return table


def _records(text: str, separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text.replace("\0", ""), newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            yield record
            line += 1
    except csv.Error as error:
        if strict:
            raise KioskError(
                f"Line {line} has a stray quotation mark, or the file was cut short ({error})."
            ) from None


def _table(rows: Sequence[Sequence[str]]) -> Table:
    top = _headings_at(rows) or 0
    headings, places = rows[top], _places(rows[top])
    lines, kept = [], []
    for line, row in enumerate(rows[top + 1 :], top + 2):
        if row == headings or not "".join(row).strip():  # some reports repeat them on each page
            continue
        if "".join(row[len(headings) :]).strip():
            raise KioskError(
                f"Line {line} has more cells than there are columns. "
                "Put quotation marks round any cell that holds a comma."
            )
        lines.append(line)
        kept.append(row)
    if len(kept) > MAX_ROWS or len(rows) >= 2 * MAX_ROWS:
        raise KioskError(f"The list has more rows than the limit of {MAX_ROWS:,}.")
    for column, at in places.items():
        if list(map(_plain, headings)).count(_plain(headings[at])) > 1:
            raise KioskError(f"Two columns are headed {column}. Rename or delete one.")
    columns = {
        column: [row[at].strip() if at < len(row) else "" for row in kept]
        for column, at in places.items()
    }
    if "Name" not in columns:
        halves = zip(columns["First name"], columns["Last name"], strict=True)
        columns["Name"] = [" ".join(name).strip() for name in halves]
    others = (text.strip() for at, text in enumerate(headings) if at not in places.values())
    return Table(lines, columns, list(filter(None, others)))


def _headings_at(rows: Sequence[Sequence[str]]) -> int | None:
    for index, row in enumerate(rows[:_MOST_LINES_ABOVE]):
        found = _places(row).keys()
        if "Member ID" in found and ("Name" in found or {"First name", "Last name"} <= found):
            return index
    return None


def _places(row: Sequence[str]) -> dict[str, int]:
    """Where each column is. Its own heading wins over another name for it."""
    cells = {_plain(cell): at for at, cell in enumerate(row) if cell}
    return {
        column: cells[found[0]]
        for column, headings in _HEADINGS.items()
        if (found := [heading for heading in headings.split() if heading in cells])
    }


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", name_key(heading))


def _no_headings(rows: Iterable[Sequence[str]]) -> KioskError:
    best = max(map(_places, rows), key=len, default={})
    missing = " or ".join(column for column in ("Member ID", "Name") if column not in best)
    return KioskError(
        f"No column is headed {missing}. The list must be CSV or xlsx, with the columns Member ID "
        "and Name, and any of Group, From, Until, Card, Status, Doors and Photo."
    )
