"""`kiosk enroll`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kiosk.cli.options import enrolment_options, make_request
from kiosk.core.site import Site, pass_site
from kiosk.core.text import counted, printable

if TYPE_CHECKING:
    from kiosk.admin.enrolment.new_shot import NewShot
    from kiosk.admin.enrolment.request import Enrolment
    from kiosk.faces.photos import Eyes

_DEFAULT_MINUTES = 10


@click.command("enroll")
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
def command(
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
    from gallery.store import Store
    from gallery.store.names import clean_name

    if sum(map(bool, (photos, source, arm, disarm))) > 1:
        raise click.UsageError("Choose one of PHOTO, --source, --arm and --disarm.")
    if eyes and not photos:
        raise click.UsageError("--eyes needs a PHOTO.")
    if minutes and not arm:
        raise click.UsageError("--minutes needs --arm.")
    if disarm:
        return _disarm(site, clean_name(name))
    request = make_request(site, clean_name(name), **options)
    with Store(site.gallery_path) as store:
        request.target(store)  # before anyone is asked to pose
    if arm:
        return _arm(site, request, minutes or _DEFAULT_MINUTES)
    samples = _from_photos(site, photos, eyes) if photos else _from_camera(site, source)
    return _store(site, request, samples, by_eyes=eyes is not None)


def _from_photos(site: Site, paths: tuple[Path, ...], eyes: "Eyes | None") -> list["NewShot"]:
    from kiosk.admin.enrolment.from_photos import shots_from
    from kiosk.faces.finding.finder import open_finder
    from kiosk.faces.photos import list_photos

    photos = [photo for path in paths for photo in (list_photos(path) if path.is_dir() else [path])]
    found = shots_from({str(photo): photo for photo in photos}, open_finder(site), eyes)
    _print_notes(found.notes)
    return found.samples


def _from_camera(site: Site, source: str | None) -> list["NewShot"]:
    from kiosk.admin.enrolment.at_camera import take_shots
    from kiosk.admin.enrolment.new_shot import numbered

    return numbered(take_shots(site, source))


def _store(site: Site, request: "Enrolment", samples: list["NewShot"], *, by_eyes: bool) -> None:
    from gallery.store import Store
    from kiosk.admin.audit import record_change
    from kiosk.admin.enrolment.enroller import Enroller
    from kiosk.admin.enrolment.sameness import one_person
    from kiosk.log.event import Kind

    if not request.same_person:
        samples, notes = one_person(samples, in_bulk=False)
        _print_notes(notes)
    with Store(site.gallery_path) as store:
        person = Enroller(store, by_eyes=by_eyes).enrol(request, samples)
    name, shots = printable(person.name), counted(person.shots, "shot")
    kind = Kind.ENROLLED if request.mode == "new" else Kind.SHOTS_CHANGED
    record_change(site, kind, person.id, detail=request.summary(person))
    click.echo(
        f"Enrolled {name} with {shots}." if request.mode == "new" else f"{name} now has {shots}."
    )


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        click.echo(printable(f"Note: {note}"), err=True)


def _arm(site: Site, request: "Enrolment", minutes: int) -> None:
    import msgspec

    from kiosk.admin import door as client

    if request.mode == "replace" or request.twin or request.same_person:
        raise click.UsageError(
            "With --arm, give --replace, --twin and --same-person to `kiosk approve`, once you "
            "have seen the shots. For someone already enrolled, arm with --add."
        )
    client.request(site, "enrol_arm", request=msgspec.to_builtins(request), minutes=minutes)
    click.echo(
        f"Armed for {counted(minutes, 'minute')}. Ask {printable(request.name)} to press the "
        "button at the door and follow the lights.\n"
        "The shots open nothing until you have seen them with `kiosk approve`."
    )


def _disarm(site: Site, name: str) -> None:
    from kiosk.admin import door as client

    client.request(site, "enrol_disarm", name=name, operator=site.operator)
    click.echo("Disarmed.")
