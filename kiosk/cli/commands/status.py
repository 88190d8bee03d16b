"""`kiosk status`."""

from collections.abc import Iterator
from datetime import timedelta

import click
import msgspec

from kiosk.admin.door import DaemonNotRunning, request
from kiosk.core.control import Status
from kiosk.core.site import Site, pass_state
from kiosk.core.text import counted, json_line, printable
from kiosk.entry.lockdown import Lockdown

# As systemctl has it.
NOT_RUNNING_STATUS = 3


@click.command()
@click.option("--json", "as_json", is_flag=True, help="One JSON object.")
@pass_state
def command(site: Site, as_json: bool) -> None:
    """Show what the running kiosk is doing, and anything that is wrong.

    Exits with status 3 if it is not running.
    """
    try:
        answer = request(site, "status")
    except DaemonNotRunning as error:
        lockdown = Lockdown(site.state_dir).active
        text = f"{error} Lockdown is on." if lockdown else str(error)
        click.echo(json_line({"running": False, "lockdown": lockdown}) if as_json else text)
        raise click.exceptions.Exit(NOT_RUNNING_STATUS) from error
    if as_json:
        click.echo(json_line({"running": True, **answer}))
        return
    for label, text in _lines(msgspec.convert(answer, Status)):
        click.echo(printable(f"{label:<10} {text}".rstrip()))


def _lines(status: Status) -> Iterator[tuple[str, str]]:
    yield "Running", f"for {timedelta(seconds=int(status.uptime_s))} (process {status.pid})"
    yield "Door", _door(status)
    yield "Camera", f"{status.source or 'none found'}; {counted(status.frames, 'frame')} seen"
    check = "on" if status.liveness else "OFF"
    yield "Faces", f"{status.people:,} enrolled; detector {status.detector}; photo check {check}"
    yield "Clock", status.clock
    if status.lockdown:
        yield "LOCKDOWN", "Nobody is admitted. Lift it with `kiosk lockdown off`."
    if status.face_pause_s:
        yield "Paused", f"Entry by face alone resumes in {status.face_pause_s:.0f} s."
    if status.enrolment:
        yield "Enrolment", status.enrolment
    for label, reasons in (("ALARM", status.alarms), ("FAULT", status.faults)):
        for reason in reasons:
            yield label, f"{reason.words}. {reason.remedy}"
    if not (status.alarms or status.faults):
        yield "Problems", "none"


def _door(status: Status) -> str:
    facts = ["unlocked" if status.unlocked else "locked"]
    if status.door_open is not None:
        facts.append("open" if status.door_open else "closed")
    return ", ".join(facts) + ("" if status.relay else " (relay simulated)")
