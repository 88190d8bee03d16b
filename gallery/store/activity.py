"""Who has stayed away, counted in days on which the door ran and knew the date.

Counting such days, rather than subtracting dates, means that neither a wrong clock nor a year
switched off can make everybody look inactive at once.
"""

from datetime import date

from gallery.database import Database
from gallery.store.seals import known, sound

TODAY = "(SELECT days_open FROM site)"
# Where doors are paired, absence counts only up to the last day on which every door was heard.
_COUNTED_TO = f"(SELECT coalesce(heard_day, days_open) FROM site WHERE {sound('site')})"


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count_day(self, today: date) -> None:
        self._write(
            "UPDATE site SET days_open = days_open + 1, last_day_open = ?1"
            " WHERE last_day_open IS NOT ?1",
            today.isoformat(),
        )

    def note(self, person_id: str, entered_on: date | None = None) -> None:
        """Start the person's count again. A second entry on the same day writes nothing."""
        self._write(
            f"UPDATE people SET active_day = {TODAY}, last_seen = coalesce(?2, last_seen)"
            " WHERE id = ?1"
            f" AND (active_day != {TODAY} OR last_seen IS NOT coalesce(?2, last_seen))",
            person_id,
            entered_on and entered_on.isoformat(),
        )

    def note_everyone(self) -> None:
        self._write(f"UPDATE people SET active_day = {TODAY} WHERE active_day != {TODAY}")
        self._write("UPDATE site SET heard_day = NULL")

    def idle(self, days: int, *, suspended_too: bool) -> list[str]:
        """The people who have not entered for more than `days`."""
        rows = self._database.run(
            f"SELECT id, {sound('people')} FROM people WHERE {_COUNTED_TO} - active_day > ?"
            " AND (? OR json_extract(terms, '$.suspended') IS NULL)",
            *(days, suspended_too),
        )
        return [row[0] for row in rows]

    def unapproved(self, days: int) -> list[str]:
        """The people with shots that have waited more than `days` for approval."""
        sql = (
            "SELECT DISTINCT person_id FROM shots"
            f" WHERE pending AND {_COUNTED_TO} - added_day > ? AND {known('shots')}"
        )
        return [row[0] for row in self._database.run(sql, days)]

    def _write(self, sql: str, *values: object) -> None:
        with self._database.transaction():
            self._database.run(sql, *values)
