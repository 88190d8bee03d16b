import pytest

from gallery.templates.describing import describe
from gallery.templates.members import Templates
from kiosk.faces.finding.align import cut_shot
from kiosk.faces.finding.finder import FaceFinder
from kiosk.faces.recognition.recogniser import Recogniser
from tests.kiosk.faces.finding.doorway import portrait


@pytest.fixture(scope="package")
def finder():
    return FaceFinder()


@pytest.fixture(scope="package")
def recogniser(finder):
    """Knows s5 and s12, by those ids."""
    templates = Templates()
    for person in ("s5", "s12"):
        pictures = [portrait(person, number) for number in range(1, 7)]
        templates.put(person, [describe(cut_shot(each, finder.subject(each))) for each in pictures])
    return Recogniser(templates)
