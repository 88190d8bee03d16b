"""`kiosk unlock`."""

import click

from kiosk.admin.door import request
from kiosk.core.site import Site, pass_state


@click.command()
@click.option("--force", is_flag=True, help="Even during a lockdown, which stays on.")
@pass_state
def command(site: Site, force: bool) -> None:
    """Unlock the door once, for the usual time."""
    answer = request(site, "unlock", force=force)
    note = " (simulated: no relay is in use)" if answer["simulated"] else ""
    click.echo(f"Unlocked for {answer['unlock_s']:g} s{note}.")
