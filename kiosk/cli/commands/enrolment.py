"""Commands that enrol people."""

import shlex
import sys
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gallery.store.names import clean_name
from kiosk.admin.door import DaemonNotRunning
from kiosk.admin.enrolment.progress import Progress
from kiosk.admin.enrolment.request import Enrolment, Mode
from kiosk.cli.options import F, eyes_option, pass_site
from kiosk.cli.terminal import say
from kiosk.core.errors import KioskError
from kiosk.core.output import private_output
from kiosk.core.site import Site
from kiosk.core.text import counted, json_line, printable

if TYPE_CHECKING:
    from kiosk.admin.enrolment.importing import Imported
    from kiosk.admin.enrolment.review import Review
    from kiosk.faces.photos import Eyes


_DEFAULT_MINUTES = 10
_QUESTION_ROWS = 3

twin_option = click.option(
    "--twin", is_flag=True, help="Allow a face that is already enrolled under another name."
)
same_person_option = click.option(
    "--same-person", is_flag=True, help="Allow shots that look like different people."
)
_OPTIONS = (
    click.option(
        "--consent",
        metavar="TEXT",
        help="What was agreed to, and how. Required; kept with the time and your account.",
    ),
    click.option("--add", is_flag=True, help="Add shots to someone already enrolled."),
    click.option("--replace", is_flag=True, help="Replace the shots of someone already enrolled."),
    eyes_option,
    twin_option,
    same_person_option,
)


def enrolment_options(function: F) -> F:
    for option in reversed(_OPTIONS):
        function = option(function)
    return function


@click.command()
@click.argument("name")
@click.argument(
    "photos",
    metavar="[PHOTO]...",
    nargs=-1,
    type=click.Path(exists=True, readable=False, path_type=Path),
)
@enrolment_options
@click.option("--source", help="Camera or video to use in place of the door's camera.")
@click.option("--arm", is_flag=True, help="Let the person start it with the button at the door.")
@click.option(
    "--minutes",
    type=click.IntRange(1, 24 * 60),
    help=f"How long --arm waits for the button.  [default: {_DEFAULT_MINUTES}]",
)
@click.option("--disarm", is_flag=True, help="Cancel the enrolment armed for NAME.")
@pass_site
def enroll_command(
    site: Site,
    /,
    name: str,
    photos: tuple[Path, ...],
    eyes: "Eyes | None",
    source: str | None,
    arm: bool,
    minutes: int | None,
    disarm: bool,
    **options: Any,
) -> None:
    """Enrol a person from photos, or at the camera.

    One photo is enough, and a folder stands for the photos in it. With no PHOTO, the lights, the
    buzzer and this terminal guide the person through a few poses at the door's camera.

    Someone who declines face entry is enrolled with `kiosk pin` or `kiosk card`.
    """
    from kiosk.admin.enrolment import enrolling
    from kiosk.faces.photos import list_photos

    if sum(map(bool, (photos, source, arm, disarm))) > 1:
        raise click.UsageError("Choose one of PHOTO, --source, --arm and --disarm.")
    if eyes and not photos:
        raise click.UsageError("--eyes needs a PHOTO.")
    if minutes and not arm:
        raise click.UsageError("--minutes needs --arm.")
    if disarm:
        enrolling.disarm(site, name)
        return click.echo("Disarmed.")
    request = _request(site, clean_name(name), **options)
    if arm:
        return _arm(site, request, minutes or _DEFAULT_MINUTES)
    if photos:
        files = {str(f): f for p in photos for f in (list_photos(p) if p.is_dir() else [p])}
        person = enrolling.enrol_from_photos(site, request, files, _note, eyes)
    else:
        person, hint = enrolling.enrol_at_camera(site, request, _shown_sitting(site, source), _note)
        click.echo(hint, err=True)
    name, shots = person.name, counted(person.shots, "shot")
    new = request.mode == "new"
    return say(f"Enrolled {name} with {shots}." if new else f"{name} now has {shots}.")


def _request(
    site: Site, name: str, *, consent: str | None, add: bool, replace: bool, **overrides: bool
) -> Enrolment:
    if add and replace:
        raise click.UsageError("Choose one of --add and --replace.")
    if consent is None:
        raise click.UsageError(
            "Nobody is enrolled without a record of their consent. Add, for example, "
            '--consent "Signed the face entry form".'
        )
    mode: Mode = "add" if add else "replace" if replace else "new"
    return Enrolment.of(site, name, consent, mode, **overrides)


def _note(note: str) -> None:
    click.echo(printable(f"Note: {note}"), err=True)


def _shown_sitting(site: Site, source: str | None) -> Generator[Progress, None, None]:
    """Through the daemon if it runs, else with the camera itself."""
    from kiosk.admin.enrolment.enrolling import sitting_at_door
    from kiosk.cli.pictures import shown
    from kiosk.daemon.cues import sitting_without_daemon

    if not source:
        with suppress(DaemonNotRunning):
            yield from shown(sitting_at_door(site))
            return
    yield from shown(sitting_without_daemon(site, source))


def _arm(site: Site, request: Enrolment, minutes: int) -> None:
    from kiosk.admin.enrolment.enrolling import arm

    if request.mode == "replace" or request.twin or request.same_person:
        raise click.UsageError(
            "With --arm, give --replace, --twin and --same-person to `kiosk approve`, once you "
            "have seen the shots. For someone already enrolled, arm with --add."
        )
    arm(site, request, minutes)
    click.echo(
        f"Armed for {counted(minutes, 'minute')}. Ask {printable(request.name)} to press the "
        "button at the door and follow the lights.\n"
        "The shots open nothing until you have seen them with `kiosk approve`."
    )


@click.command()
@click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@enrolment_options
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each person.")
@pass_site
def import_command(
    site: Site, /, folder: Path, eyes: "Eyes | None", as_json: bool, **options: Any
) -> None:
    """Enrol many people from a folder of folders.

    DIR holds a folder of photos for each person, named after them. Unusable photos are skipped,
    and anyone already enrolled is left alone unless --add or --replace is given. A refused folder
    does not stop the rest, but makes the exit status 1.
    """
    request = _request(site, "", **options)

    from tqdm import tqdm

    from gallery.store import Store
    from kiosk.admin.enrolment.importing import Importer

    folders = _folders(folder)
    counts: Counter[str] = Counter()
    with Store(site.gallery_path) as store:
        outcomes = Importer(site, store, request, eyes).run(folders)
        for outcome in tqdm(
            outcomes, total=len(folders), unit=" people", disable=None, leave=False
        ):
            counts[outcome.status] += 1
            if as_json or outcome.reason or outcome.notes:
                with tqdm.external_write_mode():
                    click.echo(_json_of(outcome) if as_json else _text_of(outcome), err=not as_json)
    click.echo(_summary(counts), err=as_json)
    if counts["refused"]:
        click.get_current_context().exit(1)


def _folders(folder: Path) -> list[Path]:
    from kiosk.admin.enrolment.importing import person_folders
    from kiosk.faces.photos import list_photos

    folders = person_folders(folder)
    if not folders:
        raise KioskError(
            f"{folder} holds no folders. Put each person's photos in a folder named after them, "
            "or enrol one person with `kiosk enroll NAME PHOTO...`."
        )
    if loose := list_photos(folder):
        click.echo(f"Skipping {counted(len(loose), 'photo')} in nobody's folder.", err=True)
    return folders


def _json_of(outcome: "Imported") -> str:
    return json_line(
        {
            "person": outcome.name,
            "status": outcome.status,
            "shots": outcome.person.shots if outcome.person else None,
            "reason": outcome.reason,
            "notes": outcome.notes,
        }
    )


def _text_of(outcome: "Imported") -> str:
    name = printable(outcome.name)
    if outcome.reason:
        return f"{name}: refused. " + "\n".join(map(printable, outcome.reason.split("\n")))
    return "\n".join(f"{name}: {printable(note)}" for note in outcome.notes)


def _summary(counts: Counter[str]) -> str:
    parts = [f"Enrolled {counted(counts['enrolled'], 'person', 'people')}."]
    if counts["updated"]:
        parts.append(f"Updated {counts['updated']:,}.")
    if counts["unchanged"]:
        parts.append(f"Left {counts['unchanged']:,} alone as already enrolled.")
    if counts["refused"]:
        parts.append(f"Refused {counts['refused']:,}.")
    return " ".join(parts)


@click.command()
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
def approve_command(
    site: Site,
    /,
    name: str | None,
    save: Path | None,
    seen: str | None,
    reject: bool,
    **flags: bool,
) -> None:
    """See and approve shots taken with `enroll --arm`.

    Whoever pressed the button first could be anyone, so the shots open nothing until you have
    seen them. With no NAME, lists who is waiting.
    """
    from kiosk.admin.enrolment import review

    actions = sum(map(bool, (save, seen, reject)))
    if actions > 1:
        raise click.UsageError("Choose one of --save, --seen and --reject.")
    if name is None and actions:
        raise click.UsageError("Give the NAME. `kiosk approve` lists who is waiting.")
    if name is None:
        names = [printable(person.name) for person in review.waiting(site)]
        click.echo("\n".join(names) or "Nobody is waiting for approval.")
    elif save:
        _save(review.review_of(site, name), save)
    elif reject:
        click.echo(f"Erased {counted(review.reject(site, name), 'shot')}.")
    else:
        code = seen or _show_and_ask(review.review_of(site, name))
        person = review.approve(site, name, code, **flags)
        say(f"Approved. {person.name} has {counted(person.shots, 'shot')}.")


def _save(review: "Review", path: Path) -> None:
    if path.exists():
        raise KioskError(f"{path} exists. Choose another name.")
    with private_output(path) as file:
        file.write(review.png())
    click.echo(printable(f"Look at {path}, then delete it. If every shot is of the right person:"))
    name = shlex.quote(review.person.name)
    click.echo(printable(f"  kiosk approve {name} --seen {review.code}"))


def _show_and_ask(review: "Review") -> str:
    from kiosk.cli.pictures import can_draw, own_screen, review_pages, terminal_size

    if not (sys.stdin.isatty() and can_draw(sys.stdout)):
        raise KioskError("The shots cannot be shown here. See them with --save FILE.png.")
    columns, rows = terminal_size(sys.stdout)
    pages = review_pages(review, columns, rows - _QUESTION_ROWS)
    question = f"Is every one of these {printable(review.person.name)}?"
    with own_screen(sys.stdout):
        for number, page in enumerate(pages, 1):
            click.clear()
            click.echo(f"{page}\n")
            if not click.confirm(f"Page {number} of {len(pages)}. {question}"):
                raise KioskError("Not approved. --save gives a sharper view; --reject erases them.")
    return review.code
