"""What the commands that manage people have in common."""

import sys
from collections.abc import Callable, Sequence
from datetime import date

import click

from gallery.store import Store
from gallery.store.records import Person, Terms
from kiosk.admin.summary import summarise, ways_in
from kiosk.core.clock import TrustedClock
from kiosk.core.errors import KioskError
from kiosk.core.site import Site
from kiosk.core.text import counted, printable

names_argument = click.argument("names", nargs=-1, required=True, metavar="NAME...")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

_MOST_NAMES_SHOWN = 5
_LONGEST_SECRET_LINE = 4096


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(printable(f"Warning: {text}"), err=True)


def confirm(question: str, yes: bool) -> None:
    """Go on only with a yes, from the flag or from a terminal."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise KioskError(f"{question} Add --yes to go ahead; nothing has been changed.")
    click.confirm(printable(question), abort=True, err=True)


def read_secret(label: str, *, twice: bool = False) -> str:
    """From a terminal without echo, or the first line of stdin. Arguments would show in `ps`.

    Its spacing is made plain, since nobody can see a stray space in a hidden secret.
    """
    if sys.stdin.isatty():
        line = click.prompt(label, hide_input=True, confirmation_prompt=twice, err=True)
    else:
        try:
            line = sys.stdin.buffer.readline(_LONGEST_SECRET_LINE).decode("utf-8-sig")
        except UnicodeDecodeError:
            raise KioskError(f"{label} on standard input must be UTF-8 text.") from None
    if not line.strip():
        raise KioskError(f"{label} needed: run this in a terminal, or give it on standard input.")
    return " ".join(line.split())


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(names[:_MOST_NAMES_SHOWN])
    more = len(names) - _MOST_NAMES_SHOWN
    return f"{shown} and {counted(more, 'other')}" if more > 0 else shown


def require_all(store: Store, names: Sequence[str]) -> list[Person]:
    """Each named person, once. One unknown name stops the command before it changes anything."""
    return list({person.id: person for person in map(store.require, names)}.values())


def change_terms(
    store: Store, names: Sequence[str], change: Callable[[Terms], Terms]
) -> tuple[list[Person], list[Person]]:
    """Returns the people, as they were, whose terms changed and whose terms did not."""
    changed: list[Person] = []
    unchanged: list[Person] = []
    with store.transaction():
        for person in require_all(store, names):
            terms = change(person.terms)
            if terms != person.terms:
                store.set_terms(person.id, terms)
            (unchanged if terms == person.terms else changed).append(person)
    return changed, unchanged


def warn_if_shut_out(site: Site, store: Store, names: Sequence[str]) -> None:
    """Say so when a change leaves somebody outside in a way the owner may not expect."""
    people = require_all(store, names)
    for person in people:
        summary = summarise(person, site.settings.access, date.today())
        if summary["status"] != "active":
            warn(f"{person.name} cannot enter now: {summary['status'].replace('_', ' ')}.")
        elif (ways := ways_in(summary)).startswith("nothing"):
            warn(f"{person.name} can enter by {ways}. `kiosk access --help` gives the rules.")
    limited = any(person.terms.has_time_limits for person in people)
    if limited and not TrustedClock(site.state_dir, site.settings.access).trusted():
        warn("people with dates or hours are refused until the time is trusted: see `kiosk clock`.")
