"""Guided enrolment from a terminal: through the daemon if it runs, else with the camera itself."""

from collections.abc import Generator
from contextlib import closing

import click
import msgspec

from gallery.store.records import PackedShot
from kiosk.admin.door import DaemonNotRunning, stream
from kiosk.admin.enrolment.guide import Guide
from kiosk.admin.enrolment.progress import Progress
from kiosk.admin.enrolment.request import Refused
from kiosk.cli.pictures import progress_display
from kiosk.core.settings import Settings
from kiosk.core.site import Site
from kiosk.daemon.cues import open_signals
from kiosk.faces.finding.finder import open_finder
from kiosk.hardware.cameras.opening import open_source, recording_path


def take_shots(site: Site, source: str | None) -> list[PackedShot]:
    """Six checked shots of whoever is at the camera. Raises `Refused` if there are none."""
    reports = _with_camera(site, source) if source else _at_the_door(site)
    end = Progress("", failure="The pictures ended before the poses did.")
    with closing(reports), progress_display() as display:
        for progress in reports:
            if progress.is_last:
                end = progress
            else:
                display(progress)
    if end.failure:
        raise Refused(f"{end.failure} Nothing was stored.")
    click.echo(end.hint, err=True)
    return end.shots


def _at_the_door(site: Site) -> Generator[Progress, None, None]:
    try:
        messages = stream(site, "enrol_capture")
    except DaemonNotRunning:
        yield from _with_camera(site, None)
        return
    with closing(messages):
        for message in messages:
            yield msgspec.convert(message, Progress)


def _with_camera(site: Site, source: str | None) -> Generator[Progress, None, None]:
    camera = site.settings.camera
    if source:
        camera = msgspec.structs.replace(camera, source=source)
    # The lights belong to the door's own camera, and a replay never touches real pins.
    wiring = Settings() if source or recording_path(camera) else site.settings
    finder = open_finder(site)
    with open_signals(wiring) as show, open_source(camera) as frames:
        guide = Guide(finder, show)
        for frame in frames:
            yield (progress := guide.step(frame))
            if progress.is_last:
                return
