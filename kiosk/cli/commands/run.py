"""`kiosk run`."""

import click
from msgspec.structs import replace

from kiosk.core.site import Site, pass_site


@click.command()
@click.option(
    "--source",
    metavar="SOURCE",
    help="auto, picamera, usb, a camera's number or device, a video, or a folder of frames.",
)
@pass_site
def command(site: Site, source: str | None) -> None:
    """Run the door.

    A video, or a folder of frames at 15 a second, is replayed in full with a simulated relay.
    """
    from kiosk.daemon.journal import journalling
    from kiosk.daemon.process import stopping_on_signals
    from kiosk.daemon.service import replay, watch_camera
    from kiosk.faces.recordings import replay_frames
    from kiosk.hardware.cameras.opening import recording_path

    camera = site.settings.camera
    if source is not None:
        camera = replace(camera, source=source)
    with journalling(), stopping_on_signals():
        if recording := recording_path(camera):
            replay(site, replay_frames(recording))
        else:
            watch_camera(Site(site.state_dir, replace(site.settings, camera=camera)))
