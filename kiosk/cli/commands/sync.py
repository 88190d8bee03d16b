"""The command that follows a member list."""

import gc
import sys
from pathlib import Path
from typing import BinaryIO

import click

from kiosk.admin.member_list import sync
from kiosk.admin.member_list.changes import Change
from kiosk.admin.member_list.table import MAX_FILE_MB
from kiosk.cli.options import pass_site, yes_option
from kiosk.cli.terminal import confirm, say
from kiosk.core.site import Site
from kiosk.core.text import counted, printable


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--consent", metavar="TEXT", help="What new people, and those with photos, agreed to."
)
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@yes_option
@pass_site
def sync_command(
    site: Site, /, file: BinaryIO, consent: str | None, dry_run: bool, yes: bool
) -> None:
    """Make the people agree with a member list, in CSV or xlsx.

    Its columns are Member ID and Name, and any of Group, From, Until, Card, Status, Doors and
    Photo. People who came from the list and are no longer on it are suspended. The changes are
    shown first, and then all are made, or none.
    """
    gc.disable()  # it would go through every row again and again, and find nothing
    click.get_current_context().call_on_close(gc.enable)
    content = file.read(MAX_FILE_MB * 10**6 + 1)
    folder = Path(getattr(file, "name", "")).parent
    plan = sync.plan(site, content, consent, photos_in=folder, progress=_show_progress)
    sys.stdout.write("".join(f"{printable(_line(change))}\n" for change in plan.changes))
    sys.stdout.flush()
    for note in plan.notes:
        click.echo(printable(f"Note: {note}"), err=True)
    say(plan.summary())
    if dry_run:
        return say("This was a dry run: nothing was changed.")
    plan.check_consent()
    people = counted(len(plan.changes), "person", "people")
    if plan.changes:
        confirm(yes, f"Change {people}?")
    sync.apply(site, plan)
    return say(f"Changed {people}.") if plan.changes else None


def _line(change: Change) -> str:
    is_named = not change.member_id or change.name.endswith(f"({change.member_id})")
    who = change.name if is_named else f"{change.name} ({change.member_id})"
    return f"{change.action:<8} {who}{': ' * bool(change.details)}{'; '.join(change.details)}"


def _show_progress(what: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        line = f"Checking {what}: {done:,} of {total:,}" if done < total else ""
        click.echo(f"\r{line:<50}\r", err=True, nl=False)
