"""The demo's cast and scenes, played through the real daemon."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gallery.records import Consent
from gallery.store import Store
from kiosk.demo.samples import sample_people
from kiosk.enrolment.enroller import Enroller
from kiosk.enrolment.from_photos import harvest
from kiosk.enrolment.request import Request
from kiosk.liveness.staging import moved_print, turning_head
from kiosk.liveness.staging.scene import Plane
from kiosk.photos import read_photo
from kiosk.site import Site
from kiosk.sources.frame import Frame
from kiosk.sources.replay import FOLDER_FPS
from kiosk.vision.finder import FaceFinder
from kiosk.vision.geometry import Image
from kiosk.visit.tracker import DROPOUT_S

MEMBERS = ("s5", "s12", "s22")
ENROLLED_PICTURES = 6
_PAUSE_FRAMES = round((DROPOUT_S + 0.5) * FOLDER_FPS)


@dataclass(frozen=True)
class Scene:
    caption: str
    person: str
    movement: Callable[[Image, Plane], Iterator[Image]]


SCENES = (
    Scene("member ORL s5 turns their head", "s5", turning_head),
    Scene("a stranger turns their head", "s11", turning_head),
    Scene("member ORL s12 turns their head", "s12", turning_head),
    Scene("someone holds up a photo of member ORL s5", "s5", moved_print),
    Scene("another stranger turns their head", "s26", turning_head),
    Scene("member ORL s22 turns their head", "s22", turning_head),
)


def enrol_members(site: Site, finder: FaceFinder) -> None:
    people = sample_people()
    consent = Consent("public research pictures", site.operator)
    with Store(site.gallery_path) as store:
        enroller = Enroller(store)
        for member in MEMBERS:
            photos = {path.name: path for path in people[member][:ENROLLED_PICTURES]}
            enroller.enrol(Request(f"ORL {member}", consent), harvest(photos, finder, None).samples)


def film(finder: FaceFinder, announce: Callable[[Scene], None]) -> Iterator[Frame]:
    for index, image in enumerate(_pictures(finder, announce)):
        yield Frame(image, index / FOLDER_FPS)


def _pictures(finder: FaceFinder, announce: Callable[[Scene], None]) -> Iterator[Image]:
    """Each scene, made from a picture that was not enrolled, and then an empty doorway."""
    people = sample_people()
    for scene in SCENES:
        announce(scene)
        for image in _staged(scene, people[scene.person][ENROLLED_PICTURES], finder):
            yield image
        yield from [np.full_like(image, 128)] * _PAUSE_FRAMES


def _staged(scene: Scene, photo: Path, finder: FaceFinder) -> Iterator[Image]:
    picture = read_photo(photo)
    (face,) = finder.find(picture)
    return scene.movement(picture, face.landmarks)
