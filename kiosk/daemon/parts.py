"""Starts the daemon's parts in order, and stops them in reverse."""

import functools
import time
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from kiosk.access.clock import TrustedClock
from kiosk.access.control import Access
from kiosk.access.keypad import Keypads
from kiosk.access.settings import KeypadSettings
from kiosk.daemon import alarm_command
from kiosk.daemon.background import Background
from kiosk.daemon.buttons import Buttons
from kiosk.daemon.clock_watch import ClockWatch
from kiosk.daemon.doorkeeper import Doorkeeper
from kiosk.daemon.lockdown import Lockdown
from kiosk.daemon.members import Members
from kiosk.daemon.reporter import Reporter
from kiosk.daemon.scanner import Scanner
from kiosk.door.cues import show_cue
from kiosk.door.door import Door
from kiosk.door.opening import open_pins
from kiosk.door.relock import noting_pins
from kiosk.enrolment.armed import PendingKeeper
from kiosk.enrolment.desk import EnrolmentDesk
from kiosk.events.event import Event
from kiosk.events.writer import EventWriter
from kiosk.recognition.recogniser import Recogniser
from kiosk.settings.schema import PinSettings
from kiosk.site import Site
from kiosk.vision.finder import open_finder
from kiosk.visit.watcher import Watcher


@dataclass(frozen=True)
class Parts:
    site: Site
    replayed: bool
    detector_name: str
    clock: ClockWatch
    reporter: Reporter
    buttons: Buttons
    door: Door
    lockdown: Lockdown
    keeper: Doorkeeper
    keypads: Keypads
    members: Members
    scanner: Scanner


def without_hardware(site: Site) -> Site:
    """A recording must not work the real door, grab its keypad or sound its alarm."""
    door = replace(site.settings.door, press_to_scan=False, alarm_command=None)
    settings = replace(site.settings, door=door, pins=PinSettings(), keypad=KeypadSettings())
    return Site(site.state_dir, settings)


def start_parts(stack: ExitStack, site: Site, *, replayed: bool) -> Parts:
    site = without_hardware(site) if replayed else site
    settings = site.settings
    finder = open_finder(site)
    trusted_clock = TrustedClock(site.state_dir, settings.access)
    clock = ClockWatch(trusted_clock)
    reporter = _start_reporter(stack, site, clock, replayed)
    buttons = Buttons(reporter)
    # Before the gallery, which may take a while to rebuild: the exit button must work meanwhile.
    door = _start_door(stack, site, buttons)
    lockdown = Lockdown(site.state_dir)
    access = stack.enter_context(Access(site, trusted_clock, reporter.record, replayed=replayed))
    keeper = Doorkeeper(door, access, lockdown, reporter)
    keypads = stack.enter_context(
        Keypads(
            settings.keypad, lambda keyed: keeper.keyed(keyed, time.monotonic()), reporter.record
        )
    )
    members = stack.enter_context(Members(site.gallery_path))
    watcher = Watcher(finder, Recogniser(members.templates), liveness=settings.liveness)
    pending = PendingKeeper(site.gallery_path, reporter.record)
    desk = EnrolmentDesk(finder, functools.partial(show_cue, door), pending)
    return Parts(
        site=site,
        replayed=replayed,
        detector_name=finder.name,
        clock=clock,
        reporter=reporter,
        buttons=buttons,
        door=door,
        lockdown=lockdown,
        keeper=keeper,
        keypads=keypads,
        members=members,
        scanner=Scanner(watcher, desk, members, keeper, door, settings.door),
    )


def _start_reporter(stack: ExitStack, site: Site, clock: ClockWatch, replayed: bool) -> Reporter:
    writer = stack.enter_context(
        EventWriter(
            site.events_path, site.settings.log, clock_trusted=clock.trusted, replayed=replayed
        )
    )
    command = (site.settings.door.alarm_command or "").strip()
    if not command:
        return Reporter(writer, None)
    run = functools.partial(alarm_command.run_alarm_command, command)
    alarms = stack.enter_context(Background[Event]("alarm command", run, alarm_command.BACKLOG))
    return Reporter(writer, alarms.submit)


def _start_door(stack: ExitStack, site: Site, buttons: Buttons) -> Door:
    pin_settings = site.settings.pins
    wired = pin_settings.wired()
    pins = open_pins(pin_settings.chip, wired)
    if wired:
        stack.enter_context(noting_pins(site.runtime_dir, pin_settings))
    return stack.enter_context(Door(pins, site.settings.door, buttons))
