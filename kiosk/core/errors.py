"""The error that commands show as a message instead of a traceback."""


class KioskError(Exception):
    """Something the user can put right; the message says what and how."""
