"""`kiosk lockdown`."""

import click

from kiosk.admin.audit import record_change
from kiosk.admin.door import DaemonNotRunning, request
from kiosk.core.site import Site, pass_state
from kiosk.entry.lockdown import Lockdown
from kiosk.log.event import Kind


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"], case_sensitive=False), default="on")
@pass_state
def command(site: Site, switch: str) -> None:
    """Lock now and admit nobody, until `kiosk lockdown off`.

    The exit button keeps working. A lockdown outlasts restarts and power cuts.
    """
    active = switch == "on"
    try:
        request(site, "lockdown", active=active)
    except DaemonNotRunning:
        lockdown = Lockdown(site.state_dir)
        if lockdown.active != active:
            lockdown.set(active)
            record_change(site, Kind.LOCKDOWN if active else Kind.LOCKDOWN_LIFTED)
        click.echo("The kiosk is not running; this is saved for its next start.", err=True)
    click.echo(
        "Lockdown is on. Lift it with `kiosk lockdown off`." if active else "Lockdown is off."
    )
