"""Tells systemd that the kiosk is ready, and that it is still making progress."""

import logging
import os
import socket
import time

logger = logging.getLogger(__name__)

PINGS_PER_TIMEOUT = 5


class Notifier:
    """Does nothing outside systemd. The protocol is the one of sd_notify(3)."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._interval_s = int(os.environ.get("WATCHDOG_USEC", "0")) / 1e6 / PINGS_PER_TIMEOUT
        self._next_ping_s = 0.0

    def ready(self, summary: str) -> None:
        self._send(f"READY=1\nSTATUS={summary}")

    def progressed(self) -> None:
        if self._interval_s and time.monotonic() >= self._next_ping_s:
            self._next_ping_s = time.monotonic() + self._interval_s
            self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            logger.warning("systemd cannot be reached: %s", error.strerror)
