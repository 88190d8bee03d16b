"""Where the daemon's events go: the log, the journal and the owner's alarm command."""

import threading
from collections.abc import Callable

from kiosk.core.reasons import Reason
from kiosk.log.event import Event, Kind
from kiosk.log.writer import EventWriter


class Reporter:
    """Never blocks, and may be called from any thread."""

    def __init__(self, writer: EventWriter, on_alarm: Callable[[Event], None] | None) -> None:
        self._writer = writer
        self._on_alarm = on_alarm
        self._lock = threading.Lock()
        self._alarms: set[Reason] = set()
        self._faults: dict[str, Reason] = {}

    def record(self, event: Event) -> None:
        self._writer.record(event)
        if event.reason is None:
            return
        with self._lock:
            if event.kind is Kind.ALARM:
                self._alarms.add(event.reason)
            elif event.kind is Kind.ALARM_CLEARED:
                self._alarms.discard(event.reason)
        if event.kind is Kind.ALARM and self._on_alarm:
            self._on_alarm(event)

    def set_fault(self, part: str, reason: Reason | None, detail: str | None = None) -> bool:
        """Say how a part is doing, as often as you like. Only a change is logged, and is True."""
        with self._lock:
            before = self._faults.pop(part, None)
            if reason is not None:
                self._faults[part] = reason
        if reason is before:
            return False
        if before is not None:
            self.record(Event(Kind.RECOVERED, before))
        if reason is not None:
            self.record(Event(Kind.FAULT, reason, detail=detail))
        return True

    @property
    def alarms(self) -> list[Reason]:
        with self._lock:
            return sorted(self._alarms)

    @property
    def faults(self) -> list[Reason]:
        with self._lock:
            return [reason for reason in (*self._faults.values(), self._writer.problem) if reason]
