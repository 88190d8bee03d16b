import pytest

from gallery.store import Store
from tests.support import kiosk


@pytest.fixture
def store(site):
    with Store(site.gallery_path) as store:
        yield store


@pytest.fixture
def enroll():
    """Gives everything that the command printed."""

    def run(*arguments, status=0):
        return kiosk("enroll", *arguments, "--consent", "Signed the form", status=status).output

    return run
