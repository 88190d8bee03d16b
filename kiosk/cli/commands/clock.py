"""`kiosk clock`."""

from datetime import datetime

import click

from kiosk.admin.audit import record_change
from kiosk.cli.terminal import confirm, say, yes_option
from kiosk.core.clock import Standing, TrustedClock
from kiosk.core.site import Site, pass_site
from kiosk.log.event import Kind


@click.command()
@click.option("--confirm", "confirming", is_flag=True, help="Vouch that the time shown is right.")
@yes_option
@pass_site
def command(site: Site, /, confirming: bool, yes: bool) -> None:
    """Show whether the door trusts the time, or confirm it.

    People with dates or hours are refused while it does not. A network sets this right by itself;
    without one, confirm the time after each start.
    """
    clock = TrustedClock(site.state_dir, site.settings.access)
    say(f"It is {_shown(datetime.now())}.")
    standing = clock.standing()
    known = _shown(datetime.fromtimestamp(clock.latest_known_s()))
    if confirming:
        if standing is Standing.SET_BACK:
            confirm(f"It was {known} before; going back may revive expired access. Go back?", yes)
        clock.confirm()
        detail = "set back" if standing is Standing.SET_BACK else None
        record_change(site, Kind.CLOCK_CONFIRMED, detail=detail)
    elif standing is not Standing.TRUSTED:
        since = f" ({known})" if standing is Standing.SET_BACK else ""
        say(f"The time is not trusted: it is {standing}{since}.")
        say("People with dates or hours are refused. If it is right, run `kiosk clock --confirm`.")
        return
    say("The time is trusted.")


def _shown(time: datetime) -> str:
    return f"{time.astimezone():%A %Y-%m-%d %H:%M %Z}"
