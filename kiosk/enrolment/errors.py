"""The refusal of an enrolment."""

from kiosk.errors import KioskError


class Refused(KioskError):
    """These pictures are not enrolled, and nothing was stored. The message says why."""
