"""`kiosk relock`."""

import click

from kiosk.core.site import Site, chosen_settings, pass_state
from kiosk.hardware.door.relock import noted_pins, relock


@click.command(hidden=True)
@pass_state
def command(site: Site) -> None:
    """Switch the relay, lights and buzzer off. systemd runs this whenever the kiosk has ended."""
    relock(noted_pins(site.runtime_dir) or chosen_settings().pins)
