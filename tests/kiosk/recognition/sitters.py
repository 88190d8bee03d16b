"""The sample people as templates."""

from functools import cache

from gallery.templates import Templates, describe
from kiosk.demo.samples import sample_people
from kiosk.recognition.evidence import Evidence
from kiosk.recognition.recogniser import Recogniser
from kiosk.vision.align import cut_shot
from kiosk.vision.finder import FaceFinder
from tests.kiosk.vision.doorway import portrait

PEOPLE = list(sample_people())
ENROLLED, VISIT = range(1, 7), range(7, 10)

_finder = cache(FaceFinder)


@cache
def shot(person, number):
    picture = portrait(person, number)
    return cut_shot(picture, _finder().subject(picture))


@cache
def template(person, number):
    return describe(shot(person, number))


def knowing(people, **options):
    templates = Templates()
    for person in people:
        templates.put(person, [template(person, number) for number in ENROLLED])
    return Recogniser(templates, **options)


def pictures(person, numbers=VISIT):
    return [template(person, number) for number in numbers]


def verdict_on(recogniser, faces, wariness=None):
    evidence = Evidence(recogniser, wariness)
    for face in faces:
        evidence.add(face)
    return evidence.verdict(final=True)
