"""Now: each door's state and the latest visits, with unlock and lockdown."""

from contextlib import suppress
from dataclasses import dataclass, field

from starlette.responses import Response

from gallery.errors import GalleryError
from gallery.store.records import Person
from kiosk.admin import credentials, door, views
from kiosk.admin.staff import Role
from kiosk.core.clock import Standing
from kiosk.core.errors import KioskError
from kiosk.core.reasons import Reason
from kiosk.core.text import counted, listed
from kiosk.entry.lockdown import Lockdown
from kiosk.link import doors
from kiosk.link.state import DoorView
from kiosk.log.event import Kind
from kiosk.log.query import Filter
from kiosk.reports.pages import duration
from kiosk.web.call import Call
from kiosk.web.lanes import Work
from kiosk.web.routes import get, post

LATEST = 8
_AT_THE_DOOR = Filter(kinds=(Kind.GRANTED, Kind.DENIED, Kind.UNLOCKED, Kind.ALARM))


@dataclass
class DoorCard:
    name: str
    silence: str = ""  # why nothing is known of it
    unlocked: bool = False
    open: bool | None = None
    lockdown: bool = False
    alarms: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    armed: bool = False
    remote: bool = False
    workable: bool = True


@get("/", Role.DESK)
def now(call: Call) -> Response:
    return call.page("now", **_now(call))


@get("/live", Role.DESK, live=True)
def now_live(call: Call) -> Response:
    return call.part("now_live", **_now(call))


@post("/unlock", Role.DESK, Work.UNLOCK, again=now)
def unlock(call: Call) -> Response:
    force = bool(call.typed("force"))
    if name := call.typed("door"):
        doors.unlock(call.site, name, force=force)
        call.say(f"Unlocked {name}.")
    else:
        unlock_s, _ = door.unlock(call.site, force=force)
        call.say(f"Unlocked for {unlock_s:g} seconds.")
    return _back(call)


@post("/lockdown", Role.DESK, Work.LOCKDOWN, again=now)
def lockdown(call: Call) -> Response:
    active, name = call.typed("active") != "no", call.typed("door")
    if name or call.typed("all"):
        unconfirmed = doors.set_lockdown(call.site, active, name or None)
        if names := listed([each.name for each in unconfirmed]):
            then = "It follows once back in touch." if active else "Try again once it is back."
            call.warn(f"Not confirmed by {names}. {then}")
            return _back(call)
    elif not door.set_lockdown(call.site, active):
        call.warn("The door is not running, so this holds from its next start.")
    call.say("Lockdown is on. People can still leave." if active else "Lockdown is lifted.")
    return _back(call)


@post("/keypad", Role.DESK)
def lift_lockout(call: Call) -> Response:
    credentials.lift_lockout(call.site, "pin")
    credentials.lift_lockout(call.site, "card")
    call.say("The keypad and the reader can be used again.")
    return call.go("now")


@post("/visitor", Role.DESK)
def send_visitor(call: Call) -> Response:
    visitors = call.desk.demo.visitors if call.desk.demo else {}
    if (send := visitors.get(call.typed("visitor"))) is None:
        raise KioskError("Visitors can be sent only to the demo's door.")
    send()
    call.say("They are walking up to the door.")
    return call.go("now")


def _back(call: Call) -> Response:
    call.desk.status.forget()
    call.desk.doors.forget()
    return call.go("now")


def _now(call: Call) -> dict[str, object]:
    """The doors can be worked whatever has become of the log or the gallery."""
    entries, waiting, trouble = list[views.Entry](), list[Person](), ""
    with suppress(GalleryError):
        waiting = [person for person in call.desk.roster.people() if person.pending_shots]
    try:
        entries, _ = views.events(call.site, _AT_THE_DOOR, LATEST)
    except KioskError as error:
        trouble = str(error)
    return {"doors": _doors(call), "entries": entries, "waiting": waiting, "trouble": trouble}


def _doors(call: Call) -> list[DoorCard]:
    here = _this_door(call)
    try:
        paired = call.desk.doors.get()
    except KioskError:
        here.notes.append("The other doors cannot be reached from here.")
        return [here]
    here.name = call.site.settings.door.name if paired else ""
    is_main = any(each.here and each.main for each in paired)
    return [here, *(_other_door(each, workable=is_main) for each in paired if not each.here)]


def _other_door(view: DoorView, *, workable: bool) -> DoorCard:
    card = DoorCard(view.name, remote=True, workable=workable)
    if view.waiting:
        card.notes.append(f"It has yet to get {counted(view.waiting, 'change')}.")
    if view.in_touch and (state := view.state):
        card.unlocked, card.open, card.lockdown = state.unlocked, state.door_open, state.lockdown
        card.alarms, card.faults = list(state.alarms), list(state.faults)
    else:
        heard = "" if view.heard_s is None else f"Last heard {duration(view.heard_s)} ago. "
        card.silence = f"{heard}If it has power, it goes on deciding by itself."
    return card


def _this_door(call: Call) -> DoorCard:
    try:
        status = call.desk.status.get()
    except KioskError as error:
        return DoorCard("", str(error), lockdown=Lockdown(call.site.state_dir).active)
    pause_s = status.face_pause_s
    notes = {
        "The lock is simulated: no relay is in use.": not status.relay,
        "The photo check is off, so a photo opens the door.": not status.liveness,
        f"A face that kept failing may try again in {pause_s:.0f} s.": pause_s,
        f"An enrolment is {status.enrolment}.": status.enrolment,
    }
    unsure = status.clock != Standing.TRUSTED and Reason.CLOCK_JUMPED not in status.faults
    return DoorCard(
        "",
        unlocked=status.unlocked,
        open=status.door_open,
        lockdown=status.lockdown,
        alarms=list(status.alarms),
        faults=[*status.faults, *[Reason.CLOCK_UNTRUSTED] * unsure],
        notes=[note for note, holds in notes.items() if holds],
        armed=bool(status.enrolment and status.enrolment.startswith("armed")),
    )
