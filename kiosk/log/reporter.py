"""Where the daemon's events go: the log, the journal, the owner's alarm command and the link."""

import threading
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from kiosk.core.reasons import Reason
from kiosk.log.event import Event, Kind
from kiosk.log.writer import EventWriter


class Fault(Struct, frozen=True):
    reason: Reason
    detail: str | None = None
    door: str | None = None  # if it is another door's


class Reporter:
    """Never blocks, and may be called from any thread."""

    def __init__(self, writer: EventWriter, on_alarm: Callable[[Event], None] | None) -> None:
        self._writer = writer
        self._on_alarm = on_alarm
        self._lock = threading.Lock()
        self._alarms: set[Reason] = set()
        self._faults: dict[str, Fault] = {}
        self._door: str | None = None
        self._listener: Callable[[Event], object] | None = None

    def link(self, door: str | None, listener: Callable[[Event], object]) -> None:
        """From now on, events name this door and go to `listener` too, which must not block."""
        self._door, self._listener = door, listener

    def record(self, event: Event) -> None:
        if self._door and not event.door:
            event = replace(event, door=self._door)
        self._writer.record(event)
        if self._listener:
            self._listener(event)
        if event.reason is None:
            return
        with self._lock:
            if event.kind is Kind.ALARM:
                self._alarms.add(event.reason)
            elif event.kind is Kind.ALARM_CLEARED:
                self._alarms.discard(event.reason)
        if event.kind is Kind.ALARM and self._on_alarm:
            self._on_alarm(event)

    def set_fault(
        self, part: str, reason: Reason | None, detail: str | None = None, door: str | None = None
    ) -> bool:
        """Say how a part is doing, as often as you like. Only a change is logged, and is True."""
        with self._lock:
            before = self._faults.pop(part, None)
            if reason is not None:
                self._faults[part] = Fault(reason, detail, door)
        if reason is (before.reason if before else None):
            return False
        if before is not None:
            self.record(Event(Kind.RECOVERED, before.reason, door=before.door))
        if reason is not None:
            self.record(Event(Kind.FAULT, reason, detail=detail, door=door))
        return True

    @property
    def alarms(self) -> list[Reason]:
        with self._lock:
            return sorted(self._alarms)

    @property
    def faults(self) -> list[Reason]:
        with self._lock:
            reasons = [*(fault.reason for fault in self._faults.values()), self._writer.problem]
        return [reason for reason in dict.fromkeys(reasons) if reason]
