"""`kiosk approve`"""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kiosk.cli.options import same_person_option, twin_option
from kiosk.core.errors import KioskError
from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted, printable

if TYPE_CHECKING:
    from gallery.store import Store
    from kiosk.admin.enrolment.review import Review

_QUESTION_ROWS = 3


@click.command("approve")
@click.argument("name", required=False)
@click.option(
    "--save",
    metavar="FILE.png",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the shots to a new picture file, and print the code for --seen.",
)
@click.option("--seen", metavar="CODE", help="Approve the shots that --save gave this code for.")
@click.option("--reject", is_flag=True, help="Erase the shots.")
@click.option("--replace", is_flag=True, help="Erase the person's earlier shots on approving.")
@twin_option
@same_person_option
@pass_site
def command(
    site: Site,
    name: str | None,
    save: Path | None,
    seen: str | None,
    reject: bool,
    replace: bool,
    twin: bool,
    same_person: bool,
) -> None:
    """See and approve shots taken with `enroll --arm`.

    Whoever pressed the button first could be anyone, so the shots open nothing until you have
    seen them. With no NAME, lists who is waiting.
    """
    from gallery.store import Store

    actions = sum(map(bool, (save, seen, reject)))
    if actions > 1:
        raise click.UsageError("Choose one of --save, --seen and --reject.")
    if name is None and actions:
        raise click.UsageError("Give the NAME. `kiosk approve` lists who is waiting.")
    with Store(site.gallery_path) as store:
        if name is None:
            return _list_waiting(store)

        from kiosk.admin.enrolment.review import Review

        review = Review.of(store, name)
        if save:
            return _save(review, save)
        if reject:
            return _reject(site, store, review)
        code = seen.strip().lower() if seen else _show_and_ask(review)
        return _approve(site, store, review, code, replace, twin, same_person)


def _list_waiting(store: "Store") -> None:
    names = [printable(person.name) for person in store.people() if person.pending_shots]
    click.echo("\n".join(names) or "Nobody is waiting for approval.")


def _save(review: "Review", path: Path) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(review.png())
        if os.geteuid() == 0 and "SUDO_UID" in os.environ:
            os.fchown(file.fileno(), int(os.environ["SUDO_UID"]), -1)
    click.echo(printable(f"Look at {path}, then delete it. If every shot is of the right person:"))
    name = shlex.quote(review.person.name)
    click.echo(printable(f"  kiosk approve {name} --seen {review.code}"))


def _show_and_ask(review: "Review") -> str:
    from kiosk.cli.pictures import can_draw, own_screen, terminal_size

    if not (sys.stdin.isatty() and can_draw(sys.stdout)):
        raise KioskError("The shots cannot be shown here. See them with --save FILE.png.")
    columns, rows = terminal_size(sys.stdout)
    pages = review.pages(columns, rows - _QUESTION_ROWS)
    question = f"Is every one of these {printable(review.person.name)}?"
    with own_screen(sys.stdout):
        for number, page in enumerate(pages, 1):
            click.clear()
            click.echo(f"{page}\n")
            if not click.confirm(f"Page {number} of {len(pages)}. {question}"):
                raise KioskError("Not approved. --save gives a sharper view; --reject erases them.")
    return review.code


def _approve(
    site: Site,
    store: "Store",
    review: "Review",
    code: str,
    replace: bool,
    twin: bool,
    same_person: bool,
) -> None:
    from kiosk.admin.audit import record_change
    from kiosk.admin.enrolment.request import Enrolment
    from kiosk.admin.enrolment.review import approve
    from kiosk.log.event import Kind

    consent = store.consents(review.person.id)[-1]
    request = Enrolment(
        review.person.name, consent, "replace" if replace else "add", twin, same_person
    )
    person = approve(store, request, code)
    record_change(site, Kind.APPROVED, person.id, detail=request.summary(person))
    click.echo(f"Approved. {printable(person.name)} has {counted(person.shots, 'shot')}.")


def _reject(site: Site, store: "Store", review: "Review") -> None:
    from kiosk.admin.audit import record_change
    from kiosk.log.event import Kind

    store.reject(review.person.id)
    record_change(site, Kind.REJECTED, review.person.id)
    click.echo(f"Erased {counted(len(review.shots), 'shot')}.")
