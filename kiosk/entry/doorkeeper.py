"""Has the last word on who comes in: every way to the relay but the exit button passes here."""

import threading

from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.entry.access import Access, Decision
from kiosk.entry.lockdown import Lockdown
from kiosk.entry.throttle import COUNTED, Throttle
from kiosk.faces.visit.visit import Prompt, VisitEnd
from kiosk.hardware.door import signals
from kiosk.hardware.door.door import Door
from kiosk.hardware.readers.keys import Keyed
from kiosk.log.event import Event, Kind
from kiosk.log.reporter import Reporter


class Doorkeeper:
    """May be called from the frame loop, the keypads and the control socket at once."""

    def __init__(self, door: Door, access: Access, lockdown: Lockdown, reporter: Reporter) -> None:
        self._door = door
        self._access = access
        self._lockdown = lockdown
        self._reporter = reporter
        self._lock = threading.Lock()
        self._throttle = Throttle()
        self._prompt: Prompt | None = None
        self._admitted_early: Prompt | None = None
        self._awaiting_secret: VisitEnd | None = None
        self.face_pause_s = 0.0

    def prompted(self, prompt: Prompt, now_s: float) -> None:
        """A member is recognised, but has yet to turn their head or give a PIN or card."""
        with self._lock:
            self._prompt = prompt
            if ruling := self._access.face(prompt.person_id, now_s, live=False):
                self._act(ruling)
            else:
                self._door.show(signals.ASK_TURN)

    def decided(self, decision: VisitEnd, now_s: float) -> None:
        with self._lock:
            self._prompt = None
            if self._admitted_early and self._admitted_early.visit_id == decision.visit_id:
                return
            if decision.person_id is None:
                self._refuse_face(decision, now_s)
            else:
                self._rule_on_member(decision.person_id, decision, now_s)

    def keyed(self, keyed: Keyed, now_s: float) -> None:
        ruling = self._access.keyed(keyed, now_s)
        with self._lock:
            if ruling is None:
                self._door.show(signals.SCANNING)
            else:
                self._act(ruling, self._face_waiting_for(ruling))

    def tick(self, now_s: float) -> None:
        lapsed = self._access.tick(now_s)
        with self._lock:
            for ruling in lapsed:
                self._act(ruling, self._face_waiting_for(ruling))
            self.face_pause_s = self._throttle.wait_s(now_s)
            if not self.face_pause_s and Reason.REPEATED_SPOOFS in self._reporter.alarms:
                self._reporter.record(Event(Kind.ALARM_CLEARED, Reason.REPEATED_SPOOFS))

    def unlock(self, operator: str, force: bool) -> None:
        with self._lock:
            if self._lockdown.active and not force:
                raise KioskError(
                    "The door is in lockdown. Lift it with `kiosk lockdown off`, or add --force."
                )
            self._door.unlock()
            self._reporter.record(Event(Kind.UNLOCKED, Reason.ADMIN_UNLOCK, operator=operator))

    def set_lockdown(self, active: bool, operator: str) -> None:
        with self._lock:
            if active:
                self._door.lock()
            if active != self._lockdown.active:
                kind = Kind.LOCKDOWN if active else Kind.LOCKDOWN_LIFTED
                self._reporter.record(Event(kind, operator=operator))
            try:
                self._lockdown.set(active)
            except KioskError as error:
                state = "on" if active else "off"
                raise KioskError(
                    f"Lockdown is {state}, but only until the kiosk restarts. {error}"
                ) from error

    def _rule_on_member(self, person_id: str, decision: VisitEnd, now_s: float) -> None:
        ruling = self._access.face(person_id, now_s)
        if ruling is None:
            self._awaiting_secret = decision
            self._door.show(signals.ASK_PIN)
        elif ruling.reason is Reason.MATCHED and self._throttle.wait_s(now_s):
            self._act(Decision(False, Reason.THROTTLED, person_id), decision)
        else:
            self._act(ruling, decision)

    def _refuse_face(self, decision: VisitEnd, now_s: float) -> None:
        self._act(Decision(False, decision.reason), decision)
        suspect = decision.nearest_id
        repeated = decision.reason in COUNTED and suspect and self._throttle.refused(suspect, now_s)
        if repeated and Reason.REPEATED_SPOOFS not in self._reporter.alarms:
            self._reporter.record(Event(Kind.ALARM, Reason.REPEATED_SPOOFS, nearest_id=suspect))

    def _face_waiting_for(self, ruling: Decision) -> VisitEnd | None:
        decision = self._awaiting_secret
        if decision is None or decision.person_id != ruling.person_id:
            return None
        self._awaiting_secret = None
        return decision

    def _act(self, ruling: Decision, face: VisitEnd | None = None) -> None:
        if ruling.opens and self._lockdown.active:
            ruling = Decision(False, Reason.LOCKDOWN, ruling.person_id)
        if ruling.opens:
            self._door.unlock()
            self._note_admitted(ruling)
        self._door.show(signals.GRANTED if ruling.opens else signals.REFUSED)
        self._reporter.record(_event(ruling, face))

    def _note_admitted(self, ruling: Decision) -> None:
        if ruling.person_id:
            self._throttle.passed(ruling.person_id)
        # Having come in by PIN or card, they must not be refused afterwards for not turning.
        if self._prompt and self._prompt.person_id == ruling.person_id:
            self._admitted_early = self._prompt


def _event(ruling: Decision, face: VisitEnd | None) -> Event:
    kind = Kind.GRANTED if ruling.opens else Kind.DENIED
    if face is None:
        return Event(kind, ruling.reason, ruling.person_id)
    nearest_id = None if ruling.person_id else face.nearest_id
    return Event(kind, ruling.reason, ruling.person_id, nearest_id, face.esm, face.ds)
