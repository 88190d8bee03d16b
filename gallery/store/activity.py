"""Who has stayed away, counted in days on which the door ran and knew the date.

Counting such days, rather than subtracting dates, means that neither a wrong clock nor a year
switched off can make everybody look inactive at once.
"""

from datetime import date

from gallery.database import Database

TODAY = "(SELECT days_open FROM site)"


class Activity:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count_day(self, today: date) -> None:
        self._database.run(
            "UPDATE site SET days_open = days_open + 1, last_day_open = ?1"
            " WHERE last_day_open IS NOT ?1",
            today.isoformat(),
        )

    def note(self, person_id: str, entered_on: date | None = None) -> None:
        """Start the person's count again. A second entry on the same day writes nothing."""
        self._database.run(
            f"UPDATE people SET active_day = {TODAY}, last_seen = coalesce(?2, last_seen)"
            " WHERE id = ?1"
            f" AND (active_day != {TODAY} OR last_seen IS NOT coalesce(?2, last_seen))",
            person_id,
            entered_on and entered_on.isoformat(),
        )

    def note_everyone(self) -> None:
        self._database.run(f"UPDATE people SET active_day = {TODAY}")

    def idle(self, days: int, *, suspended_too: bool) -> list[str]:
        """The people who have not entered for more than `days`."""
        rows = self._database.run(
            f"SELECT id FROM people WHERE {TODAY} - active_day > ?"
            " AND (? OR json_extract(terms, '$.suspended') IS NULL)",
            *(days, suspended_too),
        )
        return [row[0] for row in rows]

    def unapproved(self, days: int) -> list[str]:
        """The people with shots that have waited more than `days` for approval."""
        sql = f"SELECT DISTINCT person_id FROM shots WHERE pending AND {TODAY} - added_day > ?"
        return [row[0] for row in self._database.run(sql, days)]
